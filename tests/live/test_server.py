"""The server's routes, and that a store answers as the files do.

YIELDGRAPH_ALL_INCIDENTS=1 compares every shared incident, not just a few.
"""

import json
import os
import re
import subprocess
import time
import unittest

from daemons import ROOT, answer, eventually, require, scratch, yieldgraph
from made_up import VERSION_1, VERSION_2, Training, gpu_labels, sacct, snappy, write_request
from rig import Server

PAST = 1_780_000_000


def slow_gpu(host, gpu):
    return 2 if (host, gpu) == ("n1", 2) else 0


def gist(diagnosis):
    causes = [(cause["entity"], cause["kind"]) for cause in diagnosis["causes"]]
    return diagnosis["verdict"], diagnosis["onset"], diagnosis["lost_gpu_hours"], causes


class SameAnswer(unittest.TestCase):
    def compare(self, incident, job, *options):
        expected = answer("diagnose", job, *options, "--from", incident)
        with Server("--retention", "0") as server, scratch() as folder:
            for target in (["--server", server.url], ["--data", folder]):
                self.assertEqual(yieldgraph("import", incident, *target).returncode, 0)
            for source in (*server.sources(), ["--data", folder]):
                found = answer("diagnose", job, *options, *source)
                self.assertEqual(gist(found), gist(expected), source)
            self.assertEqual(found, expected)
            if not options:
                report = yieldgraph("diagnose", job, "--from", incident).stdout
                self.assertEqual(yieldgraph("diagnose", job, "--server", server.url).stdout, report)

    def test_on_simulated_incidents_now_and_in_the_past(self):
        for fault, evidence in (("bad-cable", "log"), ("dead-host", "steps")):
            with self.subTest(fault), scratch() as folder:
                options = ["--gpus", "16", "--minutes", "20", "--evidence", evidence]
                yieldgraph("simulate", "--out", folder / "files", "--fault", fault, *options)
                job = json.loads((folder / "files.truth.json").read_text())["job"]
                self.compare(folder / "files", job)
                self.compare(folder / "files", job, "--at", "-5m", "--window", "10m")
                self.compare(folder / "files", job, "--at", "-19m")

    def test_on_the_shared_incidents(self):
        truths = sorted((ROOT / "../shared/incidents").glob("*/*.truth.json"))
        if not truths:
            self.skipTest("there is no ../shared/incidents")
        for truth in truths if os.environ.get("YIELDGRAPH_ALL_INCIDENTS") else truths[::4]:
            with self.subTest(truth.name):
                incident = truth.with_name(truth.name.removesuffix(".truth.json"))
                self.compare(incident, json.loads(truth.read_text())["job"])

    def test_whatever_the_order_and_however_often_the_data_comes(self):
        job = Training("7", PAST)
        pieces = [job.run(600), job.run(300, slow_gpu), job.run(300, slow_gpu)]
        with Server() as server, scratch() as folder:
            (folder / "steps.jsonl").write_text("".join(pieces))
            for piece in (2, 0, 2, 1, 0):
                server.put("steps.jsonl", pieces[piece])
            self.assertEqual(server.diagnosis("7"), answer("diagnose", "7", "--from", folder))
            self.assertEqual(server.diagnosis("7", at=PAST + 590)["verdict"], "healthy")


