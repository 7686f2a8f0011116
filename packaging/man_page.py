"""yieldgraph(1): the command line, set into the text of yieldgraph.1.in."""

from collections.abc import Iterator
from pathlib import Path

from command_line import Command, CommandLine, Entry


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + escaped if escaped.startswith(".") else escaped


def entry_lines(entry: Entry) -> Iterator[str]:
    yield ".TP"
    font = r"\fB" if entry.is_option else r"\fI"
    names = ", ".join(rf"{font}{roff(name)}\fR" for name in entry.names)
    yield rf"{names} \fI{entry.value}\fR" if entry.value else names
    yield roff(entry.help) + "."
    if entry.required and entry.is_option:
        yield "Required."
    if entry.default:
        variable = f"${entry.variable}, else " if entry.variable else ""
        yield roff(f"Default: {variable}{entry.default}.")
    for title, others in ("Needs", entry.needs), ("Not with", entry.excludes):
        if others:
            yield roff(f"{title} {', '.join(sorted(others))}.")


def command_lines(command: Command) -> Iterator[str]:
    yield f'.SS "{roff(f"yieldgraph {command.name} {command.usage}")}"'
    yield roff(command.summary) + "."
    for entry in command.positionals + command.options:
        if "--help" not in entry.names:
            yield from entry_lines(entry)
    for line in command.footer:
        yield from (".PP", roff(line))


def man_page(line: CommandLine) -> str:
    commands = "\n".join(text for command in line.commands for text in command_lines(command))
    template = Path(__file__).with_name("yieldgraph.1.in").read_text(encoding="utf-8")
    return template.replace("@VERSION@", line.version).replace("@COMMANDS@", commands)
