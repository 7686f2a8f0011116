"""The Python package without PyTorch. Each test runs a small job in a process of its own."""

import json
import shutil
import socket
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from in_job import PATIENCE_SECONDS, FolderTest, Record, eventually, main

# A busy machine may need longer for the last records than a job would wait.
PRELUDE = """
import gc, os, sys, threading, time, yieldgraph
from yieldgraph import _output, _timer, _watchdog
_watchdog._SECONDS_TO_FINISH = 120
"""
# Time passes only when the job says so.
OWN_CLOCK = """
now = 0.0
time.perf_counter = lambda: now
def work(seconds):
    global now
    now += seconds
"""
PARTS = ("step", "step_s", "compute_s", "comm_s", "data_s", "checkpoint_s")


class TimerTest(FolderTest):
    def start(self, *code: str, **variables: object) -> "subprocess.Popen[str]":
        script = self.folder / "train.py"
        script.write_text(PRELUDE + "".join(map(textwrap.dedent, code)))
        job = subprocess.Popen(
            [sys.executable, str(script)],
            env=self.environment(**variables),
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(job.kill)
        return job

    def finish(self, job: "subprocess.Popen[str]", status: int = 0) -> str:
        complaints = job.communicate(timeout=PATIENCE_SECONDS)[1]
        self.assertEqual(job.returncode, status, complaints)
        return complaints

    def train(self, *code: str, **variables: object) -> list[Record]:
        self.assertEqual(self.finish(self.start(*code, **variables)), "")
        return self.records()

    def parts(self) -> list[list[float | None]]:
        return [[step.get(key) for key in PARTS] for step in self.records()]


class Steps(TimerTest):
    def test_the_innermost_phase_gets_the_time_and_the_parts_sum_to_the_step(self) -> None:
        code = """
            def batches():
                for batch in range(2):
                    work(1)
                    yield batch
            for batch in yieldgraph.steps(batches(), start=41, tokens=lambda b: 10 + b, flops=5):
                work(2)
                if batch == 1:
                    with yieldgraph.checkpoint("saved/42"):
                        work(8)
                        with yieldgraph.phase("communication"):
                            work(4)
            """
        first, second = self.train(OWN_CLOCK, code)
        self.assertEqual(self.parts(), [[41, 3, 2, 0, 1, 0], [42, 15, 2, 4, 1, 8]])
        self.assertEqual((second["tokens"], second["flops"]), (11, 5))
        self.assertEqual(second["checkpoint_path"], str(self.folder.resolve() / "saved/42"))
        self.assertNotIn("checkpoint_path", first)
        (report,) = self.ask("inspect", self.output)["files"]
        self.assertEqual((report["counts"]["steps"], report["warnings"]), (2, []))

    def test_batches_accumulate_and_the_time_between_loops_goes_to_the_next_step(self) -> None:
        code = """
            for epoch in range(2):
                for batch in yieldgraph.steps(range(3), batches_per_step=2, tokens=4):
                    work(1)
                with yieldgraph.checkpoint("s3://key:secret@bucket/run?signature=1"):
                    work(10)
            """
        steps = self.train(OWN_CLOCK, code, YIELDGRAPH_FLOPS_PER_TOKEN="6e9")
        self.assertEqual([step["step_s"] for step in steps], [2, 1, 12, 1])
        self.assertEqual([step["flops"] for step in steps], [48e9, 24e9] * 2)
        self.assertEqual(steps[2]["checkpoint_path"], "s3://bucket/run")

    def test_other_threads_and_forked_workers_count_for_nothing(self) -> None:
        code = """
            def prefetch():
                with yieldgraph.phase("data"):
                    work(1)
            with yieldgraph.step(7):
                thread = threading.Thread(target=prefetch)
                thread.start()
                thread.join()
            if os.fork() == 0:
                sys.exit()
            os.wait()
            """
        self.train(OWN_CLOCK, code, PYTHONWARNINGS="ignore")
        self.assertEqual(self.parts(), [[7, 1, 1, 0, 0, 0]])

    def test_records_garbage_collection(self) -> None:
        code = """
            class Slow:
                def __del__(self):
                    work(3)
            gc.disable()
            for batch in yieldgraph.steps(range(2)):
                if batch == 1:
                    cycle = Slow()
                    cycle.itself = cycle
                    del cycle
                    gc.collect()
            """
        self.assertEqual([step["gc_s"] for step in self.train(OWN_CLOCK, code)], [0, 3])

    def test_does_nothing_when_off(self) -> None:
        code = "assert list(yieldgraph.steps('ab')) == ['a', 'b'] and threading.active_count() == 1"
        self.train(code, YIELDGRAPH_DISABLE=1)
        self.assertFalse(self.output.exists())

    def test_finds_who_it_is(self) -> None:
        slurm = {"SLURM_JOB_ID": 48213, "SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2}
        slurm_and_torchrun = slurm | {"RANK": 9, "WORLD_SIZE": 16, "SLURM_RESTART_COUNT": 2}
        cases: list[tuple[Record, Record]] = [
            (slurm | {"SLURMD_NODENAME": "n1"}, {"job": "48213", "rank": 1, "host": "n1"}),
            (slurm_and_torchrun, {"rank": 9, "world_size": 16, "attempt": 2}),
            ({"TORCHELASTIC_RUN_ID": "../a", "TORCHELASTIC_RESTART_COUNT": 1}, {"job": "../a"}),
            ({"TORCHELASTIC_RUN_ID": "none", "RANK": "x"}, {"job": None, "rank": 0}),
        ]
        pod = {"KUBERNETES_SERVICE_HOST": "unused", "POD_NAMESPACE": "ml", "NODE_NAME": "n2"}
        for name in ("gpt-3-master-0", "gpt-3-worker-0-12-x7k2p", "gpt-3-5d8f7c9b6d-x7k2p"):
            cases.append((pod | {"POD_NAME": name}, {"job": "ml.gpt-3", "host": "n2"}))
        for number, (variables, expected) in enumerate(cases):
            self.output = self.folder / str(number)
            (step,) = self.train("list(yieldgraph.steps([1]))", **variables)
            self.assertEqual({key: step.get(key) for key in expected}, expected)


class OnAGpu(TimerTest):
    GPU = f"""
        sys.path.append({str(Path(__file__).parent)!r})
        import fake_cuda as cuda
        sys.modules["torch.cuda"] = cuda
        def train_step():
            with yieldgraph.step():
                cuda.queued_ms += 3000
                with yieldgraph.phase("communication"):
                    cuda.queued_ms += 1000
        """

    def test_reads_events_only_once_they_are_done_and_reuses_them(self) -> None:
        code = """
            for step in range(100):
                train_step()
                cuda.done_ms = cuda.queued_ms - 8000
            cuda.done_ms = cuda.queued_ms
            assert cuda.events_made < 20
            """
        self.train(self.GPU, code)
        self.assertEqual(self.parts(), [[step, 4, 3, 1, 0, 0] for step in range(1, 101)])

    def test_gives_only_the_length_of_a_step_that_captured_a_graph_or_changed_stream(self) -> None:
        code = """
            cuda.done_ms = 1e9
            for step in range(1, 6):
                with yieldgraph.step():
                    cuda.capturing = step == 2
                    with yieldgraph.phase("data"):
                        cuda.queued_ms += 1000
                    cuda.capturing = False
                    cuda.stream = "side" if step < 4 else "compute"
            """
        steps = self.train(self.GPU, 'cuda.stream = "side"\n', code)
        self.assertEqual([step.get("data_s") for step in steps], [1, None, 1, None, 1])
        self.assertEqual([step["step_s"] for step in steps], [1] * 5)

    def test_a_host_far_ahead_gives_the_gpus_times_and_no_step_that_never_ran(self) -> None:
        code = """
            time.time = lambda: 1e9 + cuda.done_ms / 1000
            for step in range(300):
                train_step()
            cuda.done_ms = cuda.queued_ms - 8000
            """
        steps = self.train(self.GPU, code)
        self.assertEqual(self.parts(), [[step, 4, 3, 1, 0, 0] for step in range(1, 299)])
        for step in steps:
            self.assertAlmostEqual(step["time"], 1e9 + 4 * step["step"], delta=0.2)

    def test_waiting_for_queued_steps_is_no_stall_until_they_should_have_run(self) -> None:
        code = """
            cuda.done_ms = 4000
            for step in range(28):
                train_step()
            for seconds in (90, 30):
                work(seconds)
                yieldgraph._session._watchdog.take_turn()
            """
        self.train(OWN_CLOCK, self.GPU, code, YIELDGRAPH_INTERVAL=10)
        working, stalled = self.records("heartbeat")[:2]
        self.assertEqual((working["since"], "stack" in working), (working["time"], False))
        self.assertAlmostEqual(stalled["time"] - stalled["since"], 20, places=2)
        self.assertIn("stack", stalled)

    def test_an_error_of_cuda_ends_only_the_timing_of_parts(self) -> None:
        code = "cuda.Event.record = lambda *_: 1 / 0\ntrain_step()\ntrain_step()"
        self.assertIn("the GPU is no longer timed", self.finish(self.start(self.GPU, code)))
        self.assertEqual([step["step"] for step in self.records()], [1, 2])

    def test_counts_the_gpu_among_all_those_of_the_host(self) -> None:
        for bus, kind in (("1b", "0x030200"), ("05", "0x068000"), ("9a", "0x030200")):
            device = self.folder / f"pci/0000:{bus}:00.0"
            device.mkdir(parents=True)
            (device / "vendor").write_text("0x10de\n")
            (device / "class").write_text(kind + "\n")
        code = "yieldgraph._identity.PCI_DEVICES = _output.Path('pci')\ntrain_step()"
        code += "\ncuda.done_ms = cuda.queued_ms"
        (step,) = self.train(self.GPU, code, CUDA_VISIBLE_DEVICES=0)
        self.assertEqual((step["gpu"], step["gpu_uuid"]), (1, "GPU-0a1b"))


class Watchdog(TimerTest):
    def test_a_stall_brings_the_phase_and_the_stack(self) -> None:
        code = """
            def read_shards():
                yield 1
                work(30)
                sys.stdin.read()
            list(yieldgraph.steps(read_shards()))
            """
        job = self.start(OWN_CLOCK, code)
        beat, *_ = eventually(
            "a stack", lambda: [b for b in self.records("heartbeat") if "stack" in b]
        )
        self.finish(job)
        self.assertEqual((beat["phase"], beat["step"]), ("data", 1))
        self.assertAlmostEqual(beat["time"] - beat["since"], 30, places=2)
        self.assertRegex(beat["stack"], r"\A\S*train.py:\d+ in <module>\n\S* in read_shards\Z")
        self.assertEqual(self.records("heartbeat")[-1]["phase"], "finished")

    def test_an_exception_is_the_last_word(self) -> None:
        self.finish(self.start("for batch in yieldgraph.steps([1, 0]): 1 / batch"), status=1)
        last = self.records("heartbeat")[-1]
        self.assertEqual((last["phase"], last["step"]), ("failed", 1))
        self.assertEqual(last["error"], "ZeroDivisionError: division by zero")

    def test_an_exit_status_is_the_last_word(self) -> None:
        train = """
            def main(status=0):
                list(yieldgraph.steps(range(2)))
                return status
            """
        for ending, status, error in (
            ("sys.exit(main(3))", 3, "SystemExit: 3"),
            ("main(); exit(4)", 4, "SystemExit: 4"),
            ("main(); sys.exit('loss is NaN')", 1, "SystemExit: loss is NaN"),
            ("with yieldgraph.step(): main(); sys.exit(5)", 5, "SystemExit: 5"),
            ("main(); sys.exit(0.0)", 1, "SystemExit: 0.0"),
            ("sys.exit(main())", 0, None),
            ("try: sys.exit(main(3))\nexcept SystemExit as error: assert error.code == 3", 0, None),
            ("try: sys.exit(main(3))\nfinally: sys.exit(0)", 0, None),
            ("main(); threading.Thread(target=sys.exit, args=[3]).start()", 0, None),
            ("import pickle; pickle.loads(pickle.dumps(sys.exit))(main())", 0, None),
        ):
            with self.subTest(ending):
                shutil.rmtree(self.output, ignore_errors=True)
                self.finish(self.start(train, ending), status)
                last = self.records("heartbeat")[-1]
                expected = ("failed" if error else "finished", error)
                self.assertEqual((last["phase"], last.get("error")), expected)
                self.assertEqual(self.diagnose()["verdict"] == "failed", error is not None)

    def test_an_unwritable_folder_costs_only_records_which_are_counted(self) -> None:
        self.output.write_text("a file in its way")
        code = """
            _watchdog.MOST_UNSENT_LINES = 100
            list(yieldgraph.steps(range(30_000)))
            sys.stdin.read()
            """
        job = self.start(code)
        assert job.stderr is not None
        self.assertTrue(any("Not a directory" in line for line in job.stderr))
        self.output.unlink()
        self.finish(job)
        kept, dropped = len(self.records()), self.records("heartbeat")[-1]["dropped"]
        self.assertTrue(kept > 0 and dropped > 0 and kept + dropped >= 30_000, (kept, dropped))
        self.assertRegex(self.ask("inspect", self.output)["files"][0]["warnings"][0], "dropped")

    def test_keeps_two_files_at_most(self) -> None:
        code = """
            _output.MOST_FILE_BYTES = 1
            _watchdog._LINES_IN_A_WRITE = 10
            list(yieldgraph.steps(range(100)))
            """
        self.train(code)
        self.assertEqual(len(list(self.output.iterdir())), 1)


class Sending(TimerTest):
    def serve(self, *statuses: int) -> tuple[str, list[tuple[str, str, list[Record]]]]:
        """A server that gives those answers and then accepts, and what it has accepted."""
        accepted = []
        answers = list(statuses)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = answers.pop(0) if answers else 200
                if status == 200:
                    records = [json.loads(line) for line in body.splitlines()]
                    accepted.append((self.path, self.headers["Authorization"], records))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_arguments: object) -> None:
                pass

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}", accepted

    def test_sends_again_what_the_server_put_off(self) -> None:
        url, accepted = self.serve(503, 401, 307)
        code = "list(yieldgraph.steps(range(3)))\nsys.stdin.read()"
        job = self.start(code, YIELDGRAPH_SERVER=url + "/yg/", YIELDGRAPH_TOKEN="secret\n")
        eventually("records", lambda: accepted)
        self.assertEqual(self.finish(job).count("the server answered"), 1)
        self.assertRegex(accepted[0][0], r"^/yg/api/v1/import\?name=steps-.*\.jsonl$")
        self.assertEqual(accepted[0][1], "Bearer secret")
        steps = [one["step"] for _, _, records in accepted for one in records if "step_s" in one]
        self.assertEqual(steps, [1, 2, 3])
        self.assertFalse(self.output.exists())

    def test_drops_what_the_server_refused(self) -> None:
        url, accepted = self.serve(422)
        job = self.start(
            "list(yieldgraph.steps(range(3)))\nsys.stdin.read()", YIELDGRAPH_SERVER=url
        )
        self.assertGreater(eventually("records", lambda: accepted)[0][2][-1]["dropped"], 0)
        self.assertIn("records were refused", self.finish(job))

    def test_a_server_that_never_answers_holds_up_neither_the_steps_nor_the_exit(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as mute:
            code = """
                _output._TIMEOUT_SECONDS, _watchdog._SECONDS_TO_FINISH = 9999, 0.1
                for batch in yieldgraph.steps(range(1000)):
                    if batch == 1:
                        sys.stdin.read()
                """
            job = self.start(code, YIELDGRAPH_SERVER=f"127.0.0.1:{mute.getsockname()[1]}")
            mute.settimeout(PATIENCE_SECONDS)
            with mute.accept()[0]:
                self.finish(job)

    def test_a_wrong_address_is_told_and_the_job_goes_on(self) -> None:
        job = self.start("assert list(yieldgraph.steps([1])) == [1]", YIELDGRAPH_SERVER="ftp://")
        self.assertIn("YIELDGRAPH_SERVER is not an http or https URL", self.finish(job))


class Launcher(FolderTest):
    def launch(self, *command: str, **variables: object) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            [sys.executable, "-m", "yieldgraph", *command],
            env=self.environment(**variables),
            check=False,
            capture_output=True,
            text=True,
        )

    def test_keeps_the_exit_status_and_the_sites_own_customisation(self) -> None:
        (self.folder / "sitecustomize.py").write_text("print('site', flush=True)")
        path = f"{self.folder}:{self.environment()['PYTHONPATH']}"
        done = self.launch(sys.executable, "-c", "raise SystemExit(3)", PYTHONPATH=path)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (3, "site\nsite\n", ""))
        self.assertFalse(self.output.exists())

    def test_says_what_it_cannot_run(self) -> None:
        self.assertEqual(self.launch().returncode, 2)
        self.assertIn("cannot run ./nothing", self.launch("./nothing").stderr)


if __name__ == "__main__":
    main()