class RemoteWrite(unittest.TestCase):
    def series(self):
        times = range(PAST, PAST + 600, 15)
        wanted = [
            (gpu_labels("DCGM_FI_DEV_GPU_TEMP", "n0", gpu), [(at, 60.5) for at in times])
            for gpu in range(2)
        ]
        return [*wanted, ({"__name__": "go_goroutines"}, [(PAST, 7)])]

    def test_both_versions_store_what_the_catalogue_knows(self):
        for version, headers in ((1, VERSION_1), (2, VERSION_2)):
            with self.subTest(version), Server() as server:
                reply = server.request(
                    "/api/v1/write", write_request(self.series(), version), headers
                )
                self.assertEqual(reply.status, 204)
                self.assertEqual(reply.headers["X-Prometheus-Remote-Write-Samples-Written"], "81")
                status = server.get("/api/v1/status")
                self.assertEqual((status["series"], status["newest"]), (2, PAST + 585))
                hosts = server.get("/api/v1/coverage")["hosts"]
                self.assertEqual([host["entity"] for host in hosts], ["host/n0"])

    def test_what_can_never_be_taken_says_why_with_a_4xx(self):
        first, second = (write_request(self.series(), version) for version in (1, 2))
        cases = [
            (b"plain text", VERSION_1, 400, "Snappy"),
            (snappy(b"\x0a\x7f\x00"), VERSION_1, 400, "no remote write request"),
            (second, VERSION_1, 400, "2.0"),
            (first, VERSION_2, 400, "1.0"),
            (first, VERSION_1 | {"Content-Encoding": "zstd"}, 415, "snappy"),
            (first, {"Content-Type": "application/x-protobuf;proto=v3"}, 415, "Content-Type"),
            (b"\xff\xff\xff\xff\x07", VERSION_1, 413, "decompresses"),
        ]
        with Server() as server:
            for body, headers, status, words in cases:
                reply = server.request("/api/v1/write", body, headers)
                self.assertEqual(reply.status, status, words)
                self.assertIn(words, reply.error)
            self.assertEqual(server.request("/api/v1/write", snappy(b""), VERSION_1).status, 204)
            self.assertEqual(server.get("/api/v1/status")["series"], 0)

    def test_the_rest_is_kept_beside_the_future_and_the_nameless(self):
        labels = gpu_labels("DCGM_FI_DEV_GPU_TEMP", "n0", 0)
        series = [(labels, [(PAST, 60), (time.time() + 7200, 61)]), ({"a": "b"}, [(PAST, 1)])]
        with Server() as server:
            reply = server.request("/api/v1/write", write_request(series), VERSION_1)
            self.assertEqual(reply.status, 400)
            self.assertRegex(reply.error, "from the future.*clock.*no name.*rest is stored")
            self.assertEqual(server.get("/api/v1/status")["newest"], PAST)
            self.assertIn("future", server.problems()["remote write"])

    def test_series_beyond_the_limit_are_left_out(self):
        with Server(config="[limits]\nseries = 1") as server:
            reply = server.request("/api/v1/write", write_request(self.series()), VERSION_1)
            self.assertIn("limits.series", reply.error)
            self.assertEqual(server.get("/api/v1/status")["series"], 1)


