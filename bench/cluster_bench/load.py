"""A simulated cluster, held by the load generator of bench/load."""

import json
import math
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .options import BenchError, Options

SCRAPE_SECONDS = 30
DAY = 86400


@dataclass(frozen=True)
class Fed:
    samples: int
    steps: int
    requests: int
    lag_seconds: float


class Cluster:
    def __init__(self, process: subprocess.Popen[str], shards: int, order: dict[str, Any]) -> None:
        self._process = process
        self._shards = shards
        told = self._ask(order)
        self.job = str(order["job"])
        self.gpus: int = order["gpus"]
        self.start: int = order["from"]
        self.end: int = order["to"]
        self.files = sorted(Path(order["folder"]).iterdir())
        self.series: int = told["series"]
        self.job_start: float = told["job_from"]
        self.job_end: float = told["job_to"]
        self.onset: float = told["onset"] or math.inf
        self.culprits: list[str] = told["culprits"]

    def _ask(self, order: dict[str, Any]) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(order), file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return json.loads(answer)
        raise BenchError("the load generator has failed")

    def feed(self, url: str, start: int, end: int, steps: bool = False, live: bool = False) -> Fed:
        order = {"do": "feed", "url": url, "from": start, "to": end, "shards": self._shards}
        return Fed(**self._ask(order | {"steps": steps, "live": live}))

    def serve_targets(self, file: Path, gzip: bool) -> None:
        """Lists them in `file`, as Prometheus' file discovery reads."""
        file.write_text(json.dumps(self._ask({"do": "serve", "gzip": gzip})))

    def is_explained_by(self, diagnosis: dict[str, Any]) -> bool:
        first = [cause["entity"] for cause in diagnosis["causes"][:1]]
        return diagnosis["verdict"] == "degraded" and not set(first).isdisjoint(self.culprits)


@contextmanager
def simulated(options: Options, gpus: int, minutes: int, days_ago: int = 0) -> Iterator[Cluster]:
    """Its data ends now, or so many days ago; and then its jobs have ended too."""
    end = int(time.time()) // SCRAPE_SECONDS * SCRAPE_SECONDS - days_ago * DAY
    pipe = subprocess.PIPE
    with (
        options.scratch() as folder,
        subprocess.Popen([options.generator.resolve()], stdin=pipe, stdout=pipe, text=True) as run,
    ):
        order = {"gpus": gpus, "seed": options.seed, "fault": options.fault, "folder": str(folder)}
        order |= {"from": end - 60 * minutes, "to": end}
        order |= {"job": 48213 - 1000 * days_ago, "ended": days_ago > 0}
        try:
            yield Cluster(run, options.shards, order)
        finally:
            run.kill()
