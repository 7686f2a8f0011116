"""From a fault in the data to an alert, and to its end."""

import gzip
import json
import socket
import time
import unittest
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime

from daemons import daemon, eventually, free_port, require, scratch, yieldgraph
from made_up import VERSION_1, Training, gpu_labels, sacct, slurm_time, write_request
from receivers import alertmanager, web_server, webhook
from rig import Server

SCRAPE_INTERVAL = 15


class SimulatedExporters:
    """Each scrape gets the next 15 s of a simulation, up to the time `until`.

    Prometheus passes on only what is newer than its own start. So the simulation's time `now` is
    set to the clock's, and the replay runs ahead, within the ten minutes that both allow.
    """

    def __init__(self, incident, now):
        with gzip.open(incident / "metrics.prom.gz", "rt") as file:
            samples = [line.rsplit(" ", 1) for line in file if not line.startswith("#")]
        self.shift = round(time.time() - now)
        self.scrapes = defaultdict(list)
        self.past = []
        for sample, millis in samples:
            shifted = int(millis) + 1000 * self.shift
            if int(millis) < 1000 * now:
                self.past.append(f"{sample} {shifted}\n")
            else:
                self.scrapes[shifted // 1000 // SCRAPE_INTERVAL].append((shifted, sample))
        self.due = sorted(self.scrapes)
        self.until = 0
        self.newest = 0

    def scrape(self, _):
        if self.caught_up():
            return 200, b""
        samples = sorted(self.scrapes[self.due[0]])
        self.newest = samples[-1][0] / 1000
        del self.due[0]
        return 200, "".join(f"{sample} {millis}\n" for millis, sample in samples).encode()

    def caught_up(self):
        return not self.due or self.due[0] * SCRAPE_INTERVAL > self.until

    def shifted_sacct(self, incident):
        def shifted(cell):
            if not cell.startswith("20") or "T" not in cell:
                return cell
            return slurm_time(
                datetime.fromisoformat(cell).replace(tzinfo=UTC).timestamp() + self.shift
            )

        rows = (incident / "sacct.txt").read_text().splitlines()
        return "".join("|".join(map(shifted, row.split("|"))) + "\n" for row in rows)


def prometheus_config(exporters, server):
    scrape = {
        "job_name": "cluster",
        "honor_labels": True,
        "static_configs": [{"targets": [exporters]}],
    }
    write = {"url": f"{server}/api/v1/write", "queue_config": {"batch_send_deadline": "100ms"}}
    # Prometheus' own samples about the target are no part of the simulation.
    write["write_relabel_configs"] = [
        {"source_labels": ["instance"], "regex": exporters, "action": "drop"}
    ]
    config = {"scrape_configs": [scrape], "remote_write": [write]}
    return json.dumps(config | {"global": {"scrape_interval": "300ms"}})


class ThroughPrometheusAndAlertmanager(unittest.TestCase):
    def play(self, until):
        self.cluster.until = until
        eventually("the scrapes", self.cluster.caught_up)
        newest = self.cluster.newest - SCRAPE_INTERVAL
        eventually(
            "their samples", lambda: self.server.diagnosis(self.job)["period"]["to"] >= newest
        )
        self.server.await_rounds()

    def test_one_alert_names_the_fault_and_later_its_end(self):
        require("prometheus")
        folder = self.enterContext(scratch())
        incident = folder / "incident"
        options = (
            "--seed 11 --gpus 16 --minutes 16 --fault thermal --shape over --evidence exporters"
        )
        yieldgraph("simulate", "--out", incident, *options.split())
        truth = json.loads((folder / "incident.truth.json").read_text())
        self.job, (fault,) = truth["job"], truth["planted"]["faults"]
        self.cluster = SimulatedExporters(incident, fault["from"] - 4 * SCRAPE_INTERVAL)
        onset, end = (fault[key] + self.cluster.shift for key in ("from", "until"))

        pager = self.enterContext(webhook())
        self.server = Server("--alertmanager", self.enterContext(alertmanager(pager)))
        self.enterContext(self.server).put("sacct.txt", self.cluster.shifted_sacct(incident))
        self.server.put("past.prom", "".join(self.cluster.past))
        exporters = self.enterContext(web_server(self.cluster.scrape))
        (folder / "prometheus.yml").write_text(prometheus_config(exporters, self.server.url))
        words = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.enterContext(
            daemon([*words, f"--web.listen-address=127.0.0.1:{free_port()}"], folder / "log")
        )

        self.play(onset - SCRAPE_INTERVAL)
        self.assertEqual(self.server.incidents(), [])
        self.play(end - SCRAPE_INTERVAL)
        (firing,) = pager.wait_for(1)[0]["alerts"]
        self.assertEqual(firing["status"], "firing")
        self.assertEqual([firing["labels"]["entity"]], fault["culprit"])
        self.assertEqual(firing["labels"]["kind"], "thermal-throttle")
        self.assertIn("GPU-hours", firing["annotations"]["cost"])
        self.assertIn(f"NodeName={firing['labels']['host']} ", firing["annotations"]["drain_with"])
        self.assertEqual(firing["generatorURL"], f"{self.server.url}/#/incidents/1")

        self.play(end + 180)
        (resolved,) = pager.wait_for(2)[1]["alerts"]
        self.assertEqual((resolved["status"], resolved["labels"]), ("resolved", firing["labels"]))
        (closed,) = self.server.incidents()
        self.assertEqual((len(pager.messages), closed["jobs"][0]["outcome"]), (2, "recovered"))


def slow_gpu(host, gpu):
    return 2 if (host, gpu) == ("n1", 2) else 0


def slow_host(host, _):
    return 2 if host == "n1" else 0


class Incidents(unittest.TestCase):
    def setUp(self):
        self.inbox = self.enterContext(webhook())
        self.start = time.time() - 2400
        self.job = Training("7", self.start)

    def serve(self, *options, **settings):
        self.server = self.enterContext(Server("--webhook", self.inbox.url, *options, **settings))

    def run_job(self, *arguments):
        self.server.put("steps.jsonl", self.job.run(*arguments))
        self.server.await_rounds()

    def statuses(self):
        return [message["status"] for message in self.inbox.messages]

    def test_it_opens_as_soon_as_a_diagnosis_would_and_is_updated_not_repeated(self):
        self.serve()
        self.run_job(600)
        while self.server.diagnosis("7")["verdict"] == "healthy":
            self.assertEqual(self.server.incidents(), [])
            self.server.put("steps.jsonl", self.job.run(SCRAPE_INTERVAL, slow_gpu))
        self.server.await_rounds(3)
        (first,) = self.server.incidents()
        self.run_job(300, slow_gpu)
        (later,) = self.server.incidents()
        self.assertEqual((later["id"], later["cause"]["entity"]), (first["id"], "gpu/n1/2"))
        self.assertGreater(later["lost_gpu_hours"], first["lost_gpu_hours"] + 0.15)
        self.run_job(300)
        self.inbox.wait_for(2)
        self.assertEqual(self.statuses(), ["firing", "resolved"])

    def test_a_second_fault_is_not_charged_to_the_first(self):
        self.serve()
        self.run_job(600)
        self.run_job(500, slow_gpu)
        self.run_job(600)
        self.run_job(200, lambda host, gpu: 1 if (host, gpu) == ("n0", 1) else 0)
        second, first = self.server.incidents()
        self.assertEqual((first["state"], first["cause"]["entity"]), ("closed", "gpu/n1/2"))
        self.assertEqual((second["state"], second["cause"]["entity"]), ("open", "gpu/n0/1"))
        self.assertAlmostEqual(second["lost_gpu_hours"], 8 * 200 / 6 / 3600, delta=0.015)

    def test_it_closes_after_a_second_spell_without_waiting_for_a_third(self):
        self.job = Training("7", time.time() - 5400)
        self.serve()
        spells = [self.job.run(600), self.job.run(300, slow_gpu), self.job.run(3000)]
        self.server.put("steps.jsonl", "".join([*spells, self.job.run(300, slow_gpu)]))
        self.inbox.wait_for(1)
        self.run_job(700)
        self.assertEqual([incident["state"] for incident in self.server.incidents()], ["closed"])

    def test_one_fault_that_hits_two_jobs_is_one_incident(self):
        self.serve()
        for job in (self.job, Training("8", self.start, ("n2", "n1"), range(4, 8))):
            self.server.put("steps.jsonl", job.run(600) + job.run(300, slow_host))
        self.server.await_rounds()
        (incident,) = self.server.incidents()
        self.assertEqual(incident["cause"]["entity"], "host/n1")
        self.assertEqual({job["job"] for job in incident["jobs"]}, {"7", "8"})
        self.assertEqual(len(self.inbox.wait_for(1)), 1)

    def test_a_hang_is_critical_within_a_minute(self):
        self.serve()
        self.run_job(600)
        other = Training("8", self.start, ("n2", "n3"))
        self.server.put("steps.jsonl", other.run(self.job.time - self.start + 55))
        (message,) = self.inbox.wait_for(1)
        self.assertEqual(
            (message["labels"]["severity"], message["labels"]["job_id"]), ("critical", "7")
        )
        self.assertEqual(message["incident"]["lost_gpu_hours_per_hour"], 8)

    def test_a_sender_with_a_fast_clock_hangs_no_other_job(self):
        # Long steps, so that a slow machine does not make it hang in earnest.
        now = time.time()
        steps = [
            {"job": "7", "step": n, "time": now - 30 * (40 - n), "step_s": 30} for n in range(41)
        ]
        self.serve()
        self.server.put("steps.jsonl", "".join(json.dumps(step) + "\n" for step in steps))
        ahead = [(gpu_labels("DCGM_FI_DEV_GPU_TEMP", "other", 0), [(now + 590, 50)])]
        self.server.put("sacct.txt", sacct("7", "n0", now - 1300))
        self.assertEqual(
            self.server.request("/api/v1/write", write_request(ahead), VERSION_1).status, 204
        )
        self.server.await_rounds()
        self.assertEqual(self.server.diagnosis("7")["verdict"], "healthy")
        self.assertEqual(self.server.incidents(), [])

    def test_steps_from_elsewhere_that_name_no_job_are_not_the_only_jobs(self):
        self.serve()
        self.server.put("steps.jsonl", self.job.run(900))
        other = Training("", self.start, ("m0", "n1x"))
        self.server.put("steps.jsonl", other.run(600) + other.run(300, lambda *_: 2))
        self.server.await_rounds()
        self.assertEqual(self.server.incidents(job="7"), [])
        self.assertEqual(len(self.server.incidents()), 1)

    def test_slower_code_is_its_owners_problem(self):
        self.serve()
        self.run_job(600)
        self.run_job(300, lambda *_: 1)
        (message,) = self.inbox.wait_for(1)
        self.assertEqual(
            (message["labels"]["owner"], message["labels"]["kind"]), ("job-owner", "slower-code")
        )

    def test_a_drained_host_pages_nobody(self):
        self.serve()
        node = "NodeName=n1 Arch=x86_64 CoresPerSocket=8\n   Gres=gpu:4\n   State=ALLOCATED+DRAIN\n"
        self.server.put("scontrol-show-node.txt", node)
        self.run_job(600)
        self.run_job(300, slow_gpu)
        (incident,) = self.server.incidents()
        self.assertEqual(incident["quiet_because"], "n1 is drained already")
        self.assertEqual(self.inbox.messages, [])

    def test_an_idle_notebook_and_a_quiet_service_page_nobody(self):
        def series(host, gpus, busy, later):
            times = range(round(self.start), round(self.start) + 1800, SCRAPE_INTERVAL)
            levels = [busy if at < self.start + 1200 else later for at in times]
            scales = {"DCGM_FI_DEV_GPU_UTIL": 100, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE": 0.5}
            scales |= {"DCGM_FI_DEV_POWER_USAGE": 700}
            return [
                (
                    gpu_labels(name, host, gpu),
                    [(at, level * scale) for at, level in zip(times, levels, strict=True)],
                )
                for name, scale in scales.items()
                for gpu in range(gpus)
            ]

        self.serve()
        self.server.put("sacct.txt", sacct("1", "n0", self.start, name="notebook", gpus=1))
        self.server.put("sacct.txt", sacct("2", "n[1-2]", self.start, name="chat"))
        cluster = series("n0", 1, 0.9, 0) + series("n1", 4, 0.9, 0.4) + series("n2", 4, 0.9, 0.4)
        self.server.request("/api/v1/write", write_request(cluster), VERSION_1)
        self.server.await_rounds()
        verdicts = {job["job"]: job["verdict"] for job in self.server.get("/api/v1/jobs")["jobs"]}
        self.assertEqual(verdicts, {"1": "hung", "2": "degraded"})
        self.assertEqual(self.server.incidents(), [])

    def test_a_job_can_be_ignored_by_name(self):
        self.serve(config='[watch]\ninterval = "0.2s"\nignore = ["exp*"]')
        self.server.put("sacct.txt", sacct("7", "n[0-1]", self.start, name="experiment"))
        self.server.put("steps.jsonl", self.job.run(600) + self.job.run(300, slow_gpu))
        self.server.await_rounds()
        self.assertEqual(self.server.diagnosis("7")["verdict"], "degraded")
        self.assertEqual(self.server.incidents(), [])

    def test_alerts_outlast_a_failing_receiver_and_a_kill_and_keep_their_order(self):
        self.inbox.status = 503
        self.serve()
        self.run_job(600)
        self.run_job(300, slow_gpu)
        self.assertIn("HTTP 503", "".join(eventually("a complaint", self.server.problems).values()))
        self.assertNotIn("/hook", self.server.log() + self.server.metrics())
        self.server.kill()
        self.server.start()
        self.run_job(300)
        self.inbox.status = 200
        self.inbox.wait_for(2)
        eventually(
            "an empty outbox", lambda: not self.server.get("/api/v1/status")["alerts_waiting"]
        )
        self.assertEqual(self.statuses(), ["firing", "resolved"])
        self.assertEqual(len(self.server.incidents()), 1)

    def test_a_dead_and_a_silent_alertmanager_hold_up_nothing_else(self):
        with ExitStack() as sockets:
            dead, silent = (sockets.enter_context(socket.socket()) for _ in range(2))
            options = []
            for one in (dead, silent):
                one.bind(("127.0.0.1", 0))
                options += ["--alertmanager", f"http://127.0.0.1:{one.getsockname()[1]}"]
            silent.listen()
            self.serve(*options)
            self.run_job(600)
            self.run_job(300, slow_gpu)
            self.inbox.wait_for(1)
            eventually("two complaints", lambda: len(self.server.problems()) == 2)
            self.assertIn("timed out", self.server.problems()[f"alertmanager {options[3]}"])
            self.assertIn("connect", self.server.problems()[f"alertmanager {options[1]}"])

    def test_an_incident_keeps_its_evidence_after_the_samples_expire(self):
        self.serve("--retention", "4s")
        self.server.put("steps.jsonl", self.job.run(600) + self.job.run(300, slow_gpu))
        self.inbox.wait_for(1)
        eventually("expiry", lambda: not self.server.get("/api/v1/jobs")["jobs"])
        self.server.stop()
        self.server.start()
        cause = self.server.get("/api/v1/incidents/1")["jobs"][0]["diagnosis"]["causes"][0]
        self.assertEqual(
            (cause["entity"], cause["evidence"][0]["signal"]), ("gpu/n1/2", "compute_s")
        )


if __name__ == "__main__":
    unittest.main()
