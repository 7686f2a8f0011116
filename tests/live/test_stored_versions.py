"""Every release opens, whole, a store of each format version that there has been.

The commit that adds version N writes its store, once, and it is never written again:

    test_stored_versions.py --write stored/version-N.tar.gz
"""

import gzip
import json
import shutil
import sqlite3
import sys
import tarfile
import unittest
from contextlib import closing
from pathlib import Path

from daemons import ROOT, answer, eventually, scratch, yieldgraph
from made_up import Training, sacct
from rig import Server

STORES = Path(__file__).parent / "stored"
PAST = 1_780_000_000
# What was stored, and nothing that a better diagnosis might change.
QUESTIONS = [
    "SELECT job, user, state, started, ended, gpus FROM jobs",
    "SELECT job, count(*), sum(step), round(sum(step_s)), round(sum(compute_s))"
    " FROM steps GROUP BY job",
    "SELECT entity, kind, code, time, text FROM events",
    "SELECT source, kind, target FROM relations"
    " WHERE kind IN ('cabled', 'nearest') AND NOT assumed",
    "SELECT id FROM entities WHERE kind IN ('rack', 'group')",
    "SELECT entity, signal, count(*), round(sum(value)) FROM samples"
    " WHERE signal IN ('sm_clock', 'power') GROUP BY entity, signal",
]


def contents(data):
    rows = {sql: answer("query", sql, "--data", data)["rows"] for sql in QUESTIONS}
    return {sql: sorted(json.dumps(row) for row in found) for sql, found in rows.items()}


def settled_hours(server):
    with closing(sqlite3.connect(f"file:{server.data}/store.db?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM ledger").fetchone()[0]


def ledger_row(server):
    (row,) = server.get("/api/v1/yield", job="7")["rows"]
    return [round(row[key], 2) for key in ("reserved_gpu_hours", "useful_gpu_hours")]


def fill(server, folder):
    """Blocks, a journal, facts, an incident, an alert that waits, and a settled ledger."""
    options = "--gpus 8 --minutes 10 --fault ecc-failure --fabric infiniband --evidence log"
    yieldgraph("simulate", "--out", folder / "files", *options.split())
    metrics = folder / "files/metrics.prom.gz"
    lines = gzip.decompress(metrics.read_bytes()).splitlines(keepends=True)
    metrics.write_bytes(
        b"".join(line for line in lines if b"SM_CLOCK" in line or b"POWER_USAGE" in line)
    )
    # Its jobs would run, and fill the ledger, up to this day.
    (folder / "files/sacct.txt").unlink()
    for path in sorted((folder / "files").glob("*.*")):
        server.put(path.name, path.read_bytes())
    for path in sorted((ROOT / "examples/hung-rank/flight-recorder/json").iterdir()):
        server.put(path.name, path.read_bytes(), job="dumped")
    job = Training("7", PAST, gpus=range(2))
    server.put(
        "steps.jsonl", job.run(600) + job.run(300, lambda host, gpu: 2 * (host == "n1") * gpu)
    )
    server.put("sacct.txt", sacct("7", "n[0-1]", PAST, job.time, "COMPLETED", gpus=4))
    server.stop()
    # A start turns the journal into blocks.
    server.start()
    live = Training("8", server.get("/api/v1/status")["time"] - 1000, ["n2"])
    eventually("blocks", lambda: server.get("/api/v1/status")["blocks"])
    server.put("steps.jsonl", live.run(600) + live.run(300, lambda _, gpu: 2 * (gpu == 1)))
    sample = f'DCGM_FI_DEV_SM_CLOCK{{Hostname="n2",gpu="0"}} 1980 {live.time * 1000:.0f}\n'
    server.put("metrics.prom", sample.encode())
    eventually("an alert", lambda: server.get("/api/v1/status")["alerts_waiting"])
    eventually("the ledger", lambda: settled_hours(server))


def write_store(archive):
    server = Server("--retention", "0", "--webhook", "http://127.0.0.1:1/")
    with server, scratch() as folder:
        fill(server, folder)
        held = {"contents": contents(server.data), "ledger": ledger_row(server)}
        (incident,) = server.incidents(job="8")
        held["incident"] = server.get(f"/api/v1/incidents/{incident['id']}")
        held["dumps"] = server.diagnosis("dumped")["verdict"]
        assert all(held["contents"].values()), held
        (folder / "held.json").write_text(json.dumps(held))
        yieldgraph("backup", folder / "data", "--data", server.data)
        with tarfile.open(archive, "x:gz") as tar:
            for name in ("held.json", "data"):
                tar.add(folder / name, name)


class StoredVersions(unittest.TestCase):
    def unpacked(self, archive):
        server = Server("--retention", "0", "--webhook", "http://127.0.0.1:1/")
        shutil.unpack_archive(archive, server.folder)
        return server, json.loads((server.folder / "held.json").read_text())

    def test_there_is_a_store_of_every_version(self):
        with (
            Server() as server,
            closing(sqlite3.connect(f"file:{server.data}/store.db?mode=ro", uri=True)) as database,
        ):
            (latest,) = database.execute("PRAGMA user_version").fetchone()
        wanted = {f"version-{number}.tar.gz" for number in range(1, latest + 1)}
        self.assertEqual({path.name for path in STORES.iterdir()}, wanted)

    def test_each_opens_whole(self):
        for archive in sorted(STORES.iterdir()):
            server, held = self.unpacked(archive)
            with self.subTest(archive.name), server:
                found = contents(server.data)
                for sql, rows in held["contents"].items():
                    self.assertLessEqual(set(rows), set(found[sql]), sql)
                self.assertEqual(server.diagnosis("dumped")["verdict"], held["dumps"])
                incident = server.get(f"/api/v1/incidents/{held['incident']['id']}")
                for key in ("opened", "labels"):
                    self.assertEqual(incident[key], held["incident"][key])
                self.assertEqual(
                    incident["jobs"][0]["diagnosis"]["causes"][0]["entity"], "gpu/n2/1"
                )

    def test_each_is_read_whole_before_a_server_has_upgraded_it(self):
        for archive in sorted(STORES.iterdir()):
            with self.subTest(archive.name), scratch() as folder:
                shutil.unpack_archive(archive, folder)
                found = contents(folder / "data")
                for sql, rows in json.loads((folder / "held.json").read_text())["contents"].items():
                    self.assertLessEqual(set(rows), set(found[sql]), sql)

    def test_each_keeps_its_ledger_without_its_samples(self):
        for archive in sorted(STORES.iterdir()):
            server, held = self.unpacked(archive)
            shutil.rmtree(server.folder / "data/blocks")
            with self.subTest(archive.name), server:
                self.assertEqual(ledger_row(server), held["ledger"])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_store(Path(sys.argv[2]))
    else:
        unittest.main()
