"""The manual's pages, the code that stands in them, and the options that they may name."""

import functools
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from daemons import PROGRAM, ROOT, run

FENCED = r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$"
INDENTED = r"(?<=\n\n)(?P<indented>(?: {4}.*\n)+)"
CODE = re.compile(f"{FENCED}|{INDENTED}", re.MULTILINE)


@dataclass
class Block:
    language: str
    text: str


@dataclass
class Command:
    line: str
    # The lines of its output that the page shows. "…" stands for any text.
    shown: list[str]


@functools.cache
def options_of(command):
    """Those that its help lists, and not those that a description mentions."""
    return set(re.findall(r"(?m)^  (?:-\w, ?)?(--[a-z-]+)", run(PROGRAM, command, "--help")))


def pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")])


def prose_of(page):
    return CODE.sub("", page.read_text())


def blocks_of(page, *languages):
    """An indented block counts as `sh`."""
    blocks = [
        Block("sh", textwrap.dedent(found["indented"]))
        if found["indented"]
        else Block(found["language"], found["fenced"])
        for found in CODE.finditer(page.read_text())
    ]
    return [block for block in blocks if block.language in languages]


def commands_of(page):
    """In a `console` block, a command follows "$ " and the other lines are its output."""
    commands = []
    for block in blocks_of(page, "sh", "console"):
        # A synopsis goes on without a backslash.
        for line in re.sub(r"\\\n| *\n +(?=\[-)", " ", block.text).splitlines():
            if block.language == "sh" or line.startswith("$ "):
                commands.append(Command(re.sub(r"^\$ |(^|\s+)#.*", "", line).strip(), []))
            elif line.strip():
                commands[-1].shown.append(line)
    return [command for command in commands if command.line]
