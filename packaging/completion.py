"""Completion of the command line for bash and zsh."""

import re
import shlex
from collections.abc import Iterator

from command_line import Command, CommandLine, Entry

BASH = r"""# Made from yieldgraph --help.

# Sets `takes` to what follows an option of a command, or with no option to its arguments.
_yieldgraph_takes() {
  case "$1 $2" in
@TAKES@
    *) takes=flag ;;
  esac
}

_yieldgraph() {
  local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} place=$((COMP_CWORD - 1))
  local takes words
  # Bash makes a word of the = in --option=value.
  if [[ $word == = ]]; then word=; elif [[ ${COMP_WORDS[place]} == = ]]; then ((place--)); fi
  if ((COMP_CWORD == 1)); then
    takes=words words=@COMMANDS@
  elif [[ $word == -* ]]; then
    takes=words
    case $command in
@OPTIONS@
    esac
  else
    _yieldgraph_takes "$command" "${COMP_WORDS[place]}"
    if [[ $takes == flag ]]; then
      while ((place > 1)) && [[ ${COMP_WORDS[place]} != -* ]]; do ((place--)); done
      _yieldgraph_takes "$command" "${COMP_WORDS[place]}"
      [[ $takes == files ]] || _yieldgraph_takes "$command" ""
    fi
  fi
  COMPREPLY=()
  case $takes in
    words) mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word") ;;
    file | files) compopt -o default 2>/dev/null ;;
    folder) compopt -o dirnames 2>/dev/null ;;
  esac
}
complete -F _yieldgraph yieldgraph
"""

ZSH = r"""#compdef yieldgraph
# Made from yieldgraph --help.

if ((CURRENT == 2)); then
  local -a subcommands=(
@COMMANDS@
  )
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
@OPTIONS@
esac
"""


def filled(template: str, **parts: list[str]) -> str:
    return re.sub(r"@([A-Z]+)@", lambda name: "\n".join(parts[name[1].lower()]), template)


def takes_many_files(entry: Entry) -> bool:
    return entry.takes == "file" and entry.repeats and entry.value != "FILE"


def bash_cases(command: Command) -> Iterator[str]:
    for entry in [*command.options, *command.positionals[:1]]:
        names = entry.names if entry.is_option else [""]
        patterns = " | ".join(f'"{command.name} {name}"' for name in names)
        if entry.choices:
            yield f"    {patterns}) takes=words words={shlex.quote(' '.join(entry.choices))} ;;"
        elif entry.takes:
            yield f"    {patterns}) takes={'files' if takes_many_files(entry) else entry.takes} ;;"


def bash(line: CommandLine) -> str:
    def words(command: Command, *more: str) -> str:
        return shlex.quote(" ".join([*more, *(entry.names[-1] for entry in command.options)]))

    return filled(
        BASH,
        takes=[case for command in line.commands for case in bash_cases(command)],
        commands=[words(line.top, *(command.name for command in line.commands))],
        options=[f"      {command.name}) words={words(command)} ;;" for command in line.commands],
    )


def zsh_specifications(entry: Entry) -> Iterator[str]:
    action = {"file": "_files", "folder": "_files -/"}.get(entry.takes, " ")
    if entry.choices:
        action = f"({' '.join(entry.choices)})"
    repeats = "*" if entry.repeats else ""
    if not entry.is_option:
        name = entry.names[0]
        # A bare message would keep zsh from completing an option in this place.
        yield f"{repeats}:{name}:" + (action.strip() or f'_guard "^-*" {name}')
        return
    description = re.sub(r"[][\\]", r"\\\g<0>", entry.help)
    value = f":{entry.value.replace(':', ' ') or 'PATH'}:{action}" if entry.takes else ""
    # What follows a list of paths is another path, and no longer the first argument.
    excluded = "(1)" if takes_many_files(entry) else ""
    for name in entry.names:
        equals = "=" if value and name[1] == "-" else ""
        yield f"{excluded}{repeats}{name}{equals}[{description}]{value}"


def zsh(line: CommandLine) -> str:
    def case(command: Command) -> str:
        entries = command.options + command.positionals
        words = [shlex.quote(text) for entry in entries for text in zsh_specifications(entry)]
        # One option may be followed by many paths, which _arguments takes for further arguments.
        if not any(map(takes_many_files, command.positionals)) and any(
            map(takes_many_files, command.options)
        ):
            words.append("'*:PATH:_files'")
        return f"  {command.name})\n    " + " \\\n      ".join(["_arguments", *words]) + " ;;"

    return filled(
        ZSH,
        commands=[f"    {shlex.quote(f'{one.name}:{one.summary}')}" for one in line.commands],
        options=[case(command) for command in line.commands],
    )
