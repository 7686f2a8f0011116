"""A server on loopback, and what it costs the machine."""

import os
import re
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Self, TypeVar

from .options import BenchError

PATIENCE_SECONDS = 600
# libcurl and Go heed no_proxy too.
os.environ.update(no_proxy="*", TZ="UTC")

Result = TypeVar("Result")


class Daemon:
    name = ""
    # The counter, in its own /metrics, of the samples that it has stored.
    stored_metric = ""

    def __init__(self, folder: Path, targets: Path | None = None, interval: float = 0) -> None:
        """It scrapes the `targets` of a discovery file every `interval` seconds."""
        self.folder = folder / self.name
        self.folder.mkdir()
        self.data = self.folder / "data"
        self.targets = targets
        self.interval = interval
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"http://{self.address}"

    def command(self) -> list[str]:
        raise NotImplementedError

    def settle(self, samples: int, end: float) -> None:
        """Waits until it has done the work that so many samples, up to `end`, have made."""
        self.wait_for(f"{samples:,} samples", lambda: self.stored() >= samples)

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, cwd=self.folder)
        self.wait_for("its start", self._is_ready, pause=0.02)

    def stop(self, kill: bool = False) -> None:
        self.process.kill() if kill else self.process.terminate()
        self.process.wait()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BenchError:
            self.stop(kill=True)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(kill=True)

    def _is_ready(self) -> bool:
        try:
            self.fetch("/-/ready")
        except (BenchError, OSError):
            return False
        return True

    def wait_for(self, what: str, done: Callable[[], bool], pause: float = 0.25) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            if self.process.poll() is not None or time.monotonic() > deadline:
                log = (self.folder / "log").read_text()[-2000:]
                raise BenchError(f"{self.name}: waited in vain for {what}. Its log ends:\n{log}")
            time.sleep(pause)

    def fetch(self, path: str, body: bytes | None = None, **query: object) -> bytes:
        url = f"{self.url}{path}?{urllib.parse.urlencode(query)}"
        try:
            with urllib.request.urlopen(url, body, PATIENCE_SECONDS) as answer:
                return bytes(answer.read())
        except urllib.error.HTTPError as error:
            raise BenchError(f"{self.name}: {path}: {error.code} {error.read()[:500]!r}") from None

    def stored(self) -> int:
        pattern = rf"^{self.stored_metric}(?:{{.*}})? (\S+)$"
        return int(sum(map(float, re.findall(pattern, self.fetch("/metrics").decode(), re.M))))

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, by the clock of clock_getcpuclockid(3)."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def memory_bytes(self, key: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition(f"{key}:")[2].split()[0])

    def disk_bytes(self, part: str = "") -> int:
        # du, since files may go while they are counted.
        counted = subprocess.run(["du", "-sb", self.data / part], capture_output=True, check=False)
        return int(counted.stdout.split()[0])

    def wait_until_idle(self, seconds: float, patience: float = PATIENCE_SECONDS) -> None:
        """Until it has used under 2% of a core for `seconds`, or `patience` has run out."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(seconds)
            if self.cpu_seconds() - before < 0.02 * seconds:
                return

    def cpu_of(
        self, question: Callable[[], Result], within: AbstractContextManager[None] | None = None
    ) -> tuple[float, Result]:
        """All of the process's time counts, so the question waits for a lull."""
        self.wait_until_idle(0.1, patience=20)
        with within or nullcontext():
            before = self.cpu_seconds()
            answer = question()
            return self.cpu_seconds() - before, answer
