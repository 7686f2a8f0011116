"""How often the server finds fault with a healthy job, among the simulator's noise and decoys."""

import itertools
import math
from dataclasses import replace
from typing import Any

from .load import DAY, simulated
from .options import BenchError, Options, note, print_table
from .servers import Yieldgraph

GPUS = 1024
MINUTES = 60
SECONDS_BETWEEN_LOOKS = 300


def is_alarm(diagnosis: dict[str, Any]) -> bool:
    return diagnosis["verdict"] not in ("healthy", "unknown") or bool(diagnosis["causes"])


def watch_one_job(options: Options, gpus: int) -> tuple[int, float]:
    """Returns the alarms, each of one or more looks in a row, and the GPU-days with a verdict."""
    with (
        simulated(options, gpus, MINUTES) as cluster,
        options.scratch() as folder,
        Yieldgraph(options.program, folder) as server,
    ):
        server.learn_of(cluster)
        alarms, was_alarmed, judged = 0, False, cluster.start
        for sent in range(cluster.start, cluster.end, SECONDS_BETWEEN_LOOKS):
            now = sent + SECONDS_BETWEEN_LOOKS
            cluster.feed(server.url, sent, now, steps=True)
            if now <= cluster.job_start:
                continue
            answer = server.diagnose(cluster.job, at=now)
            if is_alarm(answer) and not was_alarmed:
                alarms += 1
                note(f"false alarm with seed {options.seed}: {answer['summary']}")
            was_alarmed = is_alarm(answer)
            if answer["verdict"] != "unknown":
                judged = now
    seconds = min(judged, cluster.job_end) - max(cluster.start, cluster.job_start)
    return alarms, gpus * max(seconds, 0) / DAY


def upper_bound(count: int) -> float:
    """Of a Poisson mean, with 95% confidence, by Byar's approximation."""
    return (count + 1) * (1 - 1 / (9 * (count + 1)) + 1.645 / (3 * math.sqrt(count + 1))) ** 3


def report(options: Options) -> None:
    gpus = min(GPUS, options.gpus)
    jobs, alarms, gpu_days = 0, 0, 0.0
    for jobs in itertools.count(1):
        found, days = watch_one_job(replace(options, fault="none", seed=options.seed + jobs), gpus)
        if days == 0:
            raise BenchError(f"the job of seed {options.seed + jobs} got no verdict")
        alarms += found
        gpu_days += days
        if gpu_days >= options.gpu_days:
            break
    print(f"Healthy simulated jobs of {gpus:,} GPUs, {MINUTES} minutes each\n")
    rates = (f"{1000 * count / gpu_days:.1f}" for count in (alarms, upper_bound(alarms)))
    heading = ["jobs", "GPU-days", "false alarms", "per 1,000 GPU-days", "at most, with 95%"]
    print_table([heading, [str(jobs), f"{gpu_days:,.0f}", str(alarms), *rates]])
