#!/usr/bin/env python3
"""Checks that docs/causes/ says what the catalogue does. With --fix, it makes it so.

A page has a section for each fault of its family. The prose is left alone; the list is made here.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Entry = dict[str, Any]


class Catalogue:
    def __init__(self) -> None:
        # The commonest faults come first.
        paths = sorted(ROOT.glob("catalog/*.toml"), key=lambda path: (path.stem != "faults", path))
        files = [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]
        self.faults = {name: one for file in files for name, one in file.get("fault", {}).items()}
        self.checks = [one for file in files for one in file.get("check", [])]
        self.events = [one for file in files for one in file.get("event", [])]


def event_name(event: Entry) -> str:
    codes = ", ".join(map(str, event.get("codes", [])))
    return f"`{event['kind']}` {codes}".strip()


def facts(catalogue: Catalogue, name: str) -> Iterator[tuple[str, str]]:
    fault = catalogue.faults[name]
    checks = [check for check in catalogue.checks if check["fault"] == name]
    yield "Signals", ", ".join(f"`{check['signal']}`" for check in checks)
    events = [event for event in catalogue.events if event.get("fault") == name]
    yield "Events", "; ".join(map(event_name, events))
    effects = [f"slows {' or '.join(fault['phases'])}"] if fault.get("phases") else []
    effects += ["can hang or crash a job"] if fault.get("stops") else []
    yield "Effect", "; ".join(effects)
    yield "Drain", "yes, on strong evidence" if fault.get("drain") else "no"
    yield "Advice", fault.get("advice", "")
    commands = [f"`{fault['confirm_with']}`"] if "confirm_with" in fault else []
    if "confirm_at_switch" in fault:
        commands.append(f"at a switch, `{fault['confirm_at_switch']}`")
    yield "Confirm with", "; ".join(commands)


def page_of(catalogue: Catalogue, family: str, old: str) -> str:
    introduction, *rest = re.split(r"(?m)^## (.*)\n", old)
    bodies = dict(zip(rest[::2], rest[1::2], strict=True))
    parts = [introduction.strip()]
    for name, fault in catalogue.faults.items():
        if fault["family"] == family:
            prose = re.sub(r"(?m)^- \*\*.*\n", "", bodies.get(name, "")).strip()
            lines = [f"- **{title}:** {text}" for title, text in facts(catalogue, name) if text]
            parts += filter(None, [f"## {name}", prose, "\n".join(lines)])
    return "\n\n".join(parts) + "\n"


def index_of(catalogue: Catalogue, old: str) -> str:
    def row(found: re.Match[str]) -> str:
        names = sorted(name for name, one in catalogue.faults.items() if one["family"] == found[2])
        return f"{found[1]} {', '.join(f'[{name}]({found[2]}.md#{name})' for name in names)} |"

    return re.sub(r"(?m)^(\| \[[^]]*\]\((\w+)\.md\) \|).*", row, old)


def main(fix: bool) -> int:
    catalogue = Catalogue()
    status = 0
    for name in sorted({"README", *(fault["family"] for fault in catalogue.faults.values())}):
        path = ROOT / f"docs/causes/{name}.md"
        old = path.read_text(encoding="utf-8")
        new = index_of(catalogue, old) if name == "README" else page_of(catalogue, name, old)
        if new != old and fix:
            path.write_text(new, encoding="utf-8")
        elif new != old:
            print(f"{path.relative_to(ROOT)} differs from the catalogue: run make format")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(fix=sys.argv[1:] == ["--fix"]))
