"""The embedded store's tests on PostgreSQL and Prometheus, and what only a shared store has."""

import json
import os
import shutil
import signal
import subprocess
import time
import unittest
from contextlib import ExitStack
from unittest import mock

import test_alerts
import test_server
import test_stored_versions
import test_yield_server
from daemons import PROGRAM, answer, eventually, free_port, scratch, yieldgraph
from made_up import VERSION_1, Training, gpu_labels, sacct, write_request
from receivers import web_server, webhook
from rig import Server
from shared_site import Postgres, new_shared_store
from test_team import jobs_of, members, verdicts

DATABASE = []


def setUpModule():
    postgres = unittest.enterModuleContext(Postgres())
    DATABASE.append(postgres)
    unittest.enterModuleContext(
        mock.patch.object(Server, "new_store", lambda _: new_shared_store(postgres))
    )


class SameAnswer(test_server.SameAnswer):
    @unittest.skipUnless(
        os.environ.get("YIELDGRAPH_ALL_INCIDENTS"), "it takes minutes: set YIELDGRAPH_ALL_INCIDENTS"
    )
    def test_on_the_shared_incidents(self):
        super().test_on_the_shared_incidents()


class Routes(test_server.Routes):
    pass


class Incidents(test_alerts.Incidents):
    pass


class Ledger(test_yield_server.Ledger):
    pass


class History(unittest.TestCase):
    def test_the_suite_in_cpp(self):
        suite = PROGRAM.parent / "tests/server/server_test"
        if not suite.exists():
            self.skipTest("server_test is not built")
        with new_shared_store(DATABASE[0]) as store:
            site = {
                "YIELDGRAPH_TEST_POSTGRES": DATABASE[0].url,
                "YIELDGRAPH_TEST_ENGINE": store.engine.url,
            }
            words = [suite, "--gtest_filter=*/postgres"]
            done = subprocess.run(
                words, env=os.environ | site, capture_output=True, text=True, check=False
            )
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, r"PASSED +\] [1-9]")


def temperatures(host, *times):
    return gpu_labels("DCGM_FI_DEV_GPU_TEMP", host, 0), [(at, 60) for at in times]


def hosts_with_samples(server):
    rows = server.get("/api/v1/query", sql="SELECT entity, count(*) AS n FROM samples GROUP BY 1")
    return {row["entity"].split("/")[1]: row["n"] for row in rows["rows"]}


class Forwarding(unittest.TestCase):
    def setUp(self):
        self.store = self.enterContext(new_shared_store(DATABASE[0], any_order=False))
        self.now = round(time.time())

    def write(self, server, *series):
        return server.request("/api/v1/write", write_request(series), VERSION_1)

    def test_what_the_engine_refuses_is_not_acknowledged_and_takes_nothing_with_it(self):
        with Server(store=self.store) as server:
            self.assertEqual(self.write(server, temperatures("n0", self.now)).status, 204)
            reply = self.write(server, *(temperatures(f"n{n}", self.now - 15) for n in range(3)))
            self.assertEqual(reply.status, 400)
            self.assertRegex(reply.error, "up to 1 samples.*out of order")
            self.assertEqual(hosts_with_samples(server), {"n0": 1, "n1": 1, "n2": 1})

    def test_scattered_refusals_cost_no_other_sample(self):
        hosts = [f"n{n}" for n in range(2000)]
        ahead = hosts[::100]
        with Server(store=self.store) as server:
            self.write(server, *(temperatures(host, self.now - 15) for host in ahead))
            reply = self.write(server, *(temperatures(h, self.now - 30, self.now) for h in hosts))
            self.assertEqual(reply.status, 400)
            self.assertIn("up to 20 samples", reply.error)
            self.assertEqual(hosts_with_samples(server), dict.fromkeys(hosts, 2))

    def test_refusals_that_take_too_long_to_sort_out_have_the_sender_try_again(self):
        def refuse_slowly(_):
            time.sleep(4)
            return 400, b"out of order"

        with (
            web_server(refuse_slowly) as address,
            Server("--remote-write", f"http://{address}/push", store=self.store) as server,
        ):
            reply = self.write(server, *(temperatures(f"n{n}", self.now) for n in range(64)))
            self.assertEqual(reply.status, 503)
            self.assertRegex(reply.error, "too many samples.*out of order")

    def test_hours_in_any_order_and_labels_that_prometheus_would_drop(self):
        times = range(self.now, self.now - 4 * 3600, -600)
        labels, samples = temperatures("n1", *times, self.now)
        with Server(store=self.store) as server:
            reply = self.write(
                server, temperatures("n0", *times), (labels | {"a.b": b"\xff"}, samples)
            )
            self.assertEqual(reply.status, 204)
            self.assertEqual(hosts_with_samples(server), {"n0": 24, "n1": 24})

    def test_an_engine_that_cannot_take_it_now_has_the_sender_try_again(self):
        for status in (401, 429, 500):
            with web_server(lambda _, status=status: (status, b"not now")) as address:
                options = ["--remote-write", f"http://user:hidden@{address}/push"]
                with Server(*options, store=self.store) as server:
                    reply = self.write(server, temperatures("n0", self.now))
                    self.assertEqual(reply.status, 503)
                    self.assertIn(f"HTTP {status}: not now", reply.error)
                    self.assertNotIn("hidden", reply.error + server.log())

    def test_a_job_that_only_the_engine_knows_of_is_found(self):
        labels, samples = temperatures("n0", *range(self.now - 600, self.now, 15))
        self.store.engine.write(write_request([(labels | {"hpc_job": "41"}, samples)]))
        with Server(store=self.store) as server:
            self.assertEqual(list(eventually("its verdict", lambda: verdicts(server))), ["41"])

    def test_the_ledger_settles_no_hour_while_samples_are_missing(self):
        start = self.now - 4 * 3600
        with Server(store=self.store) as server:
            self.store.engine.stop()
            server.put("sacct.txt", sacct("7", "n0", start, self.now, "COMPLETED"))
            self.assertIn("samples could not be read", json.dumps(server.get("/api/v1/yield")))
            self.assertEqual(server.rows("SELECT hour FROM ledger"), [])
            self.store.engine.start()
            eventually("settled hours", lambda: server.rows("SELECT hour FROM ledger"))
            self.assertNotIn("could not be read", json.dumps(server.get("/api/v1/yield")))


