"""`report` on a large sacct file, beside pandas."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from results import Result, require_same
from rig import Rig, usage_at_exit

ROWS = 1_000_000
HERE = Path(__file__).resolve().parent


def timed_answer(*command: str | Path) -> tuple[float, float, Any]:
    """The seconds and megabytes that the command took, and its answer."""
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        answer = json.load(process.stdout)
        usage = usage_at_exit(process)
    return time.monotonic() - began, usage.peak_resident_mb, answer


def measure(rig: Rig) -> Iterator[Result]:
    rows, file = rig.scaled(ROWS), rig.folder / "sacct.txt"
    with file.open("w") as out:
        subprocess.run([sys.executable, HERE / "sacct_rows.py", str(rows)], stdout=out, check=True)
    our_s, our_mb, ours = timed_answer(rig.build / "fleetpulse", "report", "--json", file)
    their_s, their_mb, theirs = timed_answer(sys.executable, HERE / "sacct_pandas.py", file)
    require_same("GPU-hours", ours["gpu_hours"]["allocated"], theirs["gpu_hours"]["allocated"])
    for scope in ("all", "infrastructure"):
        require_same("MTBI", *(each["mtbi_gpu_hours"][scope]["value"] for each in (ours, theirs)))
    yield Result(
        f"`report` on {rows:,} `sacct` rows",
        f"{our_s:.1f} s",
        f"pandas {their_s:.1f} s: {our_s / their_s:.1f} times",
        "3 times",
        our_s < 3 * their_s,
    )
    yield Result(
        "its peak memory", f"{our_mb:,.0f} MB", f"pandas {their_mb:,.0f} MB", "1 GB", our_mb < 1024
    )
