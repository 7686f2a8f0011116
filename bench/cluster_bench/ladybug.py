"""A job's subgraph, as the graph database Ladybug finds it in our export of the whole graph."""

import csv
import io
import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .servers import Yieldgraph

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parents[1] / "tests/query/ladybug/package.json"
LOAD = [
    "CREATE NODE TABLE Entity(id STRING PRIMARY KEY)",
    "CREATE REL TABLE Needs(FROM Entity TO Entity, valid_from DOUBLE, valid_to DOUBLE)",
    "COPY Entity FROM 'entities.csv' (header = false)",
    "COPY Needs FROM 'needs.csv' (header = false)",
]
FAR = "1e18"


def needs_of(relations: list[dict[str, str]]) -> Iterator[tuple[str, str, str, str]]:
    """Turns each relation to point away from the job, so that one plain walk finds the subgraph.

    Ladybug is not charged for this. On the export as it is, its query is many times slower.
    """
    between_switches = {
        end
        for each in relations
        if each["kind"] == "cabled" and each["source"].startswith("port/")
        for end in (each["source"], each["target"])
    }
    for each in relations:
        source, target = each["source"], each["target"]
        held = (each["valid_from"] or f"-{FAR}", each["valid_to"] or FAR)
        is_around = source.startswith(("rack/", "network/", "switch/"))
        if target in between_switches or not is_around:
            yield source, target, *held
        if target in between_switches or is_around:
            yield target, source, *held


def walk(job: str, at: float) -> str:
    return f"""MATCH (:Entity {{id: 'job/{job}'}})
        -[:Needs* SHORTEST 1..30 (r, _ | WHERE r.valid_from <= {at} AND {at} < r.valid_to)]->
        (found:Entity) RETURN count(*) + 1 AS entities"""


def subgraph(server: Yieldgraph, job: str, at: float, runs: int) -> tuple[float, int]:
    """The median CPU time, and the number of entities."""

    def exported(table: str) -> list[dict[str, str]]:
        text = server.fetch("/api/v1/export", format="csv", table=table).decode()
        return list(csv.DictReader(io.StringIO(text)))

    subprocess.run([HERE.parents[1] / "scripts/install-ladybug"], check=True)
    with (server.folder / "entities.csv").open("w") as file:
        csv.writer(file).writerows({(each["id"],) for each in exported("entities")})
    with (server.folder / "needs.csv").open("w") as file:
        csv.writer(file).writerows(needs_of(exported("relations")))
    # Its first walk warms it up.
    statements = json.dumps([*LOAD, *[walk(job, at)] * (1 + runs)])
    printed = subprocess.check_output(
        ["node", HERE / "ladybug.mjs"], input=statements, text=True, cwd=server.folder
    )
    answers = json.loads(printed)[-runs:]
    return statistics.median(each["seconds"] for each in answers), answers[0]["row"]["entities"]
