"""Three servers on one store, while a server, the database and the metrics engine fail in turn."""

import itertools
import json
import re
import threading
import time
import unittest
from collections import defaultdict
from http.client import HTTPException

from daemons import eventually, scratch, yieldgraph
from made_up import VERSION_1, Training, gpu_labels, write_request
from receivers import webhook
from rig import Server
from shared_site import Postgres, Prometheus, SharedStore, VictoriaMetrics
from test_alerts import SimulatedExporters

SECONDS_TO_TAKE_OVER = 30


class Cluster:
    """A simulated job with a hot GPU that only exporters show, and two sound jobs with steps."""

    def __init__(self, folder):
        options = (
            "--seed 11 --gpus 16 --minutes 16 --fault thermal --shape over --evidence exporters"
        )
        yieldgraph("simulate", "--out", folder / "files", *options.split())
        truth = json.loads((folder / "files.truth.json").read_text())
        self.job, (fault,) = truth["job"], truth["planted"]["faults"]
        (self.culprit,) = fault["culprit"]
        exporters = SimulatedExporters(folder / "files", fault["until"] + 200)
        self.onset, self.end = (fault[key] + exporters.shift for key in ("from", "until"))
        self.sacct = exporters.shifted_sacct(folder / "files")
        self.unsent = [line.rsplit(" ", 2) for line in exporters.past]
        self.series = len({name for name, _, _ in self.unsent})
        self.others = [
            Training(job, self.onset - 600, (f"{job}0", f"{job}1"), range(8)) for job in "ab"
        ]

    def scrapes_until(self, moment, on_culprits_host):
        series, later = defaultdict(list), []
        for line in self.unsent:
            name, value, millis = line
            is_there = self.culprit.split("/")[1] in name
            if int(millis) <= 1000 * moment and is_there == on_culprits_host:
                series[name].append((int(millis) / 1000, float(value)))
            else:
                later.append(line)
        self.unsent = later
        return write_request(
            (
                dict(re.findall(r'(\w+)="([^"]*)"', name), __name__=name.partition("{")[0]),
                sorted(samples),
            )
            for name, samples in series.items()
        )

    def steps_until(self, moment):
        return "".join(job.run(moment - job.time) for job in self.others)


class Marks(threading.Thread):
    """Writes numbered steps and samples to each server in turn, and notes the acknowledged."""

    def __init__(self, servers, start):
        super().__init__()
        self.servers, self.first_time = servers, start
        self.steps, self.samples, self.refusals = set(), set(), set()
        self.done = threading.Event()

    def send(self, number, acknowledged, *request, **query):
        try:
            status = self.servers[number % len(self.servers)].request(*request, **query).status
        except (OSError, HTTPException):
            return
        (acknowledged if status < 300 else self.refusals).add(number if status < 300 else status)

    def run(self):
        labels = gpu_labels("DCGM_FI_DEV_POWER_USAGE", "marked", 0)
        for number in itertools.count(1):
            if self.done.wait(0.1):
                return
            moment = self.first_time + number / 100
            step = {"job": "marks", "host": "marked", "step": number, "time": moment, "step_s": 1}
            self.send(
                number, self.steps, "/api/v1/import", json.dumps(step).encode(), name="s.jsonl"
            )
            sample = write_request([(labels, [(moment, number)])])
            self.send(number, self.samples, "/api/v1/write", sample, VERSION_1)

    def finish(self):
        self.done.set()
        self.join()


def members(server):
    return server.get("/api/v1/status")["servers"]


def jobs_of(server):
    return next(member["jobs"] for member in members(server) if member["answering"])


def verdicts(server):
    return dict(re.findall(r'job_verdict{job_id="(\w+)",verdict="(\w+)"', server.metrics()))


