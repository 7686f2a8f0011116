"""Runs the manual's commands as they stand there, page by page, and compares what they print.

The manual's job 48213 is a simulated one. A command that needs a site's own programs or services is
not run, but the options that it gives yieldgraph must exist.
"""

import gzip
import re
import shlex
import shutil
import sys
import tomllib
import unittest
from contextlib import ExitStack

from daemons import PROGRAM, ROOT, daemon, eventually, http, run, scratch, yieldgraph
from isolation import isolated
from manual import blocks_of, commands_of, options_of, pages

JOB = "48213"
SERVER = "localhost:9810"
TOOLS = ("cat", "curl", "mkdir", "openssl")
RUNNABLE = ("yieldgraph", "build/yieldgraph", "export", "python3", *TOOLS)
# A synopsis, another host or service, or the system's own folders.
NEEDS_MORE = re.compile(
    r"\[-|\.\.\.|\b(JOB|DIR|URL|FILE|PATH)\b|--prometheus|postgres|yieldgraph:9810|sudo|[ =]/\w"
)
# Their commands are benchmarks, or need several machines.
NOT_RUN = ("accuracy.md", "distributed.md", "fuzzing.md", "performance.md", "kubernetes.md")
DAEMON = re.compile(r"(build/)?yieldgraph (serve|demo)\b")
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def lay_out_site(folder):
    """What the manual takes its reader to have."""
    incident = folder / "incident"
    wanted = "--gpus=16 --minutes=10 --fault=thermal --shape=sudden --evidence=steps"
    run(PROGRAM, "simulate", "--out", incident, "--fabric=infiniband", *wanted.split())
    truth = folder / "incident.truth.json"
    job = re.search(rb'"job": "(\d+)"', truth.read_bytes())[1]
    truth.unlink()
    for path in incident / "sacct.txt", incident / "steps.jsonl.gz":
        opened = gzip.open if path.suffix == ".gz" else open
        with opened(path, "rb") as file:
            text = re.sub(rb"\b%s\b" % job, JOB.encode(), file.read())
        with opened(path, "wb") as file:
            file.write(text)
    shutil.copytree(incident, folder / "topology", ignore=shutil.ignore_patterns("*.gz"))
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "yieldgraph-records").mkdir()
    shutil.copy(ROOT / "examples/slow-disk/steps.jsonl", folder / "yieldgraph-records")
    for name in "build", "bin":
        (folder / name).mkdir()
        (folder / name / "yieldgraph").symlink_to(PROGRAM)
    for tool in TOOLS:
        (folder / "bin" / tool).symlink_to(shutil.which(tool))
    (folder / "bin/python3").symlink_to(sys.executable)
    # For `capture`, which finds none of this machine's own tools.
    (folder / "bin/sacct").write_text("#!/bin/sh\ncat incident/sacct.txt\n")
    (folder / "bin/sacct").chmod(0o755)
    run(PROGRAM, "import", incident, "--data", folder / "yieldgraph-data")


class Reader:
    """Follows one page in a folder of its own, with at most one server at a time."""

    def __init__(self, folder):
        self.folder = folder
        self.server = ExitStack()
        self.is_serving = False
        self.shell = [shutil.which("bash"), "-o", "pipefail", "-ec"]
        self.variables = {"PATH": folder / "bin", "PYTHONPATH": ROOT / "python", "TZ": "UTC"}
        self.variables["PYTHONDONTWRITEBYTECODE"] = "1"

    def serve(self, line):
        self.server.close()
        log = self.folder / "server.log"
        started = daemon([*self.shell, f"exec {line}"], log, env=self.variables)
        process = self.server.enter_context(started)
        # The demo removes its folder only if it is asked to stop.
        self.server.callback(lambda: process.terminate() or process.wait())
        eventually(line, lambda: process.poll() is not None or http(f"http://{SERVER}/-/ready"))
        assert process.poll() is None, log.read_text()
        self.is_serving = True

    def follow(self, line):
        if line.startswith("export "):
            self.variables |= dict(word.split("=", 1) for word in shlex.split(line)[1:])
            return ""
        if DAEMON.match(line):
            self.serve(line)
            return ""
        if SERVER in line and not self.is_serving:
            self.serve("yieldgraph serve")
        return run(*self.shell, line, cwd=self.folder, env=self.variables)


class Commands(unittest.TestCase):
    def test_every_option_exists(self):
        calls = [
            (page.name, *call)
            for page in pages()
            for command in commands_of(page)
            for call in re.findall(
                r"(?:^|build/|-u \w+ )yieldgraph (?!yieldgraph)([a-z]+)([^|;]*)", command.line
            )
        ]
        for page, command, words in calls:
            self.assertLessEqual(set(OPTION.findall(words)), options_of(command), (page, command))
        self.assertGreater(len(calls), 40)

    def check_shown(self, shown, output):
        for line in shown:
            parts = [r"\s+".join(map(re.escape, part.split())) for part in line.split("…")]
            self.assertRegex(output, ".*".join(parts))

    @isolated(*TOOLS)
    def test_they_run_and_print_what_is_shown(self):
        followed = 0
        with scratch() as top:
            (top / "site").mkdir()
            lay_out_site(top / "site")
            for number, page in enumerate(page for page in pages() if page.name not in NOT_RUN):
                folder = shutil.copytree(top / "site", top / str(number), symlinks=True)
                for block in blocks_of(page, "python"):
                    (folder / "train.py").write_text(block.text)
                reader = Reader(folder)
                with reader.server:
                    for command in commands_of(page):
                        line = command.line
                        if line.split()[0] in RUNNABLE and not NEEDS_MORE.search(line):
                            with self.subTest(f"{page.name}: {line}"):
                                self.check_shown(command.shown, reader.follow(line))
                            followed += 1
                        else:
                            self.assertEqual(command.shown, [], f"nothing checks {line}")
        self.assertGreater(followed, 40)

    def test_the_settings_are_taken(self):
        """Reading the settings comes before the wrong option that then stops the server."""
        checked = 0
        for page in pages():
            for block in blocks_of(page, "toml") if page.name not in NOT_RUN else []:
                with self.subTest(f"{page.name}: {block.text}"), scratch() as folder:
                    path = folder / "settings.toml"
                    path.write_text(block.text)
                    for name in re.findall(r'(?m)^\w+_file = "([\w.-]+)"', block.text):
                        (folder / name).write_text(name)
                    if tomllib.loads(block.text).keys() & {"check", "exporter", "signal"}:
                        run(
                            PROGRAM,
                            "coverage",
                            "--from",
                            ROOT / "examples/hung-rank",
                            "--catalog",
                            path,
                        )
                    else:
                        done = yieldgraph("serve", "--config", path, "--retention", "x")
                        self.assertIn("--retention: 'x' is not", done.stderr)
                    checked += 1
        self.assertGreater(checked, 4)


if __name__ == "__main__":
    unittest.main()