class Teams(unittest.TestCase):
    def setUp(self):
        self.store = self.enterContext(new_shared_store(DATABASE[0]))
        self.inbox = self.enterContext(webhook())

    def team(self, lease, config=""):
        config += f'\n[shared]\nlease = "{lease}"'
        servers = [
            Server("--webhook", self.inbox.url, config=config, store=self.store) for _ in range(2)
        ]
        return [self.enterContext(server) for server in servers]

    def slow_two_jobs(self, servers):
        start = time.time() - 2400
        jobs = Training("7", start), Training("8", start, ("n2", "n1"), range(4, 8))
        servers[0].put("steps.jsonl", "".join(job.run(600) for job in jobs))
        eventually("one each", lambda: all(len(verdicts(server)) == 1 for server in servers))
        servers[1].put("steps.jsonl", "".join(job.run(300, test_alerts.slow_host) for job in jobs))
        eventually("both", lambda: [one for one in servers[0].incidents() if len(one["jobs"]) == 2])
        return jobs

    def test_one_fault_under_two_servers_is_one_incident_and_a_stop_hands_jobs_on(self):
        # So long that only the stop can explain the handing on.
        first, second = self.team("10m")
        self.slow_two_jobs([first, second])
        self.assertEqual([one["cause"]["entity"] for one in second.incidents()], ["host/n1"])
        self.assertEqual(len(self.inbox.wait_for(1)), 1)
        first.stop()
        self.assertEqual(jobs_of(second), ["7", "8"])

    def test_a_server_that_was_frozen_undoes_nothing(self):
        first, second = self.team("2s")
        jobs = self.slow_two_jobs([first, second])
        self.inbox.wait_for(1)
        eventually("an empty outbox", lambda: not second.rows("SELECT id FROM outbox"))
        first.process.send_signal(signal.SIGSTOP)
        try:
            second.put("steps.jsonl", "".join(job.run(300) for job in jobs))
            self.inbox.wait_for(2)
        finally:
            first.process.send_signal(signal.SIGCONT)
        eventually("its return", lambda: len(members(second)) == 2)
        first.await_rounds()
        self.assertEqual([one["state"] for one in first.incidents()], ["closed"])
        self.assertEqual([one["status"] for one in self.inbox.messages], ["firing", "resolved"])

    def test_one_server_at_a_time_runs_the_sources(self):
        page = b'DCGM_FI_DEV_GPU_TEMP{Hostname="n0",gpu="0"} 60\n'
        exporter = self.enterContext(web_server(lambda _: (200, page)))
        first, second = self.team("2s", f'[[scrape]]\ntargets = ["{exporter}"]\ninterval = "0.2s"')
        eventually("scrapes", lambda: hosts_with_samples(second).get("n0", 0) > 5)
        self.assertIn('part="scrape', first.metrics())
        self.assertNotIn('part="scrape', second.metrics())
        first.stop()
        eventually("the other's scrapes", lambda: 'part="scrape' in second.metrics())

    def test_a_server_that_is_cut_off_is_not_ready_and_stops_its_sources(self):
        scrapes = []
        exporter = self.enterContext(web_server(lambda _: scrapes.append(1) or (200, b"up 1\n")))
        config = f'[[scrape]]\ntargets = ["{exporter}"]\ninterval = "0.2s"\n[shared]\nlease = "2s"'
        server = self.enterContext(Server(config=config, store=self.store))
        server.put("steps.jsonl", Training("7", time.time() - 600).run(600))

        def signs():
            scrapes.clear()
            time.sleep(1)
            ready = server.request("/-/ready").status
            return ready, bool(scrapes), 'verdict="healthy"' in server.metrics()

        eventually("its work", lambda: signs() == (200, True, True))
        DATABASE[0].stop()
        try:
            eventually("its retreat", lambda: signs() == (503, False, False))
        finally:
            DATABASE[0].start()
        eventually("its return", lambda: signs()[:2] == (200, True))


