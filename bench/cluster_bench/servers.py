"""yieldgraph and its peers, at their defaults but for what is said here."""

import json
import os
from pathlib import Path
from typing import Any

from .daemon import Daemon
from .load import SCRAPE_SECONDS, Cluster
from .options import BenchError

# The rest of the simulator's series are not in the catalogue, and so are dropped.
LEAST_SHARE_KEPT = 0.85


class Yieldgraph(Daemon):
    name = "yieldgraph"
    stored_metric = "yieldgraph_stored_rows_total"

    def __init__(
        self, program: Path, folder: Path, targets: Path | None = None, interval: float = 0
    ) -> None:
        super().__init__(folder, targets, interval)
        self.program = program.resolve()
        self.settings = ""
        if targets:
            self.settings = f'[[scrape]]\nfiles = ["{targets}"]\ninterval = "{interval}s"\n'

    def command(self) -> list[str]:
        (self.folder / "config.toml").write_text(self.settings)
        options = ["--config=config.toml", "--data=data", f"--listen={self.address}"]
        return [str(self.program), "serve", *options]

    def learn_of(self, cluster: Cluster) -> None:
        for file in cluster.files:
            self.fetch("/api/v1/import", file.read_bytes(), name=file.name)

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self.fetch("/api/v1/status")))

    def settle(self, samples: int, end: float) -> None:
        if (stored := self.stored()) < LEAST_SHARE_KEPT * samples:
            raise BenchError(f"{self.name} has stored {stored:,} of {samples:,} samples")

        def has_judged_all() -> bool:
            return float(self.status()["judged"] or 0) > end - SCRAPE_SECONDS

        self.wait_for("its round over the last samples", has_judged_all)

    def flush(self) -> float:
        """Has the journal made into blocks, and stops. Returns the CPU time of the making."""
        usual, self.settings = self.settings, '[retention]\nblock_interval = "1s"\n'
        self.settings += '[watch]\ninterval = "1h"\n'
        # Killed, since work that a clean stop did would go uncounted.
        self.stop(kill=True)
        self.start()
        before = self.cpu_seconds()
        self.wait_for("blocks", lambda: int(self.status()["blocks"]) > 0)
        self.wait_until_idle(2)
        spent = self.cpu_seconds() - before
        self.stop()
        self.settings = usual
        return spent

    def leave_page_cache(self) -> None:
        for path in filter(Path.is_file, self.data.rglob("*")):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def diagnose(self, job: str, **period: object) -> dict[str, Any]:
        return dict(json.loads(self.fetch(f"/api/v1/jobs/{job}/diagnosis", None, **period)))

    def rows(self, sql: str) -> list[dict[str, Any]]:
        return list(json.loads(self.fetch("/api/v1/query", sql=sql))["rows"])


def scrape_configuration(server: Daemon) -> str:
    """For Prometheus, or a program that reads its configuration."""
    job = {"job_name": "exporters", "file_sd_configs": [{"files": [str(server.targets)]}]}
    every = {"scrape_interval": f"{round(1000 * server.interval)}ms"}
    file = server.folder / "scrape.yml"
    file.write_text(json.dumps({"scrape_configs": [job | every] if server.targets else []}))
    return str(file)


class VictoriaMetrics(Daemon):
    name = "VictoriaMetrics"
    stored_metric = "vm_rows_added_to_storage_total"

    def command(self) -> list[str]:
        return [
            "victoria-metrics",
            "-storageDataPath=data",
            f"-httpListenAddr={self.address}",
            f"-promscrape.config={scrape_configuration(self)}",
            "-search.disableCache",
            "-search.maxQueryDuration=10m",
            "-search.maxUniqueTimeseries=10000000",
        ]

    def settle(self, samples: int, end: float) -> None:
        super().settle(samples, end)
        self.fetch("/internal/force_flush")

    def outliers(self, at: float) -> list[dict[str, str]]:
        """The GPUs' series whose mean over half an hour is far from their peers'."""
        means = 'avg_over_time({__name__=~"DCGM_.*",UUID!=""}[30m]) keep_metric_names'
        query = f'abs(zscore(label_move({means}, "__name__", "metric")) by (metric)) > 4'
        answer = json.loads(self.fetch("/api/v1/query", query=query, time=at))
        return [series["metric"] for series in answer["data"]["result"]]


class Prometheus(Daemon):
    name = "Prometheus"
    stored_metric = "prometheus_tsdb_head_samples_appended_total"

    def command(self) -> list[str]:
        return [
            "prometheus",
            f"--config.file={scrape_configuration(self)}",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.address}",
            "--web.enable-remote-write-receiver",
        ]
