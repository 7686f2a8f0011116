"""The table of ratios: each server in turn, on the same cluster."""

import statistics
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from . import ladybug
from .daemon import Daemon
from .load import SCRAPE_SECONDS, Cluster, simulated
from .options import BenchError, Options, note, print_table
from .servers import Prometheus, VictoriaMetrics, Yieldgraph

PEERS = ("victoria", "prometheus", "ladybug")
# Ladybug's walk also takes in the switches that only other jobs use.
SUBGRAPH_TOLERANCE = 0.05
# At the usual interval they take two minutes, and so include a renewal of the join.
SCRAPE_ROUNDS = 25
# Ladybug is timed in its own process, so the cost of our request is spread over several walks.
WALKS_IN_REQUEST = 10


@dataclass(frozen=True)
class Row:
    title: str
    # How many times better than the better peer.
    goal: float
    form: str
    more_is_better: bool = False


ROWS = {
    "write": Row("remote write, samples per CPU-second", 3, ",.0f", more_is_better=True),
    "scrape": Row("scraping, samples per CPU-second", 5, ",.0f", more_is_better=True),
    "diagnosis": Row("diagnosis of 30 minutes, CPU ms", 20, ",.0f"),
    "yesterday": Row("the same for yesterday, from disk, CPU ms", 4, ",.0f"),
    "subgraph": Row("the job's subgraph, CPU ms", 20, ",.1f"),
    "memory": Row("memory per series, bytes", 2, ",.0f"),
    "disk": Row("disk per sample, bytes", 1, ".2f"),
}


