#!/usr/bin/env python3
"""Measures the server on simulated clusters, beside VictoriaMetrics, Prometheus and Ladybug.

docs/performance.md has the method. Exits with 1 where an answer is wrong or a measure fails; a
ratio that falls short is only marked.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cluster_bench import alarms, conditions, scale, team
from cluster_bench.comparison import PEERS, ROWS, compare
from cluster_bench.options import BenchError, Options, note

ROOT = Path(__file__).resolve().parent.parent
PARTS = (*ROWS, "alarms", "scale", "team")
QUICK = {
    "gpus": 512,
    "minutes": 32,
    "sizes": [512],
    "live_seconds": 10,
    "gpu_days": 20,
    "scrape_interval": 1,
}


def names_from(known: tuple[str, ...], text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if not set(names) <= set(known):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(known)}")
    return names


def parse_arguments() -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; else all")
    add("--quick", action="store_true", help="512 GPUs, and less of everything")
    add("--program", type=Path, default=ROOT / "build/yieldgraph", help="the server")
    add("--generator", type=Path, default=ROOT / "build/yieldgraph-load", help="of the load")
    add("--folder", type=Path, help="for the servers' data: on a real disk, so that syncs count")
    add("--profile", type=Path, help="a folder for perf's record of each measure of ours")
    add(
        "--peers",
        type=lambda text: names_from(PEERS, text),
        default=",".join(PEERS),
        help="or none",
    )
    add("--gpus", type=int, default=4096, help="of the job in the comparison")
    add("--minutes", type=int, default=60, help="of data in the comparison")
    add("--prometheus-minutes", type=int, default=4, help="of those, since it is slow")
    add("--shards", type=int, default=16, help="of remote write; 1 keeps the hosts' order")
    add("--seed", type=int, default=1, help="each gives another cluster")
    add("--fault", default="thermal", help="one of the simulator's that comes suddenly")
    add("--runs", type=int, default=3, help="of each question; the median counts")
    add("--scrape-interval", type=float, default=5, help="seconds; 25 are measured")
    add("--plain", action="store_true", help="exporters do not gzip")
    add(
        "--sizes",
        type=lambda text: [int(size) for size in text.split(",")],
        default="512,4096,16384,100000",
        help="GPUs, for scale",
    )
    add("--scale-minutes", type=int, default=30, help="of data at each size")
    add("--live-seconds", type=int, default=30, help="at the cluster's own pace")
    add("--gpu-days", type=float, default=250, help="healthy ones, for alarms")
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    args = vars(parser.parse_args())
    parts = args.pop("parts") or list(PARTS)
    if not set(parts) <= set(PARTS):
        parser.error(f"a part is one of {', '.join(PARTS)}")
    del args["quick"]
    options = Options(**args)
    if min(options.shards, options.runs, options.live_seconds, options.prometheus_minutes) < 1:
        parser.error("--shards, --runs, --live-seconds and --prometheus-minutes must be positive")
    for program in (options.program, options.generator):
        if not program.is_file():
            parser.error(f"there is no {program}; `make bench` builds it")
    return parts, options


def has_passed(name: str, part: Callable[[Options], None], options: Options) -> bool:
    """A part that fails does not stop the others."""
    start = time.monotonic()
    try:
        part(options)
    except (BenchError, OSError) as error:
        print(f"bench: {name}: {error}", file=sys.stderr)
        return False
    finally:
        note(f"{name} took {time.monotonic() - start:.0f} s")
    return True


def main() -> int:
    parts, options = parse_arguments()
    # Each target has a port, and each scraper a connection to it.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    conditions.report(options)
    work: dict[str, Callable[[Options], None]] = {}
    if rows := [row for row in ROWS if row in parts]:
        work["the comparison"] = partial(compare, rows)
    if "alarms" in parts:
        work["alarms"] = alarms.report
    if "scale" in parts:
        work["scale"] = scale.report
    if "team" in parts and "victoria" in options.peers:
        work["the team"] = team.report
    passed = [has_passed(name, part, options) for name, part in work.items()]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
