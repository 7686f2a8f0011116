#!/usr/bin/env python3
"""Compares `yieldgraph yield` with the simulator's truth. See docs/yield.md."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

# A kind of loss is judged where it is at least this share of the reserved hours, in the truth or in
# the answer. Below that, 5% of it is less than the noise of the steps.
LEAST_SHARE = 0.01
KIND_TOLERANCE = 0.05
YIELD_TOLERANCE = 0.05
LEAST_RATE = 0.9
HEALTHY_EVERY = 10
REQUEUE_EVERY = 3


def run(program: str, *arguments: str) -> str:
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout


def simulate(program: str, out: Path, seed: int, evidence: str) -> Any:
    """The truth of one incident."""
    truth_file = Path(f"{out}.truth.json")
    if not truth_file.exists():
        fault = "none" if seed % HEALTHY_EVERY == 0 else "random"
        options = ["--seed", str(seed), "--gpus", "32", "--evidence", evidence, "--fault", fault]
        if seed % REQUEUE_EVERY == 0:
            options.append("--requeue")
        run(program, "simulate", "--out", str(out), *options)
    return json.loads(truth_file.read_text())


def errors_of(program: str, out: Path, truth: Any, *options: str) -> dict[str, float]:
    """Of the yield, and with steps of each kind of loss that is large enough."""
    true = truth["planted"]["ledger"]
    data = ["--from", str(out), "--timezone", "UTC"]
    period = ["--at", f"{true['to']:.3f}", "--window", f"{true['to'] - true['from']:.3f}"]
    (row,) = json.loads(run(program, "yield", truth["job"], "--json", *data, *period, *options))[
        "rows"
    ]
    reserved = true["reserved_gpu_hours"]
    found = {"yield": row["yield"] - true["useful_gpu_hours"] / reserved}
    for kind, hours in row["lost"].items() if truth["evidence"] == "steps" else ():
        expected = true["lost"].get(kind, 0)
        if max(hours, expected) >= LEAST_SHARE * reserved:
            found[kind] = hours / expected - 1 if expected > 0 else 1
    return found


def judge(program: str, out: Path, truth: Any) -> dict[str, float]:
    """Errors, by the names of their rows in the table."""
    level = "from the start" if truth["shape"] == "from-start" else "with a past"
    found = {f"{level}: {name}": error for name, error in errors_of(program, out, truth).items()}
    # With no healthy past, only a declared target can tell all that was lost.
    if truth["shape"] == "from-start" and truth["evidence"] == "steps":
        target = f"step_s={truth['planted']['ledger']['sound_step_s']}"
        declared = errors_of(program, out, truth, "--target", target)
        found[f"{level}, with a target: yield"] = declared["yield"]
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/yieldgraph")
    parser.add_argument("--seed", type=int, default=1, help="of the first incident")
    parser.add_argument("--count", type=int, default=40, help="incidents at each level")
    parser.add_argument("--evidence", nargs="+", default=["steps", "exporters"])
    parser.add_argument("--keep", type=Path, help="a folder in which incidents are reused")
    options = parser.parse_args()

    errors: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for evidence in options.evidence:
            for seed in range(options.seed, options.seed + options.count):
                out = (options.keep or Path(scratch)) / f"{evidence}-{seed}"
                truth = simulate(options.program, out, seed, evidence)
                for name, error in judge(options.program, out, truth).items():
                    errors[f"{evidence}, {name}"].append(abs(error))
                    if abs(error) > (YIELD_TOLERANCE if name.endswith("yield") else KIND_TOLERANCE):
                        case = f"{evidence} seed {seed}, {truth['fault']} {truth['shape']}"
                        case += ", requeued" if seed % REQUEUE_EVERY == 0 else ""
                        print(f"miss: {case}: {name} is off by {100 * error:+.1f}")

    print(f"{'':48}{'within 5':>12}{'median':>9}{'worst':>9}")
    judged: dict[str, list[bool]] = defaultdict(list)
    for name, sizes in sorted(errors.items()):
        tolerance = YIELD_TOLERANCE if name.endswith("yield") else KIND_TOLERANCE
        hits = [size <= tolerance for size in sizes]
        share = f"{sum(hits)} of {len(hits)}"
        print(f"{name:48}{share:>12}{100 * statistics.median(sizes):9.1f}{100 * max(sizes):9.1f}")
        if "with a past" in name:
            judged[name if name.endswith("yield") else "kinds"] += hits
    return 0 if all(statistics.mean(hits) >= LEAST_RATE for hits in judged.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
