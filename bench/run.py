"""Measures fleetpulse beside its peers, and prints a table. docs/performance.md has the method."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import measure_files
import measure_history
import measure_ingest
import measure_lookups
import measure_pools
import measure_restart
import measure_retention
import measure_revisions
import measure_samples
import measure_scale
import measure_year
from results import Result
from rig import Rig, new_rig

MEASURES: dict[str, Callable[[Rig], Iterator[Result]]] = {
    "ingest": measure_ingest.measure,
    "lookups": measure_lookups.measure,
    "pools": measure_pools.measure,
    "revisions": measure_revisions.measure,
    "restart": measure_restart.measure,
    "retention": measure_retention.measure,
    "samples": measure_samples.measure,
    "scale": measure_scale.measure,
    "history": measure_history.measure,
    "year": measure_year.measure,
    "files": measure_files.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(MEASURES)}; by default all")
    parser.add_argument("--size", type=float, default=1, help="below 1, a smaller trial run")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"there is no measure {', '.join(sorted(unknown))}")

    print(Result.HEADER, flush=True)
    with new_rig(arguments.build, arguments.size) as rig:
        for name in arguments.measures or MEASURES:
            for result in MEASURES[name](rig):
                print(result, flush=True)


if __name__ == "__main__":
    main()
