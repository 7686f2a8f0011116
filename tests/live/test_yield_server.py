"""The ledger of a store: settled, settled again, and kept after its samples have gone."""

import re
import unittest

from daemons import answer, eventually, scratch, yieldgraph
from made_up_site import HOUR, START, Site, random_site, whole
from rig import Server
from test_yield import GROUPINGS, requeued, statement


def settled_hours(server):
    return dict(server.rows("SELECT hour, written FROM ledger"))


def send(server, files):
    for name, text in files.items():
        server.put(name, text, timezone="UTC")


class Ledger(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(scratch())

    def assert_same(self, found, expected, path=""):
        if isinstance(expected, dict | list):
            self.assertEqual(len(found or ()), len(expected), (path, found, expected))
            for key in expected if isinstance(expected, dict) else range(len(expected)):
                self.assert_same(found[key], expected[key], f"{path}/{key}")
        elif isinstance(expected, float):
            self.assertAlmostEqual(found, expected, 6, path)
        else:
            self.assertEqual(found, expected, path)

    def test_files_a_folder_and_a_server_give_one_answer(self):
        for seed in range(3):
            with self.subTest(seed=seed), Server() as server:
                site = random_site(seed)
                files = site.write(self.folder / str(seed))
                unsettled = self.folder / f"store-{seed}"
                answer("import", files, "--data", unsettled, "--timezone", "UTC")
                send(server, site.files())
                for words in (
                    ["--price", "2"],
                    ["100", "--by", "cause", "--at=-1h", "--window=3h"],
                ):
                    expected = statement(files, *words)
                    for source in (*server.sources(), ["--data", unsettled]):
                        self.assert_same(answer("yield", *words, *source), expected)
                self.assertTrue(settled_hours(server))

    def test_data_that_comes_hour_by_hour_or_late_gives_the_same_answer(self):
        site = Site(exporters=True)
        run = site.run("7", START, whole("n0")).train(60, save_every=50)
        run.train(760, late=6, save_every=50).hang(900).end("NODE_FAIL")
        site.run("7", run.time + HOUR, whole("n1")).resume(800).rest(90).train(400).end("COMPLETED")
        files = site.files()
        steps = files.pop("steps.jsonl").splitlines(keepends=True)
        samples = files.pop("metrics.prom").splitlines(keepends=True)
        with Server() as server:
            send(server, files)
            for hour in range(11):
                now = [
                    one
                    for one in samples
                    if int(one.split()[-1]) // 1000 // HOUR == START // HOUR + hour
                ]
                send(server, {"metrics.prom": "".join(now)} if now else {})
                server.get("/api/v1/yield")
            # The steps that show its healthy pace come last of all.
            send(server, {"steps.jsonl": "".join(steps[240:])})
            server.get("/api/v1/yield")
            send(server, {"steps.jsonl": "".join(steps[:240])})
            for by in GROUPINGS:
                expected = statement(site.write(self.folder), "--by", by)
                self.assert_same(server.get("/api/v1/yield", by=by), expected)

            before = settled_hours(server)
            send(server, files | {"steps.jsonl": "".join(steps[:4])})
            server.get("/api/v1/yield")
            again = {hour for hour, time in settled_hours(server).items() if time != before[hour]}
            self.assertEqual(again, {START, START + HOUR})

    def test_it_outlasts_the_samples(self):
        site = requeued()
        site.run("8", START + 9 * HOUR, whole("n3"), evidence="none").rest(60).end("COMPLETED")
        with Server() as server:
            send(server, site.files())
            expected = server.get("/api/v1/yield", job=7)
            server.stop()
            settings = server.folder / "server.toml"
            settings.write_text(settings.read_text() + '[retention]\nsamples = "1s"\n')
            server.start()
            eventually("expiry", lambda: server.diagnosis("7")["basis"] is None)
            # This unsettles all of its hours.
            outage = f"host,state,start,end\nn0,drain,{START},{START + 9 * HOUR}\n"
            send(server, {"outages.csv": outage})
            self.assertEqual(server.get("/api/v1/yield", job=7), expected)

    def test_the_configuration_the_metric_and_the_other_forms(self):
        site = Site()
        site.run("7", START, whole("n0")).train(100, transfer=5).end("COMPLETED")
        with Server(config='[yield]\nprice = 2.5\ntargets = ["run-*:step_s=20"]\n') as server:
            send(server, site.files())
            (row,) = server.get("/api/v1/yield")["rows"]
            self.assertAlmostEqual(row["cost"]["lost"], 2.5 * 4 * 500 / HOUR, 1)
            self.assertGreater(
                server.get("/api/v1/yield", target="step_s=25")["total"]["yield"], 0.99
            )
            metric = eventually(
                "the metric", lambda: re.search(r'job_yield{job_id="7"} (\S+)', server.metrics())
            )
            self.assertAlmostEqual(float(metric[1]), 0.8, 2)
            words = ["--timezone", "UTC", "--price", "2.5", "--target", "step_s=20"]
            for form in ([], ["--csv"]):
                self.assertEqual(
                    yieldgraph("yield", *words, *form, "--server", server.url).stdout,
                    yieldgraph("yield", *words, *form, "--from", site.write(self.folder)).stdout,
                )
            for query, status in ({"job": "9"}, 404), ({"by": "x"}, 400), ({"price": "-1"}, 400):
                self.assertEqual(server.request("/api/v1/yield", **query).status, status)

    def test_a_wrong_target_is_refused_with_its_line(self):
        (self.folder / "server.toml").write_text('[yield]\ntargets = ["fast"]\n')
        done = yieldgraph("serve", "--config", self.folder / "server.toml")
        self.assertEqual(done.returncode, 2)
        self.assertIn("server.toml:2: targets: 'fast' is not a target", done.stderr)


if __name__ == "__main__":
    unittest.main()
