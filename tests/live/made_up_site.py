"""A small cluster's files, for which it is known where the time went."""

import json
import random
from itertools import accumulate
from pathlib import Path

from made_up import slurm_time

# 2026-07-06 00:00 UTC.
START = 1783296000
HOUR = 3600
GPUS_PER_HOST = 4
SCRAPE = 60
COUNTERS = {
    "traffic": 'node_infiniband_port_data_transmitted_bytes_total{device="mlx5_0",port="1"',
    "writes": 'node_disk_writes_completed_total{device="nvme1n1"',
}


class Attempt:
    """Its methods each add some time. A sound step takes 20 s: 16 of compute, 4 of transfer."""

    def __init__(self, site, job, start, places, user, evidence):
        self.site, self.job, self.start, self.places = site, job, start, places
        self.user, self.evidence = user, evidence
        self.time, self.step, self.state = start, 0, "RUNNING"
        # Each is a start, an end, and the levels of signals: one for all places, or one for each.
        self.loads = []

    def rest(self, seconds, utilisation=0, writes=0):
        self.loads.append((self.time, self.time + seconds, {"busy": utilisation, "writes": writes}))
        self.time += seconds
        return self

    def hang(self, seconds):
        return self.rest(seconds, 100)

    def resume(self, step):
        self.step = step
        return self

    def train(self, steps, late=0, data=0, transfer=0, save_every=0, seen=True, busier=()):
        """The first rank computes for `late` more seconds, and the last loads for `data`.

        `busier` has, for each rank, the further seconds of a step that its tensor cores work for.
        """
        for _ in range(steps):
            self.step += 1
            compute = [16 * self.site.noise.gauss(1, 0.002) for _ in self.places]
            compute[0] += late
            loading = [0] * (len(compute) - 1) + [data]
            length = max(map(sum, zip(compute, loading, strict=True))) + 4 + transfer
            save = 30 if save_every and self.step % save_every == 0 else 0
            tensor = [0.5 * (20 + more) / length for more in busier or [0] * len(compute)]
            levels = {"busy": 97, "tensor": tensor, "traffic": 2e10 / length}
            self.loads.append((self.time, self.time + length, levels))
            self.time += length
            self._log(length, seen)
            self.rest(save, writes=1000)
            if seen and self.evidence == "steps":
                self._record(length, save, compute, loading)
        return self

    def end(self, state):
        self.state, self.time = state, round(self.time + 0.5)
        return self

    def _log(self, length, seen):
        if seen and self.evidence == "log":
            self.site.logs.setdefault(self.job, []).append(
                f" [{slurm_time(self.time)}] iteration {self.step}/ 99999 | elapsed time per "
                f"iteration (ms): {1000 * length:.1f} | throughput per GPU (TFLOP/s/GPU): "
                f"{8000 / length:.3f} | global batch size: 64 |\n"
            )

    def _record(self, length, save, compute, loading):
        for rank, (host, gpu) in enumerate(self.places):
            record = {"job": self.job, "host": host, "gpu": gpu, "rank": rank, "step": self.step}
            record |= {"world_size": len(compute), "time": self.time, "step_s": length + save}
            record |= {"compute_s": compute[rank], "data_s": loading[rank], "checkpoint_s": save}
            record |= {"comm_s": length - compute[rank] - loading[rank], "tokens": 1000}
            self.site.records.append(record | {"flops": 8e15})

    def sacct_row(self):
        end = None if self.state == "RUNNING" else self.time
        hosts = ",".join(dict.fromkeys(host for host, _ in self.places))
        cells = [self.job, f"run-{self.job}", self.user, f"team-{self.user[0]}", self.state]
        cells += [slurm_time(self.start), slurm_time(end), hosts, f"gres/gpu={len(self.places)}"]
        return "|".join(cells) + "\n"


def whole(*hosts):
    return [(host, gpu) for host in hosts for gpu in range(GPUS_PER_HOST)]


