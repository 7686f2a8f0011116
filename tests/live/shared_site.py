"""A site's own stores, as processes on loopback that a test may stop and start again."""

import itertools
import json
import os
import signal
import subprocess
import tempfile
import unittest
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

from daemons import PATIENCE_SECONDS, eventually, free_port, http, require
from made_up import VERSION_1


class Process:
    """Runs from `start` to `stop`, any number of times, and no longer than its `with` block."""

    stop_signal = signal.SIGKILL

    def __init__(self):
        self._scratch = tempfile.TemporaryDirectory(prefix="yieldgraph-")
        self.folder = Path(self._scratch.name)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.words, self.options, self.process = [], {}, None

    def is_ready(self):
        raise NotImplementedError

    def start(self):
        log_file = self.folder / "log"
        with log_file.open("a") as log:
            self.process = subprocess.Popen(
                self.words, stdout=log, stderr=log, cwd=self.folder, **self.options
            )

        def ready():
            assert self.process.poll() is None, log_file.read_text()
            return self.is_ready()

        eventually(self.words[0], ready, pause=0.05)
        return self

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(PATIENCE_SECONDS)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self._scratch.cleanup()


class Postgres(Process):
    # It writes nothing more, so the next start recovers as from a crash.
    stop_signal = signal.SIGQUIT
    PASSWORD = "s3cret-word"

    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not found:
            raise unittest.SkipTest("PostgreSQL not found: scripts/install-packages rigs")
        super().__init__()
        self.programs = found[-1].parent
        self.url = f"postgresql://yieldgraph:{self.PASSWORD}@{self.address}/postgres"
        self.schemas = itertools.count()
        (self.folder / "password").write_text(self.PASSWORD)
        # It refuses to run as root.
        if os.geteuid() == 0:
            self.options = {"user": "nobody"}
            self.folder.chmod(0o777)
        make = [self.programs / "initdb", "--no-sync", "--locale=C", "--encoding=UTF8"]
        make += ["--auth=password", "--username=yieldgraph", "--pwfile=password", "data"]
        subprocess.run(make, cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **self.options)
        self.words = [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-k", ""]
        self.words += ["-p", str(self.port)]

    def is_ready(self):
        return self.rows(self.url, "SELECT 1")

    def rows(self, url, sql):
        """Each as a tuple of numbers."""
        words = [self.programs / "psql", "-XAtq", "-c", sql, url]
        lines = subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()
        return [tuple(map(float, line.split("|"))) for line in lines]

    def new_store(self):
        schema = f"store{next(self.schemas)}"
        self.rows(self.url, f"CREATE SCHEMA {schema}")
        return f"{self.url}?options=-csearch_path%3D{schema}"


class Engine(Process):
    def __init__(self):
        super().__init__()
        self.url = f"http://{self.address}"

    def write(self, body):
        urlopen(Request(f"{self.url}/api/v1/write", body, VERSION_1)).close()
        self.show_all()

    def show_all(self):
        """Returns once all that it has acknowledged can be read."""


class Prometheus(Engine):
    def __init__(self, reads_from=(), any_order=False):
        require("prometheus")
        super().__init__()
        reads = [{"url": f"{shard.url}/api/v1/read", "read_recent": True} for shard in reads_from]
        window = {"out_of_order_time_window": "10y" if any_order else "0s"}
        settings = {"remote_read": reads, "storage": {"tsdb": window}}
        (self.folder / "prometheus.yml").write_text(json.dumps(settings))
        self.words = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.words += [f"--web.listen-address={self.address}", "--web.enable-remote-write-receiver"]
        self.words += ["--storage.tsdb.retention.time=10y"]

    def is_ready(self):
        return http(f"{self.url}/-/ready")


class VictoriaMetrics(Engine):
    # It acknowledges from memory, so a kill would lose its last seconds.
    stop_signal = signal.SIGTERM

    def __init__(self):
        require("victoria-metrics")
        super().__init__()
        self.words = ["victoria-metrics", "-storageDataPath=data", "-retentionPeriod=10y"]
        self.words += [f"-httpListenAddr={self.address}"]

    def is_ready(self):
        return http(f"{self.url}/health")

    def show_all(self):
        http(f"{self.url}/internal/force_flush")


class SharedStore:
    """What a `Server` takes in place of its folder."""

    def __init__(self, postgres, engine):
        self.postgres, self.engine, self.url = postgres, engine, postgres.new_store()
        self.options = ["--store", self.url, "--prometheus", engine.url]

    def rows(self, sql):
        return self.postgres.rows(self.url, sql)


@contextmanager
def new_shared_store(postgres, any_order=True):
    with Prometheus(any_order=any_order) as engine:
        yield SharedStore(postgres, engine)