class Comparison:
    def __init__(self, rows: list[str], options: Options, cluster: Cluster) -> None:
        self.rows = rows
        self.options = options
        self.cluster = cluster
        # By row, then by server.
        self.figures: dict[str, dict[str, float]] = defaultdict(dict)
        self.failures: list[str] = []

    def wants(self, *rows: str) -> bool:
        return not set(rows).isdisjoint(self.rows)

    def record(self, row: str, server: str, figure: float) -> None:
        self.figures[row][server] = figure
        if self.wants(row):
            note(f"{server}: {ROWS[row].title}: {figure:{ROWS[row].form}}")

    def run(self) -> None:
        peers = self.options.peers
        ingest = self.wants("write", "memory", "disk")
        for wanted, measure in (
            (ingest, self.write_to_ours),
            (self.wants("diagnosis", "subgraph"), self.ask_ours),
            (self.wants("yesterday"), self.ask_ours_of_yesterday),
            (
                "victoria" in peers and (ingest or self.wants("diagnosis", "yesterday")),
                self.write_to_victoria_and_ask,
            ),
            ("prometheus" in peers and self.wants("write", "memory"), self.write_to_prometheus),
            (self.wants("scrape"), self.scrape_with_each),
        ):
            if not wanted:
                continue
            try:
                with self.options.scratch() as folder:
                    measure(folder)
            except (BenchError, OSError, CalledProcessError) as error:
                note(f"failed: {error}")
                self.failures.append(str(error))

    def write(self, server: Daemon, end: int) -> tuple[int, float]:
        """Returns the samples that it kept, which alone count, and the CPU time."""
        before = server.cpu_seconds()
        sent = self.cluster.feed(server.url, self.cluster.start, end).samples
        acknowledged = server.cpu_seconds() - before
        server.settle(sent, end)
        spent = server.cpu_seconds() - before
        series = self.cluster.series * (kept := server.stored()) / sent
        note(
            f"{server.name}: kept {kept:,} of {sent:,} samples in {acknowledged:.1f} CPU-seconds,"
            f" and {spent - acknowledged:.1f} more to settle; memory peaked at"
            f" {server.memory_bytes('VmHWM') / 1e6:,.0f} MB"
        )
        self.record("memory", server.name, server.memory_bytes() / series)
        return kept, spent

    def write_to_ours(self, folder: Path) -> None:
        with Yieldgraph(self.options.program, folder) as server:
            server.learn_of(self.cluster)
            with self.options.profiling(server.process.pid, "write"):
                samples, spent = self.write(server, self.cluster.end)
            if not self.wants("write", "disk"):
                return
            flushing = server.flush()
            note(
                f"{server.name}: the last blocks took {flushing:.1f} CPU-seconds; all blocks take"
                f" {server.disk_bytes('blocks') / samples:.2f} bytes a sample"
            )
            self.record("write", server.name, samples / (spent + flushing))
            self.record("disk", server.name, server.disk_bytes() / samples)

    def write_to_prometheus(self, folder: Path) -> None:
        end = min(self.cluster.end, self.cluster.start + 60 * self.options.prometheus_minutes)
        with Prometheus(folder) as server:
            samples, spent = self.write(server, end)
            self.record("write", server.name, samples / spent)

    def write_to_victoria_and_ask(self, folder: Path) -> None:
        with VictoriaMetrics(folder) as server:
            samples, spent = self.write(server, self.cluster.end)
            self.record("write", server.name, samples / spent)
            server.wait_until_idle(1, patience=20)
            self.record("disk", server.name, server.disk_bytes() / samples)
            if not self.wants("diagnosis", "yesterday"):
                return
            asked = [
                server.cpu_of(lambda: server.outliers(self.cluster.end))
                for _ in range(self.options.runs)
            ]
            note(f"{server.name}: {len(asked[0][1])} series stand out")
            if not asked[0][1]:
                raise BenchError(f"{server.name}'s z-score found nothing")
            for row in ("diagnosis", "yesterday"):
                self.record(row, server.name, 1000 * statistics.median(cpu for cpu, _ in asked))

    def record_diagnoses(
        self, row: str, cluster: Cluster, asked: list[tuple[float, dict[str, Any]]]
    ) -> None:
        for _, answer in asked:
            if not cluster.is_explained_by(answer):
                raise BenchError(f"{cluster.culprits[0]} is at fault, not: {answer['summary']}")
        self.record(row, Yieldgraph.name, 1000 * statistics.median(cpu for cpu, _ in asked))

    def diagnose(
        self, server: Yieldgraph, row: str, job: str, **end: int
    ) -> tuple[float, dict[str, Any]]:
        profiling = self.options.profiling(server.process.pid, row)
        return server.cpu_of(lambda: server.diagnose(job, window="30m", **end), profiling)

    def ask_ours(self, folder: Path) -> None:
        cluster = self.cluster
        with Yieldgraph(self.options.program, folder) as server:
            server.learn_of(cluster)
            asked = []
            sent = cluster.start
            # New data before each question, so that no answer can be kept for the next.
            for to_come in reversed(range(self.options.runs)):
                end = cluster.end - to_come * SCRAPE_SECONDS
                cluster.feed(server.url, sent, end, steps=True)
                sent = end
                if self.wants("diagnosis"):
                    asked.append(self.diagnose(server, "diagnosis", cluster.job))
            if asked:
                self.record_diagnoses("diagnosis", cluster, asked)
            if self.wants("subgraph"):
                self.ask_for_subgraph(server)
            if self.wants("diagnosis"):
                self.note_cost_of_join(server)

    def note_cost_of_join(self, server: Yieldgraph) -> None:
        """Questions share one join, until a new fact comes."""

        def join(number: int) -> None:
            inventory = f"host,rack\nspare-{number},spare\n"
            server.fetch("/api/v1/import", inventory.encode(), name="inventory.csv")
            server.rows("SELECT 1")

        spent = [server.cpu_of(partial(join, run))[0] for run in range(self.options.runs)]
        note(f"{server.name}: a new join, CPU ms: {1000 * statistics.median(spent):,.0f}")

    def ask_for_subgraph(self, server: Yieldgraph) -> None:
        job, runs, at = self.cluster.job, self.options.runs, self.cluster.end - 60

        def count(last: int, walks: int) -> tuple[float, int]:
            walk = "SELECT count(*) AS n FROM subgraph('job/{}', {})"
            each = [walk.format(job, last - i) for i in range(walks)]
            counts = " UNION ALL ".join(each)
            sql = f"SELECT max(n) AS entities FROM ({counts})"
            profiling = self.options.profiling(server.process.pid, "subgraph")
            cpu, entities = server.cpu_of(lambda: int(server.rows(sql)[0]["entities"]), profiling)
            return cpu / walks, entities

        alone = statistics.median(count(at - run, 1)[0] for run in range(runs))
        note(f"{server.name}: a whole request for one subgraph, CPU ms: {1000 * alone:.1f}")
        asked = [count(at - run * WALKS_IN_REQUEST, WALKS_IN_REQUEST) for run in range(runs)]
        self.record("subgraph", server.name, 1000 * statistics.median(cpu for cpu, _ in asked))
        if "ladybug" not in self.options.peers:
            return
        seconds, entities = ladybug.subgraph(server, job, at, runs)
        found = f"the subgraph has {asked[0][1]:,} entities, and Ladybug's {entities:,}"
        if abs(entities / asked[0][1] - 1) > SUBGRAPH_TOLERANCE:
            raise BenchError(found)
        note(found)
        self.record("subgraph", "Ladybug", 1000 * seconds)

    def ask_ours_of_yesterday(self, folder: Path) -> None:
        options, today = self.options, self.cluster
        with (
            simulated(options, options.gpus, options.minutes, days_ago=1) as past,
            Yieldgraph(options.program, folder) as server,
        ):
            server.learn_of(past)
            past.feed(server.url, past.start, past.end, steps=True)
            server.learn_of(today)
            today.feed(server.url, today.end - 2 * SCRAPE_SECONDS, today.end, steps=True)
            server.flush()
            asked = []
            for _ in range(options.runs):
                server.start()
                server.settle(0, today.end)
                server.leave_page_cache()
                asked.append(self.diagnose(server, "yesterday", past.job, at=past.end))
                server.stop()
            self.record_diagnoses("yesterday", past, asked)

    def scrape_with_each(self, folder: Path) -> None:
        targets, interval = folder / "targets.json", self.options.scrape_interval
        self.cluster.serve_targets(targets, gzip=not self.options.plain)
        ours = Yieldgraph(self.options.program, folder, targets, interval)
        servers: list[Daemon] = [ours]
        for peer, kind in (("victoria", VictoriaMetrics), ("prometheus", Prometheus)):
            if peer in self.options.peers:
                servers.append(kind(folder, targets, interval))
        # All at once, since each mostly waits.
        with ExitStack() as running:
            for server in servers:
                running.enter_context(server)
            for server in servers:
                self.wait_until_series_are_known(server)
            with self.options.profiling(ours.process.pid, "scrape"):
                before = [(server.stored(), server.cpu_seconds()) for server in servers]
                time.sleep(SCRAPE_ROUNDS * interval)
                after = [(server.cpu_seconds(), server.stored()) for server in servers]
            for server in servers[1:]:
                server.stop(kill=True)
            # No block falls due in so short a time.
            sealing = ours.flush() / after[0][1]
        for server, (had, began), (ended, has) in zip(servers, before, after, strict=True):
            note(f"{server.name}: scraped {(has - had) / self.cluster.series:.1f} samples a series")
            each = (ended - began) / (has - had) + (sealing if server is ours else 0)
            self.record("scrape", server.name, 1 / each)

    def wait_until_series_are_known(self, server: Daemon) -> None:
        server.wait_for("scrapes", lambda: server.stored() > 2.2 * self.cluster.series, pause=1)

    def line(self, name: str) -> list[str]:
        row, peers = ROWS[name], dict(self.figures[name])
        ours = peers.pop(Yieldgraph.name, None)
        if ours is None:
            return [row.title, "failed", "", "", f"{row.goal}"]
        cells = [row.title, f"{ours:{row.form}}"]
        if not peers:
            return [*cells, "", "", f"{row.goal}"]
        best = max(peers.values()) if row.more_is_better else min(peers.values())
        ratio = ours / best if row.more_is_better else best / ours
        return [
            *cells,
            "; ".join(f"{peer} {figure:{row.form}}" for peer, figure in peers.items()),
            f"{ratio:.2f}",
            f"{row.goal}, {'met' if ratio >= row.goal else 'not met'}",
        ]


def compare(rows: list[str], options: Options) -> None:
    with simulated(options, options.gpus, options.minutes) as cluster:
        comparison = Comparison(rows, options, cluster)
        comparison.run()
    print(
        f"{cluster.gpus:,} simulated GPUs, {cluster.series:,} series, {options.minutes} minutes\n"
    )
    heading = ["measure", "yieldgraph", "peers", "times better", "goal"]
    print_table([heading, *map(comparison.line, rows)])
    if comparison.failures:
        raise BenchError("; ".join(comparison.failures))