class Routes(unittest.TestCase):
    NAME = 'a"b\\c<script>'

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(Server())
        job = Training("7", PAST)
        cls.server.put("steps.jsonl", job.run(600) + job.run(600, slow_gpu))
        cls.server.put("sacct.txt", sacct("7", "n[0-1]", PAST, name=cls.NAME))
        eventually("an incident", cls.server.incidents)
        eventually("its yield", lambda: "yieldgraph_job_yield{" in cls.server.metrics())

    def test_the_openapi_document_has_the_keys_of_the_answers(self):
        document = self.server.get("/api/v1/openapi.json")

        def check(value, schema):
            if "$ref" in schema:
                schema = document["components"]["schemas"][schema["$ref"].split("/")[-1]]
            if isinstance(value, list) and "items" in schema:
                for item in value:
                    check(item, schema["items"])
            elif isinstance(value, dict) and "properties" in schema:
                self.assertLessEqual(set(value), set(schema["properties"]))
                for key, item in value.items():
                    check(item, schema["properties"][key])

        for path, methods in document["paths"].items():
            needs = [
                one for one in methods.get("get", {}).get("parameters", []) if one.get("required")
            ]
            if "get" not in methods or any(one["in"] == "query" for one in needs):
                continue
            with self.subTest(path):
                reply = self.server.request(
                    path.replace("{id}", "1" if "incidents" in path else "7")
                )
                self.assertEqual(reply.status, 200, reply.body)
                content = methods["get"]["responses"]["200"].get("content", {})
                if reply.headers["Content-Type"] == "application/json" and content:
                    check(reply.json(), content["application/json"].get("schema", {}))

    def test_jobs_are_listed_with_their_verdicts(self):
        (job,) = self.server.get("/api/v1/jobs")["jobs"]
        self.assertEqual(
            (job["name"], job["state"], job["hosts"]), (self.NAME, "running", ["n0", "n1"])
        )
        self.assertEqual((job["verdict"], job["cause"]["entity"]), ("degraded", "gpu/n1/2"))

    def test_metrics_say_which_job_holds_each_gpu(self):
        require("promtool")
        text = self.server.metrics()
        self.assertRegex(text, r'yieldgraph_job_verdict{job_id="7",verdict="degraded".*} 1\n')
        self.assertEqual(len(re.findall(r'^yieldgraph_gpu_job{job_id="7"', text, re.M)), 8)
        lost = re.search(r'^yieldgraph_job_lost_gpu_hours{job_id="7"} (.*)', text, re.M)[1]
        self.assertAlmostEqual(float(lost), 8 * 600 * (2 / 7) / 3600, delta=0.03)
        check = subprocess.run(
            ["promtool", "check", "metrics"],
            input=text,
            text=True,
            capture_output=True,
            check=False,
        )
        # Its advice to count in seconds is not taken: GPU-hours are what sites budget in.
        self.assertEqual([line for line in check.stderr.splitlines() if '"hours"' not in line], [])

    def test_the_shipped_rules_and_dashboard_are_promql_on_metrics_that_exist(self):
        require("promtool")
        rules = ROOT / "deploy/alert-rules.yml"
        panels = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel["targets"]]
        records = [{"record": f"r{n}", "expr": query} for n, query in enumerate(queries)]
        with scratch() as folder:
            (folder / "panels").write_text(
                json.dumps({"groups": [{"name": "g", "rules": records}]})
            )
            check = ["promtool", "check", "rules", rules, folder / "panels"]
            subprocess.run(check, check=True, stdout=subprocess.DEVNULL)
        used = set(re.findall(r"yieldgraph_\w+", rules.read_text() + " ".join(queries)))
        self.assertLessEqual(used, set(re.findall(r"^yieldgraph_\w+", self.server.metrics(), re.M)))

    def test_wrong_questions_name_their_cause(self):
        for path, query, status, words in (
            ("/api/v1/jobs/8/diagnosis", {}, 404, "which has 7"),
            ("/api/v1/jobs/7/diagnosis", {"at": "soon"}, 400, "'soon' is not a time"),
            ("/api/v1/jobs", {"window": "-1"}, 400, "not a duration"),
            ("/api/v1/incidents/99", {}, 404, "no incident 99"),
            ("/api/v1/nothing", {}, 404, "no route"),
            ("/api/v1/import", {}, 405, "POST"),
        ):
            reply = self.server.request(path, **query)
            self.assertEqual(reply.status, status, path)
            self.assertIn(words, reply.error)
        done = yieldgraph("diagnose", "8", "--server", self.server.url)
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("which has 7", done.stderr)

    def test_an_offset_needs_no_encoding(self):
        reply = self.server.request("/api/v1/jobs/7/diagnosis?at=2026-05-28T22:35:00+02:00")
        self.assertEqual(reply.json()["period"]["to"], PAST + 500)

    def test_a_file_of_no_known_format_is_refused(self):
        reply = self.server.request("/api/v1/import", b"dear diary\n", name="notes.txt")
        self.assertEqual(reply.status, 422)
        self.assertIn("notes.txt", reply.error)

    def test_old_data_is_recorded_and_pages_nobody(self):
        (incident,) = self.server.incidents(state="open")
        self.assertFalse(incident["firing"])
        self.assertIn("old", incident["quiet_because"])
        self.assertEqual(self.server.incidents(at=PAST + 100), [])


if __name__ == "__main__":
    unittest.main()
