"""How the server's costs grow with the cluster, whose every GPU is in one job."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from .alarms import is_alarm
from .load import Cluster, simulated
from .options import BenchError, Options, note, print_table
from .servers import Yieldgraph


class Trial:
    """One size. Its steps run in the order in which they stand."""

    def __init__(self, options: Options, cluster: Cluster, server: Yieldgraph) -> None:
        self.options = options
        self.cluster = cluster
        self.server = server
        self.sent = cluster.start
        self.samples = 0
        self.right = True
        # The last seconds are live: first to measure the load, and then to ask.
        self.asking_from = cluster.end - min(options.live_seconds, 2 * (options.runs + 1))
        self.live_from = self.asking_from - options.live_seconds
        self.figures: dict[str, str] = {}

    def record(self, measure: str, figure: str) -> None:
        self.figures[measure] = figure
        note(f"{self.cluster.gpus:,} GPUs: {measure}: {figure}")

    def profiling(self, measure: str) -> AbstractContextManager[None]:
        return self.options.profiling(self.server.process.pid, f"{measure}-{self.cluster.gpus}")

    def feed(self, end: int, live: bool = False) -> tuple[float, float]:
        """Returns the server's CPU time, and how far it fell behind."""
        before = self.server.cpu_seconds()
        fed = self.cluster.feed(self.server.url, self.sent, end, steps=True, live=live)
        self.sent = end
        self.samples += fed.samples + fed.steps
        return self.server.cpu_seconds() - before, fed.lag_seconds

    def diagnose(self) -> tuple[float, dict[str, Any]]:
        start = time.monotonic()
        answer = self.server.diagnose(self.cluster.job, window="30m")
        return time.monotonic() - start, answer

    def judge(self, measure: str, right: bool, answer: dict[str, Any]) -> None:
        self.record(measure, "yes" if right else "NO")
        if not right:
            note(f"{answer['summary']} {[cause['entity'] for cause in answer['causes'][:3]]}")
        self.right &= right

    def replay_the_past(self) -> None:
        cluster = self.cluster
        self.record("series", f"{cluster.series:,}")
        self.server.learn_of(cluster)
        spent, _ = self.feed(int(min(cluster.onset, self.live_from)))
        _, answer = self.diagnose()
        self.judge("no alarm before the fault", not is_alarm(answer), answer)
        spent += self.feed(self.live_from)[0]
        self.record("cores, for data replayed", f"{spent / (self.sent - cluster.start):.3f}")
        self.server.settle(self.samples, self.sent)

    def go_live(self) -> None:
        seconds = self.options.live_seconds
        with self.profiling("live"):
            spent, lag = self.feed(self.asking_from, live=True)
        self.record("cores, live", f"{spent / seconds:.3f}")
        self.record("longest lag of a write, s", f"{lag:.2f}")

    def diagnose_while_live(self) -> None:
        asked: list[tuple[float, dict[str, Any]]] = []
        pause = (self.cluster.end - self.asking_from) / (self.options.runs + 1) / 2
        with self.profiling("asking"), ThreadPoolExecutor(1) as pool:
            feeding = pool.submit(self.feed, self.cluster.end, live=True)
            for _ in range(self.options.runs):
                time.sleep(pause)
                if not asked or not feeding.done():
                    asked.append(self.diagnose())
            feeding.result()
        waits = [seconds for seconds, _ in asked]
        self.record("diagnosis meanwhile, wall s", f"{statistics.median(waits):.2f}")
        wrong = [answer for _, answer in asked if not self.cluster.is_explained_by(answer)]
        self.judge("the right cause comes first", not wrong, wrong[0] if wrong else {})
        self.record("memory, MB", f"{self.server.memory_bytes() / 1e6:,.0f}")
        self.record("at its peak, MB", f"{self.server.memory_bytes('VmHWM') / 1e6:,.0f}")

    def restart(self) -> None:
        self.server.stop(kill=True)
        self.record("disk with the journal, MB", f"{self.server.disk_bytes() / 1e6:,.0f}")
        start = time.monotonic()
        self.server.start()
        self.record("from a kill to taking writes, wall s", f"{time.monotonic() - start:.2f}")
        _, answer = self.diagnose()
        self.record("to a diagnosis, wall s", f"{time.monotonic() - start:.2f}")
        self.judge("which is right", self.cluster.is_explained_by(answer), answer)


def try_size(options: Options, gpus: int) -> Trial:
    with (
        simulated(options, gpus, options.scale_minutes) as cluster,
        options.scratch() as folder,
        Yieldgraph(options.program, folder) as server,
    ):
        trial = Trial(options, cluster, server)
        try:
            trial.replay_the_past()
            trial.go_live()
            trial.diagnose_while_live()
            trial.restart()
        except (BenchError, OSError) as error:
            note(f"{gpus:,} GPUs: failed: {error}")
            trial.right = False
    return trial


def report(options: Options) -> None:
    trials = [try_size(options, gpus) for gpus in options.sizes]
    print(f"One job on a whole simulated cluster, {options.scale_minutes} minutes\n")
    heading = ["GPUs", *(f"{gpus:,}" for gpus in options.sizes)]
    measures = max((trial.figures for trial in trials), key=len)
    rows = [[name, *(trial.figures.get(name, "failed") for trial in trials)] for name in measures]
    print_table([heading, *rows])
    if failed := [f"{trial.cluster.gpus:,}" for trial in trials if not trial.right]:
        raise BenchError(f"a wrong answer, or none, at {' and '.join(failed)} GPUs")
