"""Fails on an include that goes against the layers in docs/design.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each folder may include itself, these, and whatever these may.
MAY_USE: dict[str, list[str]] = {
    "base": [],
    "events": ["base"],
    "models": ["events"],
    "connectors": ["events"],
    "simulator": ["events"],
    "state": ["models"],
    "answers": ["state"],
    "daemon": ["answers", "connectors"],
    "cli": ["daemon", "simulator"],
}

# What would give a model a clock, a socket, a thread or a disk.
IMPURE = re.compile(
    r"#include <(thread|mutex|future|condition_variable|fstream|iostream|filesystem|unistd\.h"
    r"|sys/.*|spdlog/.*|rocksdb/.*|boost/asio.*)>"
    r'|#include "base/(threads/|http/|log\.h|environment\.h).*"'
    r"|\w+_clock::now\b"
)


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(below) for below in MAY_USE[layer]))


def faults_in(layer: str, text: str) -> Iterator[str]:
    allowed = reachable(layer)
    for header in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
        if header.partition("/")[0] not in allowed:
            yield f"{layer}/ may not include {header}"
    if layer == "models":
        for match in IMPURE.finditer(text):
            yield f"models are pure, so they may not use {match[0]}"


def main(root: Path) -> int:
    faults = [
        f"{file.relative_to(root)}: {fault}"
        for layer in MAY_USE
        for file in sorted((root / layer).rglob("*"))
        if file.suffix in (".h", ".cc")
        for fault in faults_in(layer, file.read_text())
    ]
    sys.stdout.writelines(f"{fault}\n" for fault in faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT))
