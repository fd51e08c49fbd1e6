"""One event that changes what a job's whole history means."""

import json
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


def measure(rig: Rig) -> Iterator[Result]:
    output = subprocess.check_output([rig.tool("ingest_bench"), "revisions"])
    young, old = map(json.loads, output.splitlines())
    for key, revision in REVISIONS.items():
        yield Result(
            f"{revision}, on a job of {old['days']} days",
            f"{old[key]:.0f} ms",
            f"{young['days']} days {young[key]:.1f} ms: {old[key] / young[key]:.1f} times",
            f"{LONGEST_MS} ms, and 10 times",
            old[key] < LONGEST_MS and old[key] / old["days"] <= young[key] / young["days"],
        )
