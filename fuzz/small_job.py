"""Files of one small job that slows down. Real incidents, cut to a seed's size, show nothing."""

import json

START = 1_779_000_000
RANKS = range(4)


def lines(records: list[dict[str, object]]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def steps() -> str:
    records: list[dict[str, object]] = []
    time = START
    for step in range(36):
        length = 20 if step < 20 else 40
        time += length
        for rank in RANKS:
            work = length - 5 if rank == 1 else 15
            place = {"host": f"n{rank // 2}", "gpu": rank % 2, "rank": rank}
            records.append(
                place | {"step": step, "time": time, "step_s": length, "compute_s": work}
            )
    return lines(records)


def metrics() -> str:
    records: list[dict[str, object]] = []
    for name, usual, faulty in (
        ("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 0.6, 0.3),
        ("DCGM_FI_DEV_SM_CLOCK", 1980, 900),
        ("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", 0, 64),
        ("DCGM_FI_DEV_XID_ERRORS", 0, 79),
    ):
        for rank in RANKS:
            later = faulty if rank == 1 or "TENSOR" in name else usual
            labels = {"__name__": name, "Hostname": f"n{rank // 2}", "gpu": str(rank % 2)}
            times = [START + 40 * i for i in range(26)]
            values = [usual] * 10 + [later] * 16
            records.append({"metric": labels, "values": values, "timestamps": times})
    return lines(records)


def query_answer() -> str:
    series = [
        {
            "metric": record["metric"],
            "values": [
                [time, str(value)]
                for time, value in zip(record["timestamps"], record["values"], strict=True)
            ],
        }
        for record in map(json.loads, metrics().splitlines())
    ]
    return lines([{"status": "success", "data": {"resultType": "matrix", "result": series}}])


def log() -> str:
    return "".join(
        f"[2026-05-17 06:{40 + step // 3}:{step % 3 * 20:02}] iteration {step}/ 99 | "
        f"elapsed time per iteration (ms): {9000 if step < 20 else 19000}.0 |\n"
        for step in range(1, 40)
    )


def in_job_records() -> tuple[str, str]:
    """The step timer's and the NCCL plugin's, of a job whose rank 1 hangs."""
    timer, plugin = [], []
    end = 1779000030
    for rank in range(2):
        who = {"job": "7", "host": f"n{rank}", "rank": rank, "world_size": 2, "time": end + 99}
        beat = {"yieldgraph": "heartbeat", **who, "since": end, "stack": "a.py:1 in f\nb.py:2 in g"}
        timer.append(beat | {"step": 9, "phase": ("communication", "data")[rank], "dropped": 1})
        timer.append({"yieldgraph": "group", **who, "name": "0", "ranks": [0, 1]})
        group = {"group": "0x1", "group_rank": rank, "group_size": 2, "function": "AllReduce"}
        calls = [[number, end - 12 + number, 2e6, 0.2 - rank / 10] for number in range(12)]
        plugin.append({"yieldgraph": "nccl", **who, "gpu": 0, **group, "calls": calls})
        plugin.append(beat | {"phase": ("nccl-running", "nccl-idle")[rank]})
    return "\n".join(map(json.dumps, timer)), "\n".join(map(json.dumps, plugin))


def incidents() -> list[list[tuple[str, bytes]]]:
    files = {
        "steps.jsonl": steps(),
        "export.jsonl": metrics(),
        "slurm-7.out": log(),
        "sacct.txt": "JobID|State|Start|End|NodeList|AllocTRES\n"
        "7|RUNNING|2026-05-17T06:40:00|Unknown|n[0-1]|gres/gpu=4\n",
        "n0/infiniband/mlx5_0/ports/1/state": "1: DOWN\n",
    }
    common = list(files)[3:]
    files["in-job.jsonl"] = "\n".join(in_job_records())
    return [
        [(name, files[name].encode()) for name in [*chosen, *common]]
        for chosen in (
            ["steps.jsonl"],
            ["export.jsonl"],
            ["slurm-7.out"],
            list(files)[:2],
            ["steps.jsonl", "in-job.jsonl"],
        )
    ]
