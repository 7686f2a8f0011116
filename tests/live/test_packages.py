"""Installs what `make package` and `cmake --install` give, away from the checkout, and uses it."""

import json
import os
import pty
import re
import select
import shlex
import shutil
import subprocess
import time
import unittest
from contextlib import ExitStack
from pathlib import Path

from daemons import (
    PATIENCE_SECONDS,
    PROGRAM,
    ROOT,
    daemon,
    eventually,
    http,
    run,
    scratch,
    yieldgraph,
)
from isolation import isolated
from manual import options_of

# Set for the test that runs again in namespaces of its own.
MADE = "YIELDGRAPH_TEST_PACKAGES"
PYTHON = "/usr/bin/python3"
WHEELS = Path("/usr/share/python-wheels")
UNITS = ("yieldgraph.service", "yieldgraph-agent.service")
DYNAMIC_USER = 61184
SLOW_DISK = ("degraded", "disk/lab-1/loop1")
# The clock is the job's own, so that a busy machine adds no noise.
TRAINING = """
import os, time, yieldgraph
from yieldgraph import _watchdog
_watchdog._SECONDS_TO_FINISH = 120
assert yieldgraph.__file__.startswith(os.environ["VIRTUAL_ENV"]), yieldgraph.__file__
now, began = 0.0, time.time()
time.perf_counter = lambda: now
time.time = lambda: began + now
for step in yieldgraph.steps(range(120)):
    now += 1
    with yieldgraph.phase("data"):
        now += 0.5 * (step >= 60)
"""


def setUpModule():
    tools = all(map(shutil.which, ("dpkg-shlibdeps", "file", "git", "man", "zsh")))
    if not tools or not any(WHEELS.glob("wheel-*")):
        raise unittest.SkipTest("tools are missing: scripts/install-packages package package-test")
    if MADE not in os.environ:
        os.environ[MADE] = str(unittest.enterModuleContext(scratch()))
        run(ROOT / "scripts/package", PROGRAM.parent, os.environ[MADE])


def made(pattern):
    [package] = Path(os.environ[MADE]).glob(pattern)
    return package


def diagnosis(program, *words):
    report = json.loads(subprocess.check_output([program, "diagnose", *words, "--json"], cwd="/"))
    return report["verdict"], report["causes"][0]["entity"]


def commands():
    return re.findall(r"^  ([a-z][a-z-]*)  ", yieldgraph("--help").stdout, re.MULTILINE)


