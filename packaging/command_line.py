"""The program's commands and options, read from what it prints for --help."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# CLI11 starts each description here, on the next line if the option leaves no room.
DESCRIPTION_COLUMN = 30
SIGNATURE = re.compile(
    r"(?P<names>-[\w-]+(?:,\s*-[\w-]+)*|[\w-]+)"
    r"(?: (?P<value>(?!REQUIRED)[A-Z]+(?::[A-Z]+)?)\b(?:=(?P<default>\S+))?)?"
    r"(?P<rest>.*)"
)


@dataclass
class Entry:
    """An option, a positional argument, or a command in the program's list."""

    names: list[str]
    help: str
    value: str = ""
    default: str = ""
    variable: str = ""
    repeats: bool = False
    required: bool = False
    needs: list[str] = field(default_factory=list)
    excludes: list[str] = field(default_factory=list)

    @property
    def is_option(self) -> bool:
        return self.names[0].startswith("-")

    @property
    def takes(self) -> str:
        """What a shell can complete its value with: "file", "folder" or "text"; "" for a flag."""
        kind = self.value if self.is_option else self.names[0]
        if kind in ("FILE", "PATH") or (self.repeats and not kind):
            return "file"
        return "folder" if kind in ("DIR", "TO") else "text" if kind else ""

    @property
    def choices(self) -> list[str]:
        """The values, where the description is only a list of them."""
        words = re.split(r", | or ", re.sub(r" \(.*?\)", "", self.help))
        return words if len(words) > 1 and all(re.fullmatch(r"[a-z-]+", w) for w in words) else []


@dataclass
class Command:
    name: str
    summary: str = ""
    usage: str = ""
    groups: dict[str, list[Entry]] = field(default_factory=dict)
    footer: list[str] = field(default_factory=list)

    @property
    def options(self) -> list[Entry]:
        return [entry for group in self.groups.values() for entry in group if entry.is_option]

    @property
    def positionals(self) -> list[Entry]:
        return self.groups.get("Positionals", [])


@dataclass
class CommandLine:
    version: str
    top: Command
    commands: list[Command]


def entry_of(first: str, more: list[str]) -> Entry:
    signature, description = first[:DESCRIPTION_COLUMN], first[DESCRIPTION_COLUMN:]
    if more and not signature.endswith("  "):
        signature, description = first, ""
    parts = SIGNATURE.fullmatch(signature.strip())
    if parts is None:
        raise ValueError(f"this line of --help is not understood: {first}")
    rest = parts["rest"]

    def options_after(title: str) -> list[str]:
        listed = re.search(rf"{title}:((?: -[\w-]+)+)", rest)
        return listed[1].split() if listed else []

    variable = re.search(r"\(Env:(\w+)\)", rest)
    return Entry(
        names=re.split(r",\s*", parts["names"]),
        help=" ".join(" ".join([description, *more]).split()),
        value=parts["value"] or "",
        default=parts["default"] or "",
        variable=variable[1] if variable else "",
        repeats="..." in rest,
        required="REQUIRED" in rest,
        needs=options_after("Needs"),
        excludes=options_after("Excludes"),
    )


def paragraphs(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each line, with the indented lines of description under it."""
    for found in re.finditer(rf"^(.*\S.*)((?:\n {{{DESCRIPTION_COLUMN}}}.*)*)", text, re.MULTILINE):
        yield found[1], found[2].splitlines()[1:]


def command_of(name: str, text: str) -> Command:
    command = Command(name)
    group: list[Entry] | None = None
    for line, more in paragraphs(text):
        if not command.usage and "[OPTIONS]" in line:
            command.usage = line[line.index("[OPTIONS]") :].strip()
        elif not command.usage:
            command.summary = f"{command.summary} {line}".strip()
        elif re.fullmatch(r"\w[\w ]*:", line):
            group = command.groups.setdefault(line[:-1].capitalize(), [])
        elif group is not None and line.startswith(" "):
            group.append(entry_of(line, more))
        else:
            command.footer.append(line.strip())
    if not command.options:
        raise ValueError(f"the help of {name} lists no options:\n{text}")
    return command


def read_command_line(program: Path) -> CommandLine:
    def printed(*words: str) -> str:
        return subprocess.check_output([program, *words], encoding="utf-8")

    top = command_of("yieldgraph", printed("--help"))
    names = [entry.names[0] for entry in top.groups["Subcommands"]]
    commands = [command_of(name, printed(name, "--help")) for name in names]
    return CommandLine(printed("--version").split()[-1], top, commands)