class Failures(unittest.TestCase):
    def start(self, front, shards, settings):
        self.postgres = self.enterContext(Postgres())
        self.pager = self.enterContext(webhook())
        self.cluster = Cluster(self.enterContext(scratch()))
        self.shards = shards
        store = SharedStore(self.postgres, front)
        self.servers = [
            self.enterContext(
                Server(
                    "--webhook",
                    self.pager.url,
                    "--remote-write",
                    f"{shard.url}/api/v1/write",
                    config=f'{settings}\nignore = ["marks"]',
                    store=store,
                )
            )
            for shard in (shards[0], shards[-1], shards[0])
        ]

    def play(self, moment, sides=(False, True)):
        """The site's own scrapes go straight to its shards: the culprit's host to the last."""
        for on_culprits_host in sides:
            shard = self.shards[-on_culprits_host]
            shard.write(self.cluster.scrapes_until(moment, on_culprits_host))
        if steps := self.cluster.steps_until(moment):
            self.servers[0].put("steps.jsonl", steps)

    def holder(self):
        return next((one for one in self.servers if self.cluster.job in verdicts(one)), None)

    def assert_one_incident(self, state):
        for server in self.servers:
            found = [
                (one["id"], one["state"], one["cause"]["entity"]) for one in server.incidents()
            ]
            self.assertEqual(found, [(1, state, self.cluster.culprit)])

    def open_an_incident(self):
        cluster = self.cluster
        self.servers[1].put("sacct.txt", cluster.sacct)
        self.play((cluster.onset + cluster.end) / 2)
        self.pager.wait_for(1)
        self.assert_one_incident("open")
        for server in self.servers:
            self.assertEqual(server.diagnosis(cluster.job)["causes"][0]["entity"], cluster.culprit)
            self.assertEqual(server.diagnosis("a")["verdict"], "healthy")

        def each_judges_its_own():
            shares = [(set(verdicts(one)), set(jobs_of(one))) for one in self.servers]
            return all(judged and judged <= leased for judged, leased in shares)

        eventually("a share for each server", each_judges_its_own)
        # Its job has 16 of the cluster's 64 GPUs.
        self.assertLess(self.holder().get("/api/v1/status")["series"], cluster.series / 2)

    def kill_its_server(self):
        victim = self.holder()
        self.servers.remove(victim)
        victim.kill()
        killed = time.monotonic()
        heir = eventually("a takeover", self.holder)
        seconds = time.monotonic() - killed
        print(f"taken over after {seconds:.1f} s")
        self.assertLess(seconds, SECONDS_TO_TAKE_OVER)
        self.assertEqual(verdicts(heir)[self.cluster.job], "degraded")
        self.assertEqual(len(members(heir)), 2)
        self.assert_one_incident("open")
        return victim

    def crash_the_database(self):
        before = members(self.servers[0])
        self.postgres.stop()
        for server in self.servers:
            eventually("a complaint", lambda: "leases" in server.problems())  # noqa: B023
            self.assertEqual(server.request("/api/v1/incidents").status, 503)
            self.assertIn("yieldgraph_open_incidents", server.metrics())
        self.postgres.start()
        for server in self.servers:
            eventually("recovery", lambda: not {"leases", "watch"} & set(server.problems()))  # noqa: B023
        self.assertEqual(members(self.servers[0]), before)
        self.assert_one_incident("open")

    def stop_a_shard_while_the_fault_ends(self):
        job, holder = self.cluster.job, self.holder()
        self.shards[-1].stop()
        self.play(self.cluster.end + 180, sides=[False] * (len(self.shards) - 1))
        eventually("a complaint", lambda: "metrics engine" in holder.problems())
        holder.await_rounds(3)
        self.assert_one_incident("open")
        for server in self.servers:
            self.assertNotIn("healthy", verdicts(server).values())
            for name in (job, "a"):
                diagnosis = server.diagnosis(name)
                self.assertIn("partial-answer", [spot["kind"] for spot in diagnosis["blind_spots"]])
                self.assertNotIn(diagnosis["verdict"], ("healthy", "hung"))
                self.assertFalse([one for one in diagnosis["causes"] if one["action"]["drain"]])
        self.shards[-1].start()
        self.play(self.cluster.end + 180)

    def go_through_it_all(self):
        self.open_an_incident()
        marks = Marks(list(self.servers), self.cluster.onset)
        marks.start()
        self.addCleanup(marks.finish)
        victim = self.kill_its_server()
        self.crash_the_database()
        self.servers.append(victim.start())
        self.stop_a_shard_while_the_fault_ends()

        self.pager.wait_for(2)
        self.assert_one_incident("closed")
        self.assertEqual(self.servers[0].incidents()[0]["jobs"][0]["outcome"], "recovered")
        self.assertEqual([one["status"] for one in self.pager.messages], ["firing", "resolved"])

        marks.finish()
        self.shards[-1].show_all()
        print(f"acknowledged {len(marks.steps)} steps and {len(marks.samples)} samples")
        self.assertEqual(marks.refusals, {503})
        for acknowledged, sql in (
            (marks.steps, "SELECT step AS mark FROM steps WHERE job = 'marks'"),
            (marks.samples, "SELECT value AS mark FROM samples WHERE entity = 'gpu/marked/0'"),
        ):
            kept = {row["mark"] for row in victim.get("/api/v1/query", sql=sql)["rows"]}
            self.assertGreater(len(acknowledged), 10)
            self.assertEqual(acknowledged - kept, set())
        for server in self.servers:
            self.assertNotIn(Postgres.PASSWORD, server.log())

    def test_with_two_prometheus_shards(self):
        shards = [self.enterContext(Prometheus()) for _ in range(2)]
        self.start(
            self.enterContext(Prometheus(reads_from=shards)),
            shards,
            '[shared]\nlease = "5s"\n[watch]\ninterval = "1s"',
        )
        self.go_through_it_all()

    def test_with_victoria_metrics_at_the_default_pace(self):
        engine = self.enterContext(VictoriaMetrics())
        self.start(engine, [engine], "[watch]")
        self.go_through_it_all()


if __name__ == "__main__":
    unittest.main()
