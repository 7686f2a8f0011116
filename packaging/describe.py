"""Writes the man page and the shells' completion of a built program: describe.py PROGRAM FOLDER"""

import gzip
import sys
from pathlib import Path

import completion
from command_line import read_command_line
from man_page import man_page


def main(program: Path, folder: Path) -> None:
    line = read_command_line(program)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "yieldgraph.1.gz").write_bytes(gzip.compress(man_page(line).encode(), mtime=0))
    (folder / "yieldgraph.bash").write_text(completion.bash(line), encoding="utf-8")
    (folder / "yieldgraph.zsh").write_text(completion.zsh(line), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
