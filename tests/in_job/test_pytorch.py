"""The launcher on real PyTorch, with two ranks on loopback."""

import json
import subprocess
import sys
from pathlib import Path

from in_job import PATIENCE_SECONDS, FolderTest, eventually, main, torch_python


class Launched(FolderTest):
    def test_finds_the_phases_of_ddp_and_fsdp_and_dumps_on_a_stall(self) -> None:
        command = [
            torch_python(),
            str(Path(__file__).with_name("unaware_job.py")),
            str(self.folder),
        ]
        ranks = [
            subprocess.Popen(
                [sys.executable, "-m", "yieldgraph", *command],
                env=self.environment(
                    YIELDGRAPH_JOB=7, RANK=rank, GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS=1
                ),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for rank in range(2)
        ]
        for process in ranks:
            self.addCleanup(process.kill)
        eventually("step 12", lambda: sum(step["step"] == 12 for step in self.records()) == 2)
        (dump,) = eventually("a dump", lambda: list(self.output.glob("job-7/flight*rank_0.json")))
        weights = [process.communicate(timeout=PATIENCE_SECONDS)[0] for process in ranks[::-1]]
        self.assertEqual([process.returncode for process in ranks], [0, 0])
        self.assertEqual(weights[0], weights[1])

        steps = {(step["rank"], step["step"]): step for step in self.records()}
        self.assertEqual(sorted(steps), [(rank, step) for rank in (0, 1) for step in range(2, 13)])
        # The job sleeps 0.4 s there. Rank 0's wait is shorter by however late it is itself.
        for first in (0, 6):
            self.assertGreaterEqual(steps[1, first + 2]["compute_s"], 0.4)
            self.assertGreaterEqual(steps[1, first + 3]["data_s"], 0.4)
            self.assertGreater(sum(steps[0, first + step]["comm_s"] for step in (2, 3)), 0.2)
            self.assertEqual(steps[0, first + 5]["checkpoint_path"], f"{self.folder}/saved-0.pt")
            self.assertEqual(steps[0, first + 4]["checkpoint_s"], 0)
        self.assertEqual({step["tokens"] for step in steps.values()}, {16})
        self.assertEqual(self.records("group")[0]["ranks"], [0, 1])

        self.assertEqual(json.loads(dump.read_text())["job"], "7")
        stalled = [
            beat for beat in self.records("heartbeat") if "stack" in beat and beat["step"] == 12
        ]
        self.assertIn((0, "communication"), [(beat["rank"], beat["phase"]) for beat in stalled])
        reports = self.ask("inspect", self.output)["files"]
        self.assertEqual([warning for one in reports for warning in one["warnings"]], [])

    def test_counts_the_steps_of_an_optimiser_that_is_compiled_or_captured(self) -> None:
        job = Path(__file__).with_name("hidden_steps_job.py")
        subprocess.run(
            [torch_python(), str(job)],
            env=self.environment(),
            check=True,
            timeout=PATIENCE_SECONDS,
        )
        # One call starts the timer; then four compiled steps, and three replays.
        self.assertEqual([step["step"] for step in self.records()], list(range(2, 9)))


if __name__ == "__main__":
    main()
