"""`report` on a large sacct file, beside pandas."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from results import Result, require_same
from rig import Rig

ROWS = 1_000_000
HERE = Path(__file__).resolve().parent


def timed_answer(*command: str | Path) -> tuple[float, Any]:
    began = time.monotonic()
    answer = json.loads(subprocess.check_output(command))
    return time.monotonic() - began, answer


def measure(rig: Rig) -> Iterator[Result]:
    rows, file = rig.scaled(ROWS), rig.folder / "sacct.txt"
    with file.open("w") as out:
        subprocess.run([sys.executable, HERE / "sacct_rows.py", str(rows)], stdout=out, check=True)
    our_s, ours = timed_answer(rig.build / "fleetpulse", "report", "--json", file)
    their_s, theirs = timed_answer(sys.executable, HERE / "sacct_pandas.py", file)
    require_same("GPU-hours", ours["gpu_hours"]["allocated"], theirs["gpu_hours"]["allocated"])
    for scope in ("all", "infrastructure"):
        require_same("MTBI", *(each["mtbi_gpu_hours"][scope]["value"] for each in (ours, theirs)))
    yield Result(
        f"`report` on {rows:,} `sacct` rows",
        f"{our_s:.1f} s",
        f"pandas {their_s:.1f} s",
        "faster",
        our_s < their_s,
    )
