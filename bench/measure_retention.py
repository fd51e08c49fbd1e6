"""How fast a store grows while it keeps everything, past retention, and past its history."""

import json
import subprocess
from collections.abc import Iterator

from results import Result
from rig import Rig

GPUS = 512
DAYS, RETENTION_DAYS, HISTORY_DAYS = 90, 20, 50


def measure(rig: Rig) -> Iterator[Result]:
    gpus = max(64, rig.scaled(GPUS))
    command = [rig.tool("retention_bench"), *map(str, (gpus, DAYS, RETENTION_DAYS, HISTORY_DAYS))]
    lines = map(json.loads, subprocess.check_output(command).splitlines())
    disk_mb = {0: 0} | {line["day"]: line["disk_mb"] for line in lines}

    def mb_a_day(first: int, last: int) -> float:
        return (disk_mb[last] - disk_mb[first]) / (last - first)

    whole = mb_a_day(0, RETENTION_DAYS)
    # Each setting takes some days to reach the long jobs.
    for setting, rate in [
        ("retention_days", mb_a_day(RETENTION_DAYS + 10, HISTORY_DAYS)),
        ("history_days", mb_a_day(HISTORY_DAYS + 10, DAYS)),
    ]:
        yield Result(
            f"Disk past `{setting}`, at {gpus:,} simulated GPUs",
            f"{rate:.2f} MB a day",
            f"before retention {whole:.2f} MB: {rate / whole:.0%}",
            "10%",
            rate <= whole / 10,
        )
