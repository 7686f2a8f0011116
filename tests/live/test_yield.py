"""`yieldgraph yield` on files. YIELD_SEEDS=500 tries more random sites."""

import csv
import gzip
import io
import json
import math
import os
import random
import unittest

from daemons import ROOT, answer, scratch, yieldgraph
from made_up_site import HOUR, START, Site, random_site, whole

SHARED = ROOT.parent / "shared"
GROUPINGS = ["job", "user", "account", "host", "cause"]


def statement(path, *words):
    return answer("yield", *words, "--from", path, "--timezone", "UTC")


class YieldCase(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(scratch())

    def of(self, site, *words):
        return statement(site.write(self.folder), *words)

    def simulated(self, options):
        """An incident's folder, its job and its true ledger."""
        folder = self.folder / "incident"
        yieldgraph("simulate", "--out", folder, "--gpus", "32", *options.split())
        truth = json.loads(folder.with_suffix(".truth.json").read_text())
        return folder, truth["job"], truth["planted"]["ledger"]

    def assert_seconds(self, row, gpus, within=3, **expected):
        """Every kind of loss that is not given is nothing."""
        for kind, hours in row["lost"].items():
            self.assertAlmostEqual(hours * HOUR / gpus, expected.pop(kind, 0), None, kind, within)
        self.assertEqual(expected, {})


class Sums(YieldCase):
    def test_every_reserved_hour_is_counted_once_in_every_grouping_and_period(self):
        kinds = set()
        for seed in range(int(os.environ.get("YIELD_SEEDS", "12"))):
            with self.subTest(seed=seed):
                site = random_site(seed)
                folder = site.write(self.folder / str(seed))
                end = max(attempt.time for attempt in site.attempts)
                cut = random.Random(seed).randint(START + 1, end - 1)
                all_time = self.check(site, folder, START, end, GROUPINGS)
                early = self.check(site, folder, START, cut, ["host"])
                late = self.check(site, folder, cut, end, ["cause"])
                for kind, hours in all_time.items():
                    self.assertAlmostEqual(early[kind] + late[kind], hours, 6)
                kinds |= {kind for kind, hours in all_time.items() if hours > 0}
        self.assertGreaterEqual(kinds, set(all_time) - {"slow_compute"})

    def check(self, site, folder, start, end, groupings):
        reserved = sum(
            len(each.places) * max(0, min(end, each.time) - max(start, each.start)) / HOUR
            for each in site.attempts
        )
        for by in groupings:
            found = statement(folder, "--by", by, "--at", str(end), "--window", str(end - start))
            rows, total = found["rows"], found["total"]
            for row in [*rows, total]:
                parts = [row["useful_gpu_hours"], *row["lost"].values()]
                self.assertGreaterEqual(min(parts), 0)
                self.assertAlmostEqual(sum(parts), row["reserved_gpu_hours"], 8)
            self.assertAlmostEqual(total["reserved_gpu_hours"], reserved, 6)
            self.assertAlmostEqual(sum(row["reserved_gpu_hours"] for row in rows), reserved, 6)
            for kind, hours in total["lost"].items():
                self.assertAlmostEqual(sum(row["lost"][kind] for row in rows), hours, 6)
        fleet = found["fleet"]
        self.assertAlmostEqual(fleet["gpu_hours"]["reserved"], reserved, 6)
        hours = (found["period"]["to"] - found["period"]["from"]) / HOUR
        for unit, count in (("gpu_hours", 12), ("host_hours", 3)):
            installed = fleet[unit].pop("installed")
            self.assertGreaterEqual(min(fleet[unit].values()), 0)
            self.assertAlmostEqual(sum(fleet[unit].values()), installed, 6)
            # With no exporter, only its jobs tell how many GPUs a shared host has.
            if site.exporters or unit == "host_hours":
                self.assertAlmostEqual(installed, count * hours, 4)
        return total["lost"]


def requeued(evidence="steps", exporters=False):
    site = Site(exporters=exporters)
    first = site.run("7", START + 600, whole("n0", "n1"), evidence=evidence)
    first.rest(120).train(230, save_every=100).hang(600).end("NODE_FAIL")
    second = site.run("7", first.time + 3 * HOUR, whole("n0", "n2"), evidence=evidence)
    second.resume(200).rest(180).train(150, save_every=100).end("COMPLETED")
    return site


class Runs(YieldCase):
    def test_a_requeue_costs_the_hang_the_restart_and_the_work_since_the_checkpoint(self):
        found = self.of(requeued())
        (row,) = found["rows"]
        self.assert_seconds(row, 8, startup=300, checkpoint=90, hung=600, redone=601)
        self.assertEqual(row["job"]["attempts"], 2)
        seconds = row["reserved_gpu_hours"] * HOUR / 8
        self.assertAlmostEqual(row["goodput"], 350 * 20 / seconds, 2)
        self.assertAlmostEqual(row["ettr"], 350 * 20 / (seconds + 3 * HOUR), 2)
        (advice,) = found["checkpoints"]
        self.assertAlmostEqual(advice["interval_s"], 2030, delta=10)
        self.assertAlmostEqual(advice["best_interval_s"], math.sqrt(2 * 30 * seconds), delta=1)

    def test_the_log_shows_the_same_without_telling_a_save_from_another_pause(self):
        (row,) = self.of(requeued("log"))["rows"]
        self.assert_seconds(row, 8, 6, startup=300, between_steps=90, hung=600, redone=601)

    def test_exporters_alone_give_an_estimate_and_the_utilisation(self):
        exact = self.of(requeued(exporters=True))["total"]
        (self.folder / "steps.jsonl").unlink()
        (row,) = self.of(requeued("none", exporters=True))["rows"]
        self.assertAlmostEqual(row["yield"], exact["yield"], delta=0.04)
        self.assertAlmostEqual(row["utilisation"], 0.93, delta=0.02)
        self.assertGreater(row["estimated_gpu_hours"], 0.95 * row["reserved_gpu_hours"])
        self.assertLess(exact["estimated_gpu_hours"], 0.05 * row["reserved_gpu_hours"])
        self.assertAlmostEqual(exact["mfu"], 400 / 989, 2)

    def test_faults_that_overlap_cost_the_time_once(self):
        site = Site()
        run = site.run("7", START, whole("n0", "n1")).train(60).train(60, late=8)
        run.train(60, late=8, data=5, transfer=2).end("COMPLETED")
        found = self.of(site, "--by", "cause")
        self.assert_seconds(found["total"], 8, 8, straggler_wait=960, communication=120)
        self.assertEqual(found["rows"][0]["key"], "gpu/n0/0")
        self.assertEqual(found["fixes"][0]["entity"], "gpu/n0/0")

    def test_a_fault_that_hides_another_takes_over_its_loss(self):
        site = Site()
        run = site.run("7", START, whole("n0", "n1")).train(60).train(20, data=5)
        run.train(100, late=5, data=4).end("COMPLETED")
        self.assert_seconds(self.of(site)["total"], 8, 8, data_wait=100, straggler_wait=500)

    def test_a_save_that_is_due_when_the_data_ends_is_a_checkpoint(self):
        for steps, kind in ((59, "checkpoint"), (58, "between_steps")):
            site = Site(exporters=True)
            site.run("7", START, whole("n0")).train(steps, save_every=20).train(1, seen=False).rest(
                90
            )
            lost = self.of(site)["total"]["lost"]
            lost["checkpoint"] -= 60 * 4 / HOUR
            self.assertGreater(lost[kind] * HOUR / 4, 40, kind)

    def test_an_earlier_attempt_tells_when_a_save_is_due(self):
        site = Site(exporters=True)
        first = site.run("7", START, whole("n0")).train(45, save_every=20).end("NODE_FAIL")
        site.run("7", first.time + 60, whole("n0")).resume(40).train(19).train(1, seen=False).rest(
            90
        )
        self.assertGreater(self.of(site)["total"]["lost"]["checkpoint"] * HOUR / 4, 60 + 40)

    def test_a_first_step_is_start_up_though_a_loss_follows_it(self):
        site = Site()
        first = site.run("7", START, whole("n0")).train(50, save_every=50).end("NODE_FAIL")
        second = site.run("7", first.time + 60, whole("n0")).resume(50)
        second.train(1, late=30).train(60, transfer=8).end("COMPLETED")
        self.assert_seconds(self.of(site)["total"], 4, startup=30, checkpoint=30, communication=480)

    def test_a_long_first_exchange_is_only_estimated_to_be_start_up(self):
        for first, estimated in (({"late": 30}, 0), ({"transfer": 30}, 50)):
            site = Site()
            site.run("7", START, whole("n0")).train(1, **first).train(60).end("COMPLETED")
            total = self.of(site)["total"]
            self.assert_seconds(total, 4, startup=30)
            self.assertAlmostEqual(total["estimated_gpu_hours"] * HOUR / 4, estimated, delta=3)

    def test_the_scrape_that_holds_the_last_step_is_no_further_work(self):
        site = Site(exporters=True)
        site.run("7", START, whole("n0")).train(61).rest(200).end("PREEMPTED")
        self.assert_seconds(self.of(site)["total"], 4, idle=200)

    def test_a_short_hang_goes_on_into_the_next_hour(self):
        site = Site(exporters=True)
        site.run("7", START, whole("n0")).train(174).hang(240).rest(120).end("FAILED")
        self.assert_seconds(self.of(site)["total"], 4, hung=360)

    def test_a_slowdown_and_a_hang_are_remembered_for_hours(self):
        site = Site(exporters=True)
        run = site.run("7", START, whole("n0")).train(60).train(700, transfer=10)
        run.hang(5 * HOUR).end("TIMEOUT")
        self.assert_seconds(self.of(site)["total"], 4, 30, communication=7000, hung=5 * HOUR)

    def test_time_that_nothing_shows_is_not_useful(self):
        site = Site()
        site.run("7", START, whole("n0")).train(50).train(50, seen=False).train(50).end("COMPLETED")
        site.run("8", START, whole("n1"), evidence="none").train(50).end("COMPLETED")
        rows = {row["key"]: row for row in self.of(site)["rows"]}
        self.assert_seconds(rows["7"], 4, unobserved=1001)
        self.assertEqual(rows["8"]["lost"]["unobserved"], rows["8"]["reserved_gpu_hours"])

    def test_steps_that_are_numbered_by_epoch_are_not_redone(self):
        site = Site()
        run = site.run("7", START, whole("n0")).train(50).rest(100)
        run.resume(0).train(50).rest(40).resume(30).train(50).end("COMPLETED")
        self.assert_seconds(self.of(site)["total"], 4, between_steps=100, startup=40, redone=400)

    def test_the_time_before_the_data_is_not_taken_for_start_up(self):
        site = Site(exporters=True)
        run = site.run("7", START, whole("n0")).resume(9000).train(60, seen=False)
        site.blackouts.append((START, run.time))
        run.train(60).end("COMPLETED")
        self.assert_seconds(self.of(site, "7", "--window", "1d")["total"], 4, 65, unobserved=1200)
        found = self.of(site, "7")
        self.assertGreater(found["total"]["yield"], 0.99)
        self.assertIn("records go back", found["notes"][0])

    def test_gpus_that_never_work_are_idle(self):
        site = Site(exporters=True)
        site.run("7", START, whole("n0")).rest(2 * HOUR).end("COMPLETED")
        self.assert_seconds(self.of(site)["total"], 4, idle=2 * HOUR)

    def test_a_declared_target_shows_a_job_that_was_always_slow(self):
        site = Site()
        site.run("7", START, whole("n0")).train(100, transfer=5).end("COMPLETED")
        site.run("8", START, whole("n1")).train(50).train(50, transfer=5).end("COMPLETED")

        def yields(*words):
            return {row["key"]: round(row["yield"], 2) for row in self.of(site, *words)["rows"]}

        self.assertEqual(yields(), {"7": 1, "8": 0.89})
        self.assertEqual(yields("--target", "7:step_s=20"), {"7": 0.8, "8": 0.89})
        self.assertEqual(yields("--target", "run-*:tokens_per_s=400"), {"7": 0.4, "8": 0.44})
        self.assertEqual(yields("--target", "mfu=0.5", "--peak-tflops", "800")["7"], 0.8)
        self.assertEqual(yields("--target", "step_s=1", "--target", "8:step_s=26")["8"], 1)
        self.assertIn("lacks", self.of(site, "--target", "mfu=0.5")["notes"][0])


class ExportersAlone(YieldCase):
    def start(self, *counters):
        self.site = Site(exporters=True, counters=counters)
        return self.site.run("7", START, whole("n0", "n1"), evidence="none")

    def again(self, run):
        return self.site.run("7", run.time + 120, whole("n0", "n1"), evidence="none").rest(90)

    def seconds(self, *kinds):
        lost = self.of(self.site)["total"]["lost"]
        return sum(lost[kind] for kind in kinds) * HOUR / 8

    def test_writes_tell_the_last_save_from_a_later_pause(self):
        run = self.start("writes").train(60, save_every=40).rest(50).train(15).end("PREEMPTED")
        self.again(run).train(30).end("COMPLETED")
        self.assertAlmostEqual(self.seconds("redone"), 700, delta=40)
        self.assertAlmostEqual(self.seconds("checkpoint"), 30, delta=5)
        self.assertIn("last save of job 7 is inferred", self.of(self.site)["notes"][0])

    def test_one_stray_burst_of_writes_hides_no_later_rhythm_of_saves(self):
        run = self.start("writes").train(20).rest(30, writes=1000)
        for _ in range(5):
            run.train(20).rest(30)
        self.again(run.train(10).end("PREEMPTED")).train(30).end("COMPLETED")
        self.assertAlmostEqual(self.seconds("redone"), 200, delta=40)

    def test_a_scrape_that_reaches_past_the_end_hides_no_rhythm_of_saves(self):
        for late in (5, 20, 35, 50):
            run = self.start().rest(late).train(90, save_every=20).rest(30).train(8)
            self.again(run.end("PREEMPTED")).train(30).end("COMPLETED")
            self.assertAlmostEqual(self.seconds("redone"), 360, delta=30)

    def test_saves_in_most_scrapes_are_not_noise(self):
        self.start("writes").train(120, save_every=5).end("COMPLETED")
        self.assertAlmostEqual(self.seconds("checkpoint", "between_steps"), 24 * 30, delta=45)

    def test_a_fault_that_comes_and_goes_quickly_is_not_noise(self):
        run = self.start().train(33)
        for spell in range(16):
            run.train(6, data=4 + spell % 3).train(5)
        run.end("COMPLETED")
        lost = self.seconds("between_steps", "slow_steps", "slow_compute")
        self.assertAlmostEqual(lost, 16 * 6 * 5, delta=50)

    def test_gpus_that_are_busier_for_being_throttled_hide_no_loss(self):
        throttled = {"late": 5, "busier": [7] * 5 + [0] * 3}
        run = self.start().train(60).train(60, **throttled).end("NODE_FAIL")
        self.again(run).train(60, **throttled).end("COMPLETED")
        self.assertAlmostEqual(self.seconds("slow_steps", "straggler_wait"), 600, delta=30)

    def test_traffic_shows_the_pace_where_more_work_keeps_the_gpus_busy(self):
        run = self.start("traffic").train(60).train(500, late=5, busier=[3.5] * 8)
        run.end("COMPLETED")
        lost = self.seconds("slow_steps", "slow_compute", "straggler_wait")
        self.assertAlmostEqual(lost, 2500, delta=60)
        found = answer("diagnose", "7", "--from", self.folder, "--timezone", "UTC")
        self.assertAlmostEqual(found["lost_gpu_hours"] * HOUR / 8, 2500, delta=60)

    def test_a_gpu_that_is_slow_for_most_of_an_attempt_costs_that_time_once(self):
        folder, job, truth = self.simulated("--seed 4002 --evidence exporters --requeue")
        expected = truth["useful_gpu_hours"] / truth["reserved_gpu_hours"]
        self.assertAlmostEqual(statement(folder, job)["total"]["yield"], expected, delta=0.03)

    def test_less_traffic_alone_is_a_larger_batch_and_no_loss(self):
        self.start("traffic").train(60).train(60, late=5, busier=[5] * 8).end("COMPLETED")
        self.assertGreater(self.of(self.site)["total"]["yield"], 0.99)

    def test_a_larger_batch_with_a_small_loss_costs_that_loss_alone(self):
        self.start("traffic").train(120).train(300, late=20, busier=[18.4] * 8).end("COMPLETED")
        self.assertAlmostEqual(self.of(self.site)["total"]["yield"], 0.968, delta=0.01)

    def test_a_larger_batch_after_a_loss_does_not_go_on_as_that_loss(self):
        for slow in (60, 500):
            run = self.start("traffic").train(60).train(slow, late=5, busier=[3.5] * 8)
            run.train(450, late=20, busier=[20] * 8).end("COMPLETED")
            lost = self.seconds("slow_steps", "slow_compute", "straggler_wait")
            self.assertTrue(1.4 * slow < lost < 5.2 * slow, (slow, lost))

    def test_steps_that_beat_against_the_scrapes_lose_a_few_points_at_most(self):
        for without_tensors in (2, 5, 8, 14, 17, 23, 27, 33):
            run = self.start()
            for _ in range(100):
                run.train(1).hang(without_tensors)
            run.end("COMPLETED")
            self.assertGreater(self.of(self.site)["total"]["yield"], 0.95)


class Edges(YieldCase):
    def without_scheduler(self, site):
        return statement(site.write(self.folder) / "steps.jsonl")

    def test_heartbeats_show_a_hang_for_as_long_as_they_go_on(self):
        site = Site()
        stop = site.run("7", START, whole("n0")).train(60).time
        site.run("8", START, whole("n1")).train(200)
        for rank in range(4):
            beat = {"yieldgraph": "heartbeat", "job": "7", "host": "n0", "rank": rank, "step": 60}
            beat |= {
                "world_size": 4,
                "since": stop,
                "phase": "communication" if rank else "compute",
            }
            site.records += [beat | {"time": stop + later} for later in range(10, 901, 10)]
        rows = {row["key"]: row for row in self.without_scheduler(site)["rows"]}
        self.assert_seconds(rows["7"], 4, hung=900)

    def test_a_restart_that_loads_no_checkpoint_redoes_everything(self):
        site = Site()
        first = site.run("7", START, whole("n0")).train(150, save_every=100).end("NODE_FAIL")
        site.run("7", first.time + 60, whole("n0")).train(160).end("COMPLETED")
        redone = first.time - START - 30
        self.assert_seconds(self.of(site)["total"], 4, checkpoint=30, redone=redone)

    def test_the_steps_before_the_first_record_are_not_start_up(self):
        for wait in (0, 120):
            site = Site()
            site.run("7", START, whole("n0")).rest(wait).train(1000).end("COMPLETED")
            site.records = [record for record in site.records if record["step"] % 100 == 0]
            self.assert_seconds(self.of(site)["total"], 4, 10, startup=wait)

    def test_the_gpus_that_jobs_show_of_a_host_are_a_lower_bound(self):
        for evidence, exporters in (("none", False), ("steps", False), ("steps", True)):
            site = Site(exporters=exporters)
            site.run("7", START, whole("n0")[:2], evidence=evidence).train(30).end("COMPLETED")
            found = self.of(site)
            self.assertEqual("lower bound" in "".join(found["notes"]), not exporters)
            counts = [self.of(site, "--host-gpus", n)["fleet"]["gpus"] for n in ("1", "8")]
            self.assertEqual([found["fleet"]["gpus"], *counts], [4] * 3 if exporters else [2, 2, 8])

    def test_two_users_jobs_of_one_number_are_two_rows(self):
        site = Site()
        site.run("7", START, whole("n0")).train(50).end("FAILED")
        other = site.run("7", START + 25 * HOUR, whole("n1"), user="bo")
        other.train(50, transfer=20).end("COMPLETED")
        sacct = site.write(self.folder) / "sacct.txt"
        header, *rows = sacct.read_text().splitlines()
        lines = [f"{header}|Submit", *(f"{row}|{row.split('|')[5]}" for row in rows)]
        sacct.write_text("\n".join(lines) + "\n")
        found = statement(self.folder)
        targets = {row["job"]["user"]: round(row["job"]["target_step_s"]) for row in found["rows"]}
        self.assertEqual(targets, {"ana": 20, "bo": 40})
        self.assertEqual([row["key"] for row in found["rows"]], ["7", "7"])

    def test_a_restart_in_the_records_is_an_attempt_and_no_checkpoint_interval(self):
        for last_step in (100, 150):
            site = Site()
            run = site.run("7", START, whole("n0")).train(last_step, save_every=100)
            before = len(site.records)
            run.rest(900).resume(100).train(100, save_every=100)
            for place, record in enumerate(site.records):
                record["attempt"] = int(place >= before)
            found = self.without_scheduler(site)
            self.assertEqual(found["rows"][0]["job"]["attempts"], 2)
            steps = self.folder / "steps.jsonl"
            counted = answer("query", "SELECT attempts FROM jobs", "--from", steps)
            self.assertEqual(counted["rows"], [{"attempts": 2}])
            (advice,) = found["checkpoints"]
            self.assertIsNone(advice["interval_s"])
            self.assertFalse(advice["gain_gpu_hours"])

    def test_a_job_that_has_ended_is_losing_nothing(self):
        for state in ("TIMEOUT", "COMPLETED"):
            site = Site()
            run = site.run("7", START, whole("n0")).train(60).train(60, transfer=20)
            run.hang(2 * HOUR if state == "TIMEOUT" else 0).end(state)
            jobs = [
                self.of(site, *words)["rows"][0]["job"]
                for words in ([], ["--at", str(run.time - 100)])
            ]
            self.assertIsNone(jobs[0]["losing_gpu_hours_per_day"])
            self.assertGreater(jobs[1]["losing_gpu_hours_per_day"], 40)

    def test_a_fault_from_the_start_that_nothing_prices_is_said(self):
        fault = "--fault slow-cable --shape from-start --evidence steps --minutes 10"
        folder, job, truth = self.simulated(fault)
        found = statement(folder, job)
        self.assertIn("from the start", "".join(found["notes"]))
        self.assertGreater(
            found["total"]["estimated_gpu_hours"], found["total"]["useful_gpu_hours"]
        )
        self.assertEqual(found["components"][0]["kinds"], ["slow-link"])
        found = statement(folder, job, "--target", f"step_s={truth['sound_step_s']}")
        self.assertNotIn("from the start", "".join(found["notes"]))
        self.assertEqual(found["fixes"][0]["kind"], "slow-link")
        lost = found["total"]["lost"]["communication"]
        self.assertAlmostEqual(lost / truth["lost"]["communication"], 1, delta=0.05)

    def of_steps(self, steps):
        """Each step is its tokens, its ranks' compute and its transfer."""
        site, time = Site(), START
        for number, (tokens, compute, transfer) in enumerate(steps, 1):
            length = max(compute) + transfer
            time += length
            for rank, own in enumerate(compute):
                record = {"job": "7", "rank": rank, "world_size": len(compute), "step": number}
                record |= {"time": time, "step_s": length, "compute_s": own, "tokens": tokens}
                site.records.append(record | {"comm_s": length - own})
        return self.without_scheduler(site)["total"]

    def test_the_wait_for_a_slow_save_is_a_checkpoint_where_a_loss_follows_it(self):
        site = Site()
        run = site.run("7", START, whole("n0")).train(60).train(1, transfer=60)
        site.records[-1] |= {"checkpoint_s": 60, "comm_s": site.records[-1]["comm_s"] - 60}
        run.train(60, late=8).end("COMPLETED")
        self.assert_seconds(self.of(site)["total"], 4, checkpoint=60, straggler_wait=480)

    def test_lateness_that_wanders_is_split_alike_with_no_sound_step_in_view(self):
        site = Site()
        first = site.run("7", START, whole("n0")).train(50, save_every=50).end("NODE_FAIL")
        before = len(site.records)
        site.run("7", first.time + 60, whole("n0")).resume(50).train(100, late=6).end("COMPLETED")
        noise = random.Random(1)
        for start in range(before, len(site.records), 4):
            for record, more in zip(
                site.records[start:], noise.sample([1, 2, 4, 6], 4), strict=False
            ):
                record |= {"compute_s": 16 + more, "comm_s": record["step_s"] - 16 - more}
        total = self.of(site)["total"]
        self.assert_seconds(total, 4, 20, checkpoint=30, slow_compute=110, straggler_wait=490)

    def test_slow_hardware_under_most_ranks_is_no_heavy_stage(self):
        fault = "--fault rack-cooling --shape from-start --evidence steps --seed 4108"
        folder, job, truth = self.simulated(fault)
        lost = statement(folder, job)["total"]["lost"]["straggler_wait"]
        self.assertAlmostEqual(lost / truth["lost"]["straggler_wait"], 1, delta=0.05)

    def test_a_stall_is_measured_against_steps_of_its_own_batch_size(self):
        noise = random.Random(1)
        sizes = [(1, 2)] * 20 + [(1, 7)] + [(1, 2)] * 20 + [(2, 3)] * 80
        steps = [(size, [8 * size * noise.gauss(1, 0.025)] * 4, comm) for size, comm in sizes]
        self.assert_seconds(self.of_steps(steps), 4, 0.1, communication=5)

    def test_luck_in_the_first_steps_of_a_larger_batch_is_no_loss_in_the_rest(self):
        noise = random.Random(1)
        sizes = [(1, 4)] * 190 + [(1, 4.04)] * 25 + [(2, 7.9)] * 25 + [(2, 8)] * 190
        steps = [(tokens, [usual * noise.gauss(1, 0.03)] * 4, 0.2) for tokens, usual in sizes]
        self.assert_seconds(self.of_steps(steps), 4)

    def test_ranks_that_differ_more_at_the_same_pace_take_no_share_of_a_loss(self):
        site = Site()
        first = site.run("7", START, whole("n0")).train(50, save_every=50).end("NODE_FAIL")
        before = len(site.records)
        site.run("7", first.time + 60, whole("n0")).resume(50).train(100, transfer=2).end(
            "COMPLETED"
        )
        for record in site.records[before:]:
            if record["rank"] == 0:
                record["compute_s"] -= 0.5
                record["comm_s"] += 0.5
        self.assert_seconds(self.of(site)["total"], 4, checkpoint=30, communication=200)

    def test_a_wait_that_the_job_always_had_is_not_part_of_its_target(self):
        site = Site()
        site.run("7", START, whole("n0")).train(100, data=10).end("COMPLETED")
        text = yieldgraph("yield", "7", "--from", site.write(self.folder)).stdout
        self.assertRegex(text, r"Target +20(\.\d)? s a step, its best pace less any wait")


class Components(YieldCase):
    def test_a_gpu_that_is_moved_keeps_its_record(self):
        site = Site(exporters=True)
        site.run("6", START, whole("n2", "n3"), evidence="none").rest(600).end("COMPLETED")
        for number, host in enumerate(["n0", "n0", "n1"]):
            run = site.run(str(7 + number), START + number * HOUR, whole(host))
            run.train(50).train(50, late=8).end("COMPLETED")
        site.write(self.folder)
        # The first GPU of n0 goes to n1 after two hours.
        lines = []
        for line in (self.folder / "metrics.prom").read_text().splitlines(keepends=True):
            late = int(line.split()[-1]) >= 1000 * (START + 2 * HOUR - 300)
            swap = {"GPU-a00": "GPU-a10", "GPU-a10": "GPU-a00"} if late else {}
            lines.append('"'.join(swap.get(part, part) for part in line.split('"')))
        (self.folder / "metrics.prom").write_text("".join(lines))
        (record,) = statement(self.folder)["components"]
        self.assertEqual((record["entity"], record["serial"]), ("gpu/n1/0", "GPU-a00"))
        self.assertEqual((record["failures"], record["jobs"]), (3, ["7", "8", "9"]))
        self.assertAlmostEqual(record["chance"], 16 / 16**3, 6)
        self.assertTrue(record["repeat_offender"])

    def test_outages_are_read_as_events_or_as_rows_however_they_were_saved(self):
        rows = "host,event,time,reason\nn0,down,{0},fan\nn1,drain,{0},\nn0,down,{1},xid\n"
        rows += "n0,up,{2},fan\nn0,up,{3},xid\nn1,resume,{1},\nn1,broken,{1},\nn1,down,soon,\n"
        text = rows.format(*(START + hours * HOUR for hours in range(4)))
        forms = {
            "plain.csv": text.encode(),
            "sheet.csv": text.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
            "events.json": json.dumps(list(csv.DictReader(io.StringIO(text)))).encode("utf-16"),
        }
        for name, content in forms.items():
            (self.folder / name).write_bytes(content)
            done = yieldgraph("yield", "--from", self.folder / name, "--host-gpus", "8", "--json")
            expected = {"installed": 48, "reserved": 0, "unallocated": 16, "drained": 8, "down": 24}
            self.assertEqual(json.loads(done.stdout)["fleet"]["gpu_hours"], expected, name)
            self.assertRegex(done.stderr, r"(line 8|event 7): 'broken' is not")
            self.assertRegex(done.stderr, r"(line 9|event 8): 'soon' is not a time")


class Reports(YieldCase):
    def test_money_and_the_rows_as_csv_in_which_names_stay_text(self):
        site = Site()
        site.run("7", START, whole("n0"), user='=cmd,"x"').rest(60).train(27).end("COMPLETED")
        words = ["--from", site.write(self.folder), "--timezone", "UTC", "--by", "user"]
        (row,) = csv.DictReader(
            io.StringIO(yieldgraph("yield", *words, "--price=3", "--csv").stdout)
        )
        self.assertEqual(row["key"], '\'=cmd,"x"')
        self.assertAlmostEqual(float(row["lost_cost"]), 3 * 4 * 60 / HOUR, 2)
        self.assertRegex(yieldgraph("yield", *words, "--price=3").stdout, r"\(cost 2\S*\) reserved")

    def test_a_wrong_call_says_what_is_wrong(self):
        folder = requeued().write(self.folder)
        for words, message in {
            "--by rack": "job, user, account, host, cause",
            "--price free": "--price: 'free' is not a number",
            "--job-gpus 1.5": "whole number",
            "--target 7.2": "is not a target",
            "--target mfu=40": "mfu=0.4",
            "--csv --json": "excludes",
            "9": "job 9 reserved no GPUs",
        }.items():
            done = yieldgraph("yield", *words.split(), "--from", folder)
            self.assertEqual((done.returncode, done.stdout), (2, ""), words)
            self.assertIn(message, done.stderr)


@unittest.skipUnless((SHARED / "datasets").is_dir(), "there is no ../shared folder")
class PublicData(unittest.TestCase):
    def test_mlperf_training_shares(self):
        shares = {"256": [91.48, 91.49, 91.47], "512": [91.56, 89.27, 91.54]}
        for gpus, runs in shares.items():
            for run, share in enumerate(runs):
                total = statement(SHARED / f"datasets/mlperf-gpt3/h100x{gpus}-run{run}.log.gz")[
                    "total"
                ]
                self.assertAlmostEqual(100 * total["goodput"], share, delta=0.5)
                self.assertAlmostEqual(100 * total["yield"], share, delta=0.5)

    def test_infinitehbd_servers_down(self):
        trace = SHARED / "datasets/infinitehbd-faults/fault_trace.json.gz"
        fleet = statement(trace, "--host-gpus", "8")["fleet"]
        self.assertAlmostEqual(fleet["host_hours"]["down"] / 24, 3231.3222, 3)
        self.assertAlmostEqual(fleet["gpu_hours"]["down"], 620413.9, 0)
        events = json.loads(gzip.decompress(trace.read_bytes()))
        days = {10: "01-11", 50: "02-20", 100: "04-11", 200: "07-20", 300: "10-28"}
        for (day, date), count in zip(days.items(), [3, 11, 23, 8, 4], strict=True):
            faults = dict.fromkeys((event["node_id"] for event in events), 0)
            for event in events:
                if event["event_time"] <= day:
                    faults[event["node_id"]] += 1 if event["event_type"] == "fault_start" else -1
            down = statement(trace, "--at", f"1970-{date}T00:00:00Z")["fleet"]["out_of_service"]
            self.assertEqual([one["host"] for one in down], sorted(filter(faults.get, faults)))
            self.assertEqual(len(down), count)

    def test_bloom_slowdown(self):
        found = statement(SHARED / "datasets/bloom-slow-gpu/iterations.csv", "--job-gpus", "384")
        self.assertAlmostEqual(found["rows"][0]["job"]["losing_gpu_hours_per_day"], 495, delta=1)

    def test_what_if_traces(self):
        for name, lost in {"ar": 0.4932, "st": 0.1516}.items():
            total = statement(SHARED / f"incidents/public/whatif-{name}")["total"]
            self.assertAlmostEqual(1 - total["yield"], lost, delta=0.05)


if __name__ == "__main__":
    unittest.main()
