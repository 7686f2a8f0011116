"""A real `yieldgraph serve` on loopback, for the length of a `with` block."""

import json
import re
import sqlite3
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from daemons import PATIENCE_SECONDS, PROGRAM, eventually, scratch


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json()["error"]


class Server:
    """`config` is TOML. `launcher` goes before the command, as `ip netns exec NAME` would.

    `store` is a shared one, or False for the server's own folder. Left out, `new_store` decides.
    """

    def new_store(self):
        return nullcontext(False)

    def __init__(
        self, *options, config="", files=None, launcher=(), listen="127.0.0.1:0", store=None
    ):
        self._owned = ExitStack()
        self.folder = self._owned.enter_context(scratch())
        self.store = self._owned.enter_context(self.new_store()) if store is None else store
        self.data = self.folder / "data"
        self.log_file = self.folder / "log"
        self.token = None
        self.trusted = None
        if "[watch]" not in config:
            config += '\n[watch]\ninterval = "0.3s"\n'
        for name, text in {"server.toml": config, **(files or {})}.items():
            (self.folder / name).write_text(text)
        self._words = [*launcher, PROGRAM, "serve", "--config", self.folder / "server.toml"]
        self._words += self.store.options if self.store else ["--data", self.data]
        self._words += ["--listen", listen, *options]
        self.process = None

    def start(self):
        seen = self.log_file.stat().st_size if self.log_file.exists() else 0
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self._words, stdout=log, stderr=log, cwd=self.folder)

        def address():
            assert self.process.poll() is None, self.log()
            return re.search(r"listening on (\S+),", self.log_file.read_bytes()[seen:].decode())

        self.url = eventually("the server", address, pause=0.02)[1]
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self if self.process else self.start()

    def __exit__(self, kind, *_):
        try:
            if kind:
                print(self.log())
            else:
                self.stop()
        finally:
            self.kill()
            self._owned.close()

    def log(self):
        return self.log_file.read_text()

    def sources(self):
        """The ways in which a command can be pointed at its data."""
        return [["--server", self.url], *([] if self.store else [["--data", self.data]])]

    def rows(self, sql):
        """From the store's own tables."""
        if self.store:
            return self.store.rows(sql)
        with closing(sqlite3.connect(f"file:{self.data}/store.db?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()

    def request(self, path, body=None, headers=None, **query):
        headers = dict(headers or {})
        if self.token:
            headers.setdefault("Authorization", f"Bearer {self.token}")
        url = self.url + path + (f"?{urlencode(query)}" if query else "")
        trust = ssl.create_default_context(cafile=self.trusted) if self.trusted else None
        try:
            request = urllib.request.Request(url, body, headers)
            answer = urllib.request.urlopen(request, timeout=PATIENCE_SECONDS, context=trust)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return Reply(answer.status, dict(answer.headers), answer.read())

    def get(self, path, **query):
        reply = self.request(path, **query)
        assert reply.status == 200, reply.body
        return reply.json()

    def put(self, name, content, **query):
        body = content.encode() if isinstance(content, str) else content
        reply = self.request("/api/v1/import", body, name=name, **query)
        assert reply.status == 200, reply.body
        return reply.json()

    def diagnosis(self, job, **query):
        return self.get(f"/api/v1/jobs/{quote(job, safe='')}/diagnosis", **query)

    def incidents(self, **query):
        return self.get("/api/v1/incidents", **query)["incidents"]

    def problems(self):
        parts = self.get("/api/v1/status")["parts"]
        return {part["name"]: part["problem"] for part in parts if part["problem"]}

    def metrics(self):
        return self.request("/metrics").body.decode()

    def await_rounds(self, count=5):
        """Until that many rounds have begun and ended since the call."""

        def last_round():
            status = self.get("/api/v1/status")
            checked = [part["checked"] for part in status["parts"] if part["name"] == "watch"]
            return checked[0] if checked else None

        seen = set()
        eventually("rounds", lambda: seen.add(last_round()) or len(seen - {None}) > count + 1, 0.05)