class Site:
    def __init__(self, seed=1, exporters=False, counters=()):
        """`counters` names those of COUNTERS that its hosts export."""
        self.noise, self.exporters, self.counters = random.Random(seed), exporters, counters
        self.attempts, self.records, self.logs, self.outages = [], [], {}, []
        # Periods in which nothing is scraped.
        self.blackouts = []

    def run(self, job, start, places, user="ana", evidence="steps"):
        self.attempts.append(Attempt(self, job, round(start), places, user, evidence))
        return self.attempts[-1]

    def files(self):
        header = "JobID|JobName|User|Account|State|Start|End|NodeList|AllocTRES\n"
        files = {"sacct.txt": header + "".join(each.sacct_row() for each in self.attempts)}
        files["steps.jsonl"] = "".join(json.dumps(record) + "\n" for record in self.records)
        files |= {f"slurm-{job}.out": "".join(lines) for job, lines in self.logs.items()}
        if self.outages:
            rows = [",".join(map(str, outage)) + "\n" for outage in self.outages]
            files["outages.csv"] = "host,state,start,end\n" + "".join(rows)
        if self.exporters:
            files["metrics.prom"] = "".join(self._samples())
        return {name: text for name, text in files.items() if text}

    def write(self, folder: Path):
        folder.mkdir(exist_ok=True)
        for name, text in self.files().items():
            (folder / name).write_text(text)
        return folder

    def _curve(self, signal, place, count):
        """Its mean over each scrape."""
        curve = [0] * (count + 1)
        for attempt in (each for each in self.attempts if place in each.places):
            for start, end, levels in attempt.loads:
                level = levels.get(signal, 0)
                if isinstance(level, list):
                    level = level[attempt.places.index(place)]
                for i in range(int(start - START) // SCRAPE, int(end - START) // SCRAPE + 1):
                    share = min(end, START + (i + 1) * SCRAPE) - max(start, START + i * SCRAPE)
                    curve[i + 1] += level * share / SCRAPE
        return curve[:count]

    def _series(self):
        count = int(max(each.time for each in self.attempts) - START) // SCRAPE + 1
        hosts = sorted({host for each in self.attempts for host, _ in each.places})
        for signal, metric in {"busy": "DEV_GPU_UTIL", "tensor": "PROF_PIPE_TENSOR_ACTIVE"}.items():
            for host, gpu in whole(*hosts):
                labels = f'gpu="{gpu}",UUID="GPU-a{host[1:]}{gpu}",Hostname="{host}"'
                series = f'DCGM_FI_{metric}{{{labels},modelName="NVIDIA H100 80GB HBM3"}}'
                yield series, self._curve(signal, (host, gpu), count)
        for signal in self.counters:
            for host in hosts:
                rises = (SCRAPE * rate for rate in self._curve(signal, (host, 0), count))
                yield f'{COUNTERS[signal]},instance="{host}:9100"}}', accumulate(rises)

    def _samples(self):
        for series, values in self._series():
            for i, value in enumerate(values):
                time = START + i * SCRAPE
                if not any(start <= time < end for start, end in self.blackouts):
                    yield f"{series} {value:.4f} {time * 1000}\n"


def random_site(seed):
    """Jobs that share hosts, with overlapping faults, requeues, restarts and gaps in all data."""
    chance = random.Random(seed)
    site = Site(seed, exporters=chance.random() < 0.7, counters=COUNTERS if seed % 2 else ())
    halves = [[(host, gpu) for host in ("n0", "n1") for gpu in pair] for pair in ((0, 1), (2, 3))]
    for number, places in enumerate([*halves, whole("n2")]):
        evidence = chance.choice(["steps", "steps", "log", "none"])
        user = chance.choice(["ana", "abe", "bo"])
        time, step = START + chance.uniform(0, HOUR), 0
        for left in reversed(range(chance.randint(1, 3))):
            attempt = site.run(str(100 + number), time, places, user, evidence).resume(step)
            attempt.rest(chance.uniform(0, 400))
            for _ in range(chance.randint(0, 4)):
                faults = {
                    name: chance.choice([0, 0, 3, 9]) for name in ("late", "data", "transfer")
                }
                seen = chance.random() < 0.8
                attempt.train(chance.randint(1, 90), **faults, save_every=40, seen=seen)
                if chance.random() < 0.3:
                    attempt.rest(chance.choice([40, 700, 5000]), chance.choice([0, 100]))
                if chance.random() < 0.15:
                    attempt.resume(attempt.step // 40 * 40)
            attempt.hang(chance.choice([1, 1, 600, 4000]))
            ends = ["NODE_FAIL", "REQUEUED"] if left else ["COMPLETED", "FAILED", "TIMEOUT"]
            attempt.end(chance.choice(ends))
            time, step = attempt.time + chance.choice([0, 30, 5000]), attempt.step // 40 * 40
    for _ in range(chance.randint(0, 4)):
        start = START + chance.randint(0, 3 * HOUR)
        site.blackouts.append((start, start + chance.randint(60, 2 * HOUR)))
        host, state = chance.choice(["n0", "n2"]), chance.choice(["down", "drain"])
        site.outages.append((host, state, start - 600, start + chance.randint(0, HOUR)))
    return site
