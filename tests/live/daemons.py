"""Starts other people's programs for a test, on loopback, and ends them with it."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("YIELDGRAPH", ROOT / "build/yieldgraph")).resolve()
PATIENCE_SECONDS = 180
os.environ.update(no_proxy="*", TZ="UTC")

Result = TypeVar("Result")


def require(*programs: str) -> None:
    missing = [name for name in programs if shutil.which(name) is None]
    if missing:
        raise unittest.SkipTest(f"{', '.join(missing)} not found: scripts/install-packages rigs")


def eventually(what: str, look: Callable[[], Result | None], pause: float = 0.25) -> Result:
    """The first true result of `look`. A refused connection only means "not yet"."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    last: object = None
    while time.monotonic() < deadline:
        try:
            if result := look():
                return result
        except (OSError, subprocess.CalledProcessError) as error:
            last = error
        time.sleep(pause)
    raise AssertionError(f"gave up waiting for {what}; last error: {last}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def http(url: str, body: bytes | None = None) -> bytes:
    with urllib.request.urlopen(url, body, timeout=PATIENCE_SECONDS) as answer:
        return bytes(answer.read())


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="yieldgraph-") as folder:
        yield Path(folder)


@contextmanager
def daemon(words: Sequence[str | Path], log: Path, **options: Any) -> Iterator[Any]:
    with log.open("a") as output:
        process = subprocess.Popen(words, stdout=output, stderr=output, cwd=log.parent, **options)
    with process:
        try:
            yield process
        finally:
            process.kill()


def run(*words: str | Path, **options: Any) -> str:
    """All that a command prints. It must succeed."""
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    return str(done.stdout + done.stderr)


def yieldgraph(*words: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, *words], capture_output=True, text=True, env=os.environ | settings, check=False
    )


def answer(*words: str | Path, **settings: str) -> Any:
    done = yieldgraph(*words, "--json", **settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
