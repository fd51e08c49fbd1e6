"""One event that changes what a job's whole history means."""

import json
import statistics
import subprocess
from collections.abc import Iterator

from results import Result
from rig import Rig

REVISIONS = {
    "label_ms": "A new label",
    "hour_back_ms": "A rollback of an hour",
    "all_back_ms": "A rollback of everything",
}
LONGEST_MS = 50
RUNS = 9


def measure(rig: Rig) -> Iterator[Result]:
    command = [rig.tool("ingest_bench"), "revisions"]
    runs = [map(json.loads, subprocess.check_output(command).splitlines()) for _ in range(RUNS)]
    young, old = (
        {key: statistics.median(run[key] for run in of_age) for key in of_age[0]}
        for of_age in zip(*runs, strict=True)
    )
    for key, revision in REVISIONS.items():
        yield Result(
            f"{revision}, on a job of {old['days']} days",
            f"{old[key]:.0f} ms",
            f"{young['days']} days {young[key]:.1f} ms: {old[key] / young[key]:.1f} times",
            f"{LONGEST_MS} ms, and 10 times",
            old[key] < LONGEST_MS and old[key] / old["days"] <= young[key] / young["days"],
        )
