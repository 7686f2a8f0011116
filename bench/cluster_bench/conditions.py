"""The hardware and the versions, which every figure depends on."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from .ladybug import PACKAGE
from .options import Options

PEER_PROGRAMS = {"victoria": "victoria-metrics", "prometheus": "prometheus"}


def version_of(program: str | Path) -> str:
    if shutil.which(program) is None:
        return "is not installed"
    # Debian's VictoriaMetrics does not know its own.
    for command in ([program, "--version"], ["dpkg-query", "--show", program]):
        if shutil.which(command[0]):
            said = subprocess.run(command, capture_output=True, text=True, check=False)
            if found := re.search(r"\d+\.\d+\.\d+", said.stdout + said.stderr):
                return found[0]
    return "of an unknown version"


def report(options: Options) -> None:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    print(
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine},"
        f" {memory / 2**30:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start"
    )
    versions = [f"yieldgraph {version_of(options.program.resolve())}"]
    versions += [
        f"{program} {version_of(program)}"
        for peer, program in PEER_PROGRAMS.items()
        if peer in options.peers
    ]
    if "ladybug" in options.peers:
        versions.append(
            f"Ladybug {json.loads(PACKAGE.read_text())['devDependencies']['@ladybugdb/core']}"
        )
    print(", ".join(versions), end="\n\n", flush=True)
