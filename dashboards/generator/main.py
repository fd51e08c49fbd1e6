"""Writes each dashboard's JSON into the folder that is given."""

import json
import sys
from pathlib import Path

import activity
import budgets
import goodput
import health
import power
import predictions
import reliability
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from render import render


def write_dashboards(folder: Path) -> None:
    for subject in (goodput, activity, reliability, power, budgets, predictions, health):
        text = json.dumps(render(subject.BOARD), cls=JSONEncoder, indent=2, sort_keys=True)
        (folder / f"{subject.BOARD.name}.json").write_text(text + "\n")


if __name__ == "__main__":
    write_dashboards(Path(sys.argv[1]))
