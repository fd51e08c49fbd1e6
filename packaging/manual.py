"""manual.py PROGRAM: writes its manual page and Bash completion here, from what --help says."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# An option that this many commands have is described once.
MIN_COMMANDS_TO_SHARE = 5
# In --help, after the indent.
LEFT_COLUMN_WIDTH = 28


@dataclass(frozen=True)
class Entry:
    """An option, a positional argument or a command, as --help lists it."""

    name: str
    placeholder: str
    help: str


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    summary: str
    usage: str
    positionals: list[Entry]
    options: list[Entry]
    subcommands: list[Entry]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def entries(text: str, heading: str) -> list[Entry]:
    """Each begins two spaces in. Its help is in a second column, on the next line if need be."""
    section = re.search(rf"^{heading}:\n((?:  .*\n)+)", text, re.MULTILINE)
    found = []
    for entry in re.split(r"^  (?=\S)", section[1] if section else "", flags=re.MULTILINE)[1:]:
        left, _, right = entry.partition("\n")
        if not right:
            left, right = entry[:LEFT_COLUMN_WIDTH], entry[LEFT_COLUMN_WIDTH:]
        name, _, placeholder = re.sub(r" (REQUIRED|Excludes:|Needs:).*", "", left).partition(" ")
        name = name.rpartition(",")[2]
        found.append(Entry(name, " ".join(placeholder.split()), " ".join(right.split())))
    return [entry for entry in found if entry.name != "--help"]


def commands(program: str, words: tuple[str, ...] = ()) -> Iterator[Command]:
    """The command that `words` name, and all that are within it."""
    text = output_of(program, *words, "--help")
    summary, usage = text.splitlines()[:2]
    command = Command(
        words,
        summary,
        usage.replace(program, "fleetpulse").removeprefix("Usage: "),
        *(entries(text, heading) for heading in ("Positionals", "Options", "Subcommands")),
    )
    yield command
    for within in command.subcommands:
        yield from commands(program, (*words, within.name))


def roff(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def roff_entries(listed: list[Entry]) -> str:
    return "".join(
        f".TP\n\\fB{roff(entry.name)}\\fR \\fI{roff(entry.placeholder)}\\fR\n{roff(entry.help)}\n"
        for entry in listed
    )


def shared_options(leaves: list[Command]) -> dict[str, Entry]:
    uses = Counter(option for command in leaves for option in command.options)
    shared: dict[str, Entry] = {}
    for option, count in uses.most_common():
        if count >= MIN_COMMANDS_TO_SHARE:
            shared.setdefault(option.name, option)
    return shared


def manual_sections(leaves: list[Command]) -> dict[str, str]:
    shared = shared_options(leaves)

    def section(command: Command) -> str:
        common = [each.name for each in command.options if each in shared.values()]
        own = [each for each in command.options if each.name not in common]
        return (
            f'.SS "{roff(command.usage)}"\n{roff(command.summary)}.\n'
            + roff_entries(command.positionals + own)
            + f".PP\nCommon options: {roff(', '.join(common))}.\n"
        )

    return {
        "COMMANDS": "".join(map(section, leaves)).rstrip(),
        "COMMON_OPTIONS": roff_entries([shared[name] for name in sorted(shared)]).rstrip(),
    }


def completion_tables(every: list[Command]) -> dict[str, str]:
    subcommands, options, values = [], [], []
    for command in every:
        key = " ".join(("fleetpulse", *command.words))
        if command.subcommands:
            subcommands.append(f"['{key}']='{' '.join(each.name for each in command.subcommands)}'")
        options.append(f"['{key}']='{' '.join(each.name for each in command.options)}'")
        values += [
            f"['{key} {each.name}']='{each.placeholder}'"
            for each in command.options
            if each.placeholder
        ]
    tables = {"SUBCOMMANDS": subcommands, "OPTIONS": options, "PLACEHOLDERS": values}
    return {name: "\n    ".join(rows) for name, rows in tables.items()}


def fill_in(name: str, values: dict[str, str]) -> None:
    template = Path(__file__).with_name(f"{name}.in").read_text(encoding="utf-8")
    text = re.sub(r"@([A-Z_]+)@", lambda found: values[found[1]], template)
    Path(name).write_text(text, encoding="utf-8")


def main(program: str) -> None:
    every = list(commands(program))
    leaves = [command for command in every if not command.subcommands]
    version = output_of(program, "--version").strip()
    fill_in("fleetpulse.1", {"VERSION": version} | manual_sections(leaves))
    fill_in("fleetpulse.bash", completion_tables(every))


if __name__ == "__main__":
    main(*sys.argv[1:])
