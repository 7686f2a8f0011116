"""What servers, PostgreSQL and VictoriaMetrics each pay where they share a store."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .daemon import Daemon
from .load import Cluster, simulated
from .options import BenchError, Options, print_table
from .servers import VictoriaMetrics, Yieldgraph


class Postgres(Daemon):
    name = "PostgreSQL"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path())
        self.url = f"postgresql://bench@{self.address}/postgres"
        # It refuses to run as root.
        self.launcher = ["setpriv", "--reuid=nobody"] if os.geteuid() == 0 else []
        folder.chmod(0o755)
        self.folder.chmod(0o777)
        make = [
            *self.launcher,
            str(self.programs / "initdb"),
            "-N",
            "-A",
            "trust",
            "-U",
            "bench",
            "data",
        ]
        subprocess.run(make, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)

    def command(self) -> list[str]:
        host, port = self.address.split(":")
        return [
            *self.launcher,
            str(self.programs / "postgres"),
            "-D",
            "data",
            "-h",
            host,
            "-p",
            port,
            "-k",
            "",
        ]

    def ask(self, sql: str) -> str:
        words = [str(self.programs / "psql"), "-XAtq", "-c", sql, self.url]
        return subprocess.run(words, capture_output=True, text=True, check=False).stdout.strip()

    def _is_ready(self) -> bool:
        return self.ask("SELECT 1") == "1"

    def stop(self, kill: bool = False) -> None:
        self.process.send_signal(signal.SIGQUIT if kill else signal.SIGINT)
        self.process.wait()

    def cpu_seconds(self) -> float:
        """With the process of each connection, whether or not that has ended."""
        ticks = 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                if self.process.pid in (int(stat.parent.name), int(fields[1])):
                    ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")


class Member(Yieldgraph):
    def __init__(self, name: str, program: Path, postgres: Postgres, engine: Daemon) -> None:
        self.name = name
        super().__init__(program, postgres.folder.parent)
        self.settings = f'[shared]\nstore = "{postgres.url}"\nprometheus = "{engine.url}"\n'

    def command(self) -> list[str]:
        return [word for word in super().command() if word != "--data=data"]

    def has_problems(self) -> bool:
        return any(part["problem"] for part in self.status()["parts"])

    def last_round(self) -> float:
        parts = self.status()["parts"]
        return max((part["checked"] for part in parts if part["name"] == "watch"), default=0.0)


class Trial:
    """The gateway takes writes and questions, and has no rounds. The follower has only those."""

    def __init__(self, options: Options, cluster: Cluster, stack: ExitStack) -> None:
        self.options = options
        self.cluster = cluster
        self.stack = stack
        folder = stack.enter_context(options.scratch())
        self.postgres = stack.enter_context(Postgres(folder))
        self.engine = stack.enter_context(VictoriaMetrics(folder))
        self.gateway, self.follower = (
            Member(name, options.program, self.postgres, self.engine)
            for name in ("gateway", "follower")
        )
        self.gateway.settings += '[watch]\ninterval = "1h"\n[retention]\nblock_interval = "10s"\n'
        stack.enter_context(self.gateway)
        self.rows = [["CPU seconds for 1,000 GPUs", "a server", "VictoriaMetrics", "PostgreSQL"]]
        self.notes: list[str] = []
        self.sent = cluster.end - 2 * options.live_seconds

    @contextmanager
    def measuring(self, work: str, server: Member) -> Iterator[list[float]]:
        """The caller may change how many times the work was done."""
        daemons = (server, self.engine, self.postgres)
        before = [daemon.cpu_seconds() for daemon in daemons]
        times = [1.0]
        yield times
        spent = [
            daemon.cpu_seconds() - start for daemon, start in zip(daemons, before, strict=True)
        ]
        self.rows.append(
            [work, *(f"{1000 * one / self.cluster.gpus / times[0]:.3f}" for one in spent)]
        )

    def go_live(self) -> int:
        start, self.sent = self.sent, self.sent + self.options.live_seconds
        return self.cluster.feed(self.gateway.url, start, self.sent, steps=True, live=True).requests

    def write(self) -> None:
        cluster = self.cluster
        self.gateway.learn_of(cluster)
        fed = cluster.feed(self.gateway.url, cluster.start, self.sent, steps=True)
        self.engine.settle(self.gateway.stored() - fed.steps, self.sent)
        loose = "SELECT count(*) FROM row_blocks WHERE loose"
        self.postgres.wait_for("merged blocks", lambda: self.postgres.ask(loose) == "0", pause=2)
        size = int(self.postgres.ask("SELECT sum(length(body)) FROM row_blocks"))
        self.notes.append(f"A step takes {size / fed.steps:.1f} bytes in PostgreSQL's blocks.")
        self.engine.wait_until_idle(1, patience=30)
        with self.measuring("a second of writes", self.gateway) as times:
            times[0] = self.options.live_seconds
            requests = self.go_live()
        self.notes.append(
            f"1,000 GPUs make {1000 * requests / cluster.gpus / times[0]:.0f} writes a second."
        )
        self.engine.fetch("/internal/force_flush")

    def give_all_jobs_to(self, member: str) -> None:
        """Whatever the servers find fair."""
        self.postgres.ask(f"""
            CREATE OR REPLACE FUNCTION pin() RETURNS trigger LANGUAGE plpgsql AS
              'BEGIN NEW.holder = (SELECT {member} FROM members); RETURN NEW; END';
            CREATE OR REPLACE TRIGGER pin BEFORE INSERT OR UPDATE ON leases
              FOR EACH ROW EXECUTE FUNCTION pin();
            UPDATE leases SET holder = holder""")

    def follow(self) -> None:
        follower, job = self.follower, self.cluster.job
        self.give_all_jobs_to("min(id)")
        self.stack.enter_context(follower)
        with self.measuring("a list of the cluster's jobs and devices", follower):
            follower.wait_for("a round", lambda: follower.last_round() > 0)
        idle = follower.memory_bytes()
        takeover = f"a takeover, with {self.options.scale_minutes} minutes of data"
        with self.measuring(takeover, follower):
            start = time.monotonic()
            self.give_all_jobs_to("max(id)")
            verdict = f'job_id="{job}",verdict="degraded"'.encode()
            follower.wait_for("its verdict", lambda: verdict in follower.fetch("/metrics"), pause=1)
            judged = time.monotonic() - start
            follower.wait_for("the past", lambda: not follower.has_problems(), pause=1)
        self.notes.append(
            f"Judged after {judged:.0f} s, wall; all read after {time.monotonic() - start:.0f} s."
        )
        with (
            self.measuring("a round, and the stores' writes meanwhile", follower) as times,
            ThreadPoolExecutor(1) as pool,
        ):
            feeding = pool.submit(self.go_live)
            ends = {follower.last_round()}
            while not feeding.done():
                time.sleep(0.5)
                ends.add(follower.last_round())
            feeding.result()
            follower.wait_for("a round", lambda: follower.last_round() not in ends)
            times[0] = len(ends)
        each = [
            1000 * (size - idle) / self.cluster.gpus / 1e6
            for size in (follower.memory_bytes(), follower.memory_bytes("VmHWM"))
        ]
        self.notes.append(
            f"Following takes {each[0]:.0f} MB for 1,000 GPUs, and {each[1]:.0f} at its peak,"
            f" beyond the {idle / 1e6:.0f} MB of a server with no job."
        )
        follower.stop()

    def ask(self) -> None:
        self.engine.wait_until_idle(1, patience=30)
        with self.measuring("a diagnosis", self.gateway):
            answer = self.gateway.diagnose(self.cluster.job, window="30m")
        if not self.cluster.is_explained_by(answer):
            raise BenchError(f"a wrong diagnosis: {answer['summary']}")


def report(options: Options) -> None:
    with simulated(options, options.gpus, options.scale_minutes) as cluster, ExitStack() as stack:
        trial = Trial(options, cluster, stack)
        trial.write()
        trial.follow()
        trial.ask()
    print(f"A shared store with {cluster.gpus:,} simulated GPUs\n")
    print_table(trial.rows)
    print("\n".join(trial.notes), end="\n\n")