class Deb(unittest.TestCase):
    def cover_the_system(self, folder):
        """What is installed then goes to memory, and reaches no systemd that may be running."""
        run("mount", "-t", "tmpfs", "test", folder)
        for name in "etc", "usr", "var":
            upper, work = folder / name, folder / f"{name}.work"
            upper.mkdir()
            work.mkdir()
            layers = f"lowerdir=/{name},upperdir={upper},workdir={work}"
            run("mount", "-t", "overlay", "-o", layers, "test", f"/{name}")
        for hidden in "/run", "/usr/local/bin", ROOT:
            run("mount", "-t", "tmpfs", "-o", "mode=755", "test", hidden)
        for folder in "/var/lib/yieldgraph", "/var/lib/yieldgraph-agent", "/etc/yieldgraph":
            shutil.rmtree(folder, ignore_errors=True)

    def start(self, stack, unit, log, *options):
        """With the unit's command, user, capabilities and folder, as systemd would."""
        text = Path("/usr/lib/systemd/system", unit).read_text()
        keys = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
        if before := keys.get("ExecStartPre"):
            run(*before.lstrip("+").split())
        user = str(DYNAMIC_USER) if keys.get("DynamicUser") == "yes" else keys["User"]
        run("install", "-d", "-o", user, "/var/lib/" + keys["StateDirectory"])
        words = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        if wanted := keys.get("AmbientCapabilities", "").lower().replace("cap_", "+").split():
            words += [f"--{kind}-caps={','.join(wanted)}" for kind in ("inh", "ambient")]
        words += keys["ExecStart"].replace("$OPTIONS", " ".join(options)).split()
        process = stack.enter_context(daemon(words, log))
        stack.callback(lambda: print(log.read_text()))
        return process

    @isolated("dpkg", "setpriv", "systemd-analyze")
    def test_installs_serves_upgrades_and_goes(self):
        os.environ["PATH"] = "/usr/sbin:/usr/bin"
        os.chdir("/")
        folder = Path(os.environ[MADE], "layers")
        folder.mkdir()
        self.cover_the_system(folder)
        install = ["dpkg", "--path-include=*", "--no-triggers", "--install", made("*.deb")]
        run("dpkg", "--purge", "yieldgraph")
        run(*install)
        self.assertEqual(run("dpkg", "--verify", "yieldgraph"), "")
        self.assertNotIn("yieldgraph", run("systemd-analyze", "verify", *UNITS))
        run(
            PYTHON,
            "-c",
            "import ctypes as c; c.CDLL('libnccl-profiler-yieldgraph.so').ncclProfiler_v4",
        )
        example = Path("/usr/share/doc/yieldgraph/examples/slow-disk")
        self.assertEqual(diagnosis("yieldgraph", "4101", "--from", example), SLOW_DISK)

        with ExitStack() as stack:
            server = self.start(stack, UNITS[0], folder / "server.log")
            eventually("the server", lambda: server.poll() or http("http://127.0.0.1:9810/-/ready"))
            run("yieldgraph", "import", example / "metrics.prom.gz", "--server=127.0.0.1:9810")
            agent = self.start(stack, UNITS[1], folder / "agent.log", "--server=127.0.0.1:9810")
            # Another user's file, which the agent can read only by its capabilities.
            spool = "/var/spool/yieldgraph/jobs"
            run("install", "-m", "600", "-o", "nobody", example / "steps.jsonl", spool)
            steps = "http://127.0.0.1:9810/api/v1/query?sql=SELECT+1+FROM+steps+LIMIT+1"
            eventually("steps", lambda: agent.poll() or json.loads(http(steps))["rows"])
            served = ["4101", "--server=127.0.0.1:9810", "--at", self.end_of(example)]
            self.assertEqual(diagnosis("yieldgraph", *served), SLOW_DISK)
            for process in server, agent:
                self.assertNotEqual(Path(f"/proc/{process.pid}").stat().st_uid, 0)

        settings = Path("/etc/yieldgraph/server.toml")
        settings.write_text("# ours\n")
        run(*install)
        self.assertEqual(settings.read_text(), "# ours\n")
        run("dpkg", "--no-triggers", "--purge", "yieldgraph")
        self.assertFalse(settings.exists() or Path("/usr/bin/yieldgraph").exists())
        self.assertTrue(Path("/var/lib/yieldgraph/store.db").exists())

    def end_of(self, example):
        return str(json.loads((example / "steps.jsonl").read_text().splitlines()[-1])["time"])

    def test_all_have_one_version(self):
        version = yieldgraph("--version").stdout.split()[1]
        self.assertEqual(run("dpkg-deb", "--field", made("*.deb"), "Version").strip(), version)
        self.assertEqual(made("*.whl").name.split("-")[1], version)
        manifests = "".join(path.read_text() for path in ROOT.glob("deploy/**/*.yaml"))
        self.assertEqual(set(re.findall(r"image: yieldgraph:(\S+)", manifests)), {version})


