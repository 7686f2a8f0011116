"""What every part of the benchmark shares."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


class BenchError(Exception):
    """A figure would not mean what it says."""


@dataclass(frozen=True)
class Options:
    """As `bench/cluster.py --help` describes them."""

    program: Path
    generator: Path
    folder: Path | None
    profile: Path | None
    peers: list[str]
    gpus: int
    minutes: int
    prometheus_minutes: int
    shards: int
    seed: int
    fault: str
    runs: int
    scrape_interval: float
    plain: bool
    sizes: list[int]
    scale_minutes: int
    live_seconds: int
    gpu_days: float

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        # /tmp is often in memory.
        with tempfile.TemporaryDirectory(
            prefix="yieldgraph-bench-", dir=self.folder or "/var/tmp"
        ) as name:
            yield Path(name).resolve()

    @contextmanager
    def profiling(self, pid: int, measure: str) -> Iterator[None]:
        if self.profile is None:
            yield
            return
        self.profile.mkdir(parents=True, exist_ok=True)
        file = self.profile / f"{measure}.data"
        command = ["perf", "record", "--quiet", "--freq=2000", f"--pid={pid}", f"--output={file}"]
        with subprocess.Popen(command) as perf:
            # It takes a moment to attach.
            time.sleep(1)
            try:
                yield
            finally:
                perf.send_signal(signal.SIGINT)


def note(text: str) -> None:
    """Progress and detail. Standard output has only the tables."""
    print(f"  {text}", file=sys.stderr, flush=True)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """As Markdown. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print(f"| {' | '.join(map(str.ljust, row, widths))} |")
    print(flush=True)