class Migration(unittest.TestCase):
    def test_each_stored_version_arrives_whole(self):
        for archive in sorted(test_stored_versions.STORES.iterdir()):
            with self.subTest(archive.name), ExitStack() as stack:
                store = stack.enter_context(new_shared_store(DATABASE[0]))
                folder = stack.enter_context(scratch())
                shutil.unpack_archive(archive, folder)
                self.check(folder, store)

    def check(self, folder, store):
        held = json.loads((folder / "held.json").read_text())
        words = ["migrate", "--data", folder / "data", *store.options]
        done = yieldgraph(*words)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertNotIn(Postgres.PASSWORD, done.stdout)
        self.assertTrue(store.rows("SELECT id FROM outbox"))
        self.assertIn("holds a store already", yieldgraph(*words).stderr)
        with Server("--retention", "0", store=store) as server:
            self.assertIn("servers run on", yieldgraph(*words).stderr)
            for sql, rows in held["contents"].items():
                found = answer("query", sql, "--server", server.url, "--window", "3000d")["rows"]
                self.assertLessEqual(set(rows), {json.dumps(row) for row in found}, sql)
            self.assertEqual(server.diagnosis("dumped")["verdict"], held["dumps"])
            self.assertEqual(test_stored_versions.ledger_row(server), held["ledger"])
            incident = server.get(f"/api/v1/incidents/{held['incident']['id']}")
            self.assertEqual(incident["labels"], held["incident"]["labels"])

    def test_samples_that_the_engine_refuses_stop_it_until_they_are_left_out(self):
        now = time.time()
        with new_shared_store(DATABASE[0], any_order=False) as store, Server(store=False) as old:
            old.request(
                "/api/v1/write", write_request([temperatures("n0", now - 30, now)]), VERSION_1
            )
            old.put("sacct.txt", sacct("7", "n0", now - 60))
            words = ["migrate", "--data", old.data, *store.options]
            self.assertIn("in use by another yieldgraph", yieldgraph(*words).stderr)
            old.stop()
            store.engine.write(write_request([temperatures("n0", now)]))
            self.assertIn("--no-samples", yieldgraph(*words).stderr)
            self.assertEqual(store.rows("SELECT id FROM facts"), [])
            self.assertIn(
                "0 samples, 0 job rows, 1 record", yieldgraph(*words, "--no-samples").stdout
            )


class WrongCalls(unittest.TestCase):
    def test_they_name_the_cause_and_no_password(self):
        postgres, engine = DATABASE[0], ["--prometheus", f"http://127.0.0.1:{free_port()}"]
        foreign = postgres.new_store()
        postgres.rows(foreign, "CREATE TABLE customers (id int)")
        closed = postgres.url.replace(str(postgres.port), str(free_port()))
        # systemd starts it again after 1, and not after 2.
        may_mend = {"refused", "authentication failed"}
        for words, cause in (
            (["--store", postgres.url], "--prometheus"),
            (engine, "only with --store"),
            (["--store", postgres.url, "--data", "folder", *engine], "not both"),
            (["--store", postgres.url.replace("postgresql:", "mysql:"), *engine], "is not a URL"),
            (["--store", postgres.url.replace("@", "/more@"), *engine], "percent-encoded"),
            (["--store", postgres.url.replace("@", "x@"), *engine], "authentication failed"),
            (["--store", closed, *engine], "refused"),
            (["--store", foreign, *engine], "it has other tables"),
        ):
            done = yieldgraph("serve", "--listen", "127.0.0.1:0", *words)
            self.assertEqual(done.returncode, 1 if cause in may_mend else 2, done.stderr)
            self.assertIn(cause, done.stderr)
            self.assertNotIn(Postgres.PASSWORD, done.stderr)

    def test_the_file_s_shared_store_overrides_the_folder_that_the_unit_names(self):
        closed = f"127.0.0.1:{free_port()}"
        with scratch() as folder:
            shared = (
                f'[shared]\nstore = "postgresql://{closed}/a"\nprometheus = "http://{closed}"\n'
            )
            (folder / "server.toml").write_text(shared)
            done = yieldgraph(
                "serve", "--config", folder / "server.toml", "--data", folder / "data"
            )
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertIn("refused", done.stderr)
            self.assertFalse((folder / "data").exists())


if __name__ == "__main__":
    unittest.main()