class Prefix(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.prefix = cls.enterClassContext(scratch())
        run("cmake", "--install", PROGRAM.parent, "--prefix", cls.prefix)
        cls.share = cls.prefix / "share"

    def test_diagnoses_its_own_example(self):
        example = self.share / "doc/yieldgraph/examples/slow-disk"
        program = self.prefix / "bin/yieldgraph"
        self.assertEqual(diagnosis(program, "4101", "--from", example), SLOW_DISK)

    def test_the_samples_comments_are_settings_that_the_server_takes(self):
        with scratch() as folder:
            sample = (self.share / "doc/yieldgraph/deploy/server.toml").read_text()
            # A key that it does not know would stop it before this wrong option does.
            (folder / "server.toml").write_text(re.sub(r"(?m)^#(?=\S)", "", sample))
            for name in "read-token", "write-token":
                (folder / name).write_text(name)
            done = yieldgraph("serve", "--config", folder / "server.toml", "--retention", "x")
            self.assertRegex(done.stderr, "--retention: 'x' is not")

    def test_the_man_page_has_every_option_of_every_command(self):
        page = self.share / "man/man1/yieldgraph.1.gz"
        text = run("man", "--warnings", "-l", page, env=os.environ | {"MANWIDTH": "500"})
        self.assertNotIn("warning:", text)
        sections = dict(re.findall(r"(?m)^   yieldgraph (\S+).*((?:\n(?: {7}.*)?)*)$", text))
        self.assertEqual(list(sections), commands())
        for command, section in sections.items():
            described = set(re.findall(r"(?m)^ {7}(?:-\w, )?(--[a-z-]+)", section))
            self.assertEqual(described | {"--help"}, options_of(command), command)

    def in_bash(self, *words):
        script = f"""source {self.share}/bash-completion/completions/yieldgraph
            compopt() {{ echo "<$2>"; }}
            COMP_WORDS=(yieldgraph {shlex.join(words)}) COMP_CWORD={len(words)}
            _yieldgraph; echo "${{COMPREPLY[@]}}" """
        return run("bash", "-c", script).split()

    def test_bash_completes(self):
        self.assertEqual(self.in_bash(""), [*commands(), "--help", "--version"])
        for command in commands():
            self.assertEqual(set(self.in_bash(command, "--")), options_of(command))
        for words, offered in (
            (["di"], ["diagnose"]),
            (["yield", "--by", "h"], ["host"]),
            (["yield", "--by", "=", "u"], ["user"]),
            (["diagnose", "--from", "a", "b", ""], ["<default>"]),
            (["inspect", "--json", ""], ["<default>"]),
            (["serve", "--data", ""], ["<dirnames>"]),
            (["diagnose", "--at", ""], []),
            (["diagnose", ""], []),
        ):
            self.assertEqual(self.in_bash(*words), offered, words)

    def test_zsh_completes(self):
        ours, terminal = pty.openpty()
        self.addCleanup(os.close, ours)
        ends = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        settings = {"PATH": os.environ["PATH"], "TERM": "vt100"}
        with subprocess.Popen(["zsh", "-f", "+m"], **ends, env=settings, cwd=self.prefix) as shell:
            os.close(terminal)
            try:
                functions = self.share / "zsh/site-functions"
                keys = f"""fpath+=({functions}); autoload compinit; compinit -D -u
                    yieldgraph() {{ echo "<$*>" }}
                    yieldgraph yie\t--b\tca\t--from=. sh\t/\necho $((6 * 7))end\n"""
                os.write(ours, keys.encode())
                shown, deadline = "", time.monotonic() + PATIENCE_SECONDS
                while "42end" not in shown and time.monotonic() < deadline:
                    if select.select([ours], [], [], 1)[0]:
                        shown += os.read(ours, 4096).decode()
            finally:
                shell.kill()
        self.assertEqual(re.findall(r"<(yield.*)>", shown), ["yield --by=cause --from=. share/"])


class Python(unittest.TestCase):
    def check_install(self, folder, requirement):
        environment = folder / "environment"
        run(PYTHON, "-m", "venv", "--without-pip", environment)
        pip = [PYTHON, "-m", "pip", "--isolated", "--python", environment / "bin/python"]
        run(*pip, "install", "--no-index", "--no-cache-dir", "--find-links", WHEELS, requirement)
        [package] = environment.glob("lib/*/site-packages/yieldgraph")
        sources = ROOT / "python/yieldgraph"
        for source in [*sources.rglob("*.py"), sources / "py.typed"]:
            self.assertTrue((package / source.relative_to(sources)).exists(), source)

        (folder / "train.py").write_text(TRAINING)
        settings = {"VIRTUAL_ENV": environment, "YIELDGRAPH_DIR": "records", "YIELDGRAPH_JOB": "7"}
        run(environment / "bin/yieldgraph-run", "train.py", cwd=folder, env=settings)
        report = json.loads(
            yieldgraph("diagnose", "7", "--from", folder / "records", "--json").stdout
        )
        self.assertEqual((report["verdict"], report["phase"]), ("degraded", "data"))

    def test_the_wheel(self):
        with scratch() as folder:
            self.check_install(folder, made("*.whl"))

    def test_a_git_url(self):
        # Of the files as they are now, which need not be committed.
        with scratch() as folder:
            repository = folder / "repository"
            shutil.copytree(ROOT / "python", repository / "python")
            shutil.copy(ROOT / ".gitignore", repository)
            git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@invalid"]
            for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add it"]:
                run(*git, *words)
            self.check_install(folder, f"git+file://{repository}#subdirectory=python")


if __name__ == "__main__":
    unittest.main()
