#!/usr/bin/env python3
"""Writes small first inputs for each fuzz target: seeds.py PROGRAM FOLDER

They come from the texts in the tests, and from the public files in ../shared where it exists.
"""

import ast
import gzip
import io
import json
import pickle
import re
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import small_job

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
SEED_BYTES = 4096
SEEDS_OF_A_FORMAT = 40
LITERALS = re.compile(r'R"(\w*)\((.*?)\)\1"|((?:"(?:[^"\\\n]|\\.)*"\s*)+)', re.DOTALL)


def texts_in_tests() -> Iterator[bytes]:
    for path in sorted(ROOT.glob("tests/*/*.cpp")):
        for _, raw, quoted in LITERALS.findall(path.read_text()):
            try:
                yield (raw or ast.literal_eval(f"({quoted})")).encode()
            except (SyntaxError, ValueError):
                continue


def shortened(value: object, items: int) -> object:
    if isinstance(value, list):
        return [shortened(item, items) for item in value[:: max(1, len(value) // items)][:items]]
    if isinstance(value, dict):
        return {key: shortened(item, items) for key, item in value.items()}
    return value


def shortened_xml(content: bytes) -> bytes:
    root = ElementTree.fromstring(content)
    for element in root.iter():
        element.text, element.tail = (element.text or "").strip(), ""
        kinds = {(child.tag, child.get("type")): child for child in element}
        element[:] = kinds.values()
    return bytes(ElementTree.tostring(root))


def pieces(content: bytes) -> list[bytes]:
    """Small files like this one. Documents stay well-formed, and text keeps its first lines."""
    if len(content) <= SEED_BYTES:
        return [content]
    try:
        if content.lstrip().startswith(b"<"):
            return [shortened_xml(content)]
        document = json.loads(content)
        forms = [json.dumps(shortened(document, n), separators=(",", ":")) for n in (20, 3, 1)]
        return [next((form for form in forms if len(form) < 2 * SEED_BYTES), forms[-1]).encode()]
    except (ValueError, ElementTree.ParseError):
        head = content[: SEED_BYTES // 4].rpartition(b"\n")[0] + b"\n"
        starts = (len(content) // 2, max(0, len(content) - SEED_BYTES))
        rests = [content[start : start + SEED_BYTES].partition(b"\n")[2] for start in starts]
        return [content[:SEED_BYTES], *(head + rest for rest in rests)]


def start_of(path: Path) -> bytes:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return file.read(1 << 20)


def files_under(*folders: Path) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())


def spread(seeds: list[bytes], count: int) -> list[bytes]:
    return seeds[:: max(1, len(seeds) // count)]


def by_format(program: str, texts: list[bytes]) -> dict[str, list[bytes]]:
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(texts):
            Path(folder, str(number)).write_bytes(text)
        command = [program, "--identify", *map(str, range(len(texts)))]
        names = subprocess.check_output(command, cwd=folder, text=True).split()
    found = defaultdict(list)
    for name, text in zip(names, texts, strict=True):
        found[name].append(text)
    return {name: spread(seeds, SEEDS_OF_A_FORMAT) for name, seeds in found.items()}


def joined(files: list[tuple[str, bytes]]) -> bytes:
    return b"".join(b"\f\f%s\n%s" % (name.encode(), content) for name, content in files)


def incidents(formats: dict[str, list[bytes]]) -> Iterator[bytes]:
    yield from map(joined, small_job.incidents())
    for folder in sorted(SHARED.glob("incidents/*/*/"))[::3]:
        paths = files_under(folder)
        paths = paths[:: max(1, len(paths) // 6)]
        yield joined([(path.name, pieces(start_of(path))[0]) for path in paths])
    smallest = [min(seeds, key=len) for seeds in formats.values()]
    for first in range(8):
        yield joined([("gpu-07/slurm-1.out", seed) for seed in smallest[first::8]])


def archives() -> Iterator[bytes]:
    packed = gzip.compress(b"up 1\n" * 20)
    yield from (packed, packed + packed, gzip.compress(packed))
    for layout in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", format=layout) as archive:
            for name, content in (("../a", b"up 1\n"), ("folder/" * 20 + "b.gz", packed)):
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        tar = buffer.getvalue()[:SEED_BYTES]
        yield from (tar, gzip.compress(tar))


def pickles(dumps: list[bytes]) -> Iterator[bytes]:
    values: list[object] = [{"a": [1, -(2**40), 0.5, None, True, (b"b", "c"), {7}]}]
    for dump in dumps:
        try:
            values.append(json.loads(dump))
        except ValueError:
            yield dump
    yield from (pickle.dumps(value, protocol) for value in values for protocol in (2, 5))


def stored_records() -> Iterator[bytes]:
    """Each is a kind, a line end and a body."""
    yield from (
        b"ledger\n\x01" + bytes(16) + b"\x01\x02" + bytes(200),
        b"ledger\n\x01\x01" + bytes(99),
    )
    archive = max(ROOT.glob("tests/live/stored/*.tar.gz"))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-xzf", archive, "-C", folder], check=True)
        for block in Path(folder).rglob("*.block"):
            yield b"block\n" + block.read_bytes()[:SEED_BYTES]
        rows = sqlite3.connect(f"{folder}/data/store.db").execute(
            "SELECT kind, body FROM facts GROUP BY kind"
            " UNION ALL SELECT 'incident', body FROM incidents"
        )
        for kind, body in rows:
            yield b"%s\n%s" % (kind.encode(), body.encode() if isinstance(body, str) else body)


def main() -> None:
    program, folder = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2])
    tested = list(dict.fromkeys(texts_in_tests()))
    public = files_under(SHARED / "corpus", SHARED / "incidents")
    texts = [text for text in tested if len(text) > 40]
    texts += [piece for path in public for piece in pieces(start_of(path))]
    texts += [text.encode() for text in small_job.in_job_records()]
    seeds = by_format(program, list(dict.fromkeys(texts)))

    seeds["incident"] = list(incidents(seeds))
    seeds["sniff"] = [found[0][:1024] for found in seeds.values()]
    seeds["sniff"].append("up 1\n".encode("utf-16"))
    seeds["sniff"].append(b"---------------\nn[1,3] (2)\n---------------\nup 1\n")
    seeds["sniff"].append(b"n1 | CHANGED | rc=0 >>\nup 1\n")
    seeds["victoriametrics"] = pieces(small_job.metrics().encode())
    seeds["prometheus-json"].append(small_job.query_answer().encode())
    seeds["ethtool"].append(b"$ ethtool -S eth0\nNIC statistics:\n rx_crc_errors_phy: 500\n")
    seeds["ib-sysfs"] = [
        joined([(f"n0/sys/class/infiniband/mlx5_0/ports/1/{name}", b"4: ACTIVE\n")])
        for name in ("state", "rate", "counters/symbol_error")
    ]
    seeds["agent-files"] = [
        b"9 1 9:0 / /my\\040raid rw shared:1 - xfs /dev/md0 rw\n9 1 0:5 / / rw - nfs a:/b rw\n",
        b"4,339,5140900,-;NVRM: Xid (PCI:0000:43:00): 79",
        b"0::/slurmstepd.scope/job_4/step_0\n1:cpu:/pod3f2a1b4c-9d8e-4f70-a1b2-c3d4e5f60710/a\n",
        b"kernel 7 boot\ndropped 2 reports\nfile 90 12-3.4\nSLURM_JOB_ID=7\0",
    ]
    seeds["outages"] = [
        b"host,event,time,end,reason\nn0,down,2026-07-06T03:11:42Z,,Xid\nn0,up,1783299999,,Xid\n",
        b'[{"node_id":"n0","event_type":"fault_start","event_time":3.5,"fault_type":{"Desc":"a"}},'
        b'{"node_id":"n0","event_type":"fault_end","event_time":4,"fault_type":{"Desc":"a"}}]',
    ]
    seeds["step-table"] = [
        b"iteration;seconds;tflops_per_gpu\n" + b"".join(b"%d;1,5;99\n" % n for n in range(20)),
        b"job,host,rank,gpu,step,time,step_s,compute_s,comm_s,data_s,checkpoint_s,tokens\n"
        + b"".join(
            b"1,n0,%d,0,%d,17800000%02d,2,1,1,0,0,9\n" % (n % 2, n // 2, n) for n in range(30)
        ),
    ]
    seeds["unpack"] = list(archives())
    seeds["pickle"] = list(pickles(seeds.get("flight-recorder", [])[:8]))
    seeds.setdefault("flight-recorder", []).extend(seeds["pickle"])
    seeds["values"] = [text for text in tested if len(text) <= 40 and re.search(rb"\d", text)]
    seeds["host-list"] = [text for text in seeds["values"] if b"[" in text]
    seeds["target-file"] = [text for text in tested if b"targets" in text]
    seeds["scrape"] = [text for text in tested if b"DCGM_" in text or b"node_uname" in text]
    seeds["http"] = [
        b"GET /a%2Fb?at=-2h&x HTTP/1.1\r\nHost: [::1]:80\r\n\r\nHEAD / HTTP/1.0\r\n\r\n",
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nx\r\n0\r\nA: b\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nab",
    ]
    sample = b"\x12\x0c\x09" + bytes(8) + b"\x10\xe8\x07"
    seeds["remote-write"] = [
        b"\x0a\x1e\x0a\x0e\x0a\x08__name__\x12\x02up" + sample,
        b"\x22\x00\x22\x08__name__\x22\x02up\x2a\x12\x0a\x02\x01\x02" + sample,
    ]
    # One series "up" with three samples, as a frame and as a journal record.
    names = b"\x03\x02up\x09\x03\x07\x03\xd0\x0f\xd0\x0f\x02\x02\x05\x04a\x00b\x00\x03\x00\x01\x00"
    seeds["stored-series"] = [
        bytes([len(names)]) + names + b"\x05\x03\x02\x02\x02\x02",
        b"\x00\x03\x02up\x00\x05\x04a\x00b\x00\x00\x02\x00\x00\x09"
        + b"\x00\xd0\x0f" * 3
        + bytes(24),
    ]
    # A series and a rank's steps, each of three rows.
    seeds["stored"] = [
        b"\x02\x08mup\0a\0b\0\x07s1\0n0\0\0\x03\x03\x02\x02\x02\x02\x02\x02\x00" + b"\x02\x04" * 9
    ]
    seeds["stored-records"] = list(stored_records())
    table = '{"columns":["a","b","c"],"warnings":["w"],"rows":[{"a":1,"b":"x","c":null}]}'
    seeds["replies"] = [
        table.encode(),
        f'{{"entities":{table},"relations":{table}}}'.encode(),
        b'{"data":{"result":[{"metric":{"__name__":"up","a":"b"},"values":[[1780000000,"1"]]}]}}',
    ]
    entries = [path.read_bytes().split(b"\n\n") for path in files_under(ROOT / "catalog")]
    seeds["catalog"] = [entry for file in entries for entry in spread(file, 6)]

    for target in subprocess.check_output([program, "--list"], text=True).split():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds.get(target.partition(".")[0], [])):
            (folder / target / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
