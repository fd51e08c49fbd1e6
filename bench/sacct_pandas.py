"""GPU-hours and MTBI from sacct's rows, as an analyst would get them with pandas.

/usr/bin/python3 bench/sacct_pandas.py FILE

FILE is from the command in docs/slurm.md. The keys are those of `fleetpulse report --json`.
"""

import json
import sys

import pandas as pd

INTERRUPTED = ["FAILED", "SPECIAL_EXIT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL"]
INFRASTRUCTURE = ["NODE_FAIL", "BOOT_FAIL"]


def main() -> None:
    jobs = pd.read_csv(
        sys.argv[1],
        sep="|",
        engine="c",
        usecols=["State", "Start", "End", "AllocTRES"],
        # Few values recur in these two, so as categories each is searched only once.
        dtype={"State": "category", "AllocTRES": "category", "Start": float, "End": float},
        na_values=["None", "Unknown"],
    )
    tres = jobs["AllocTRES"].cat.categories
    gpus_by_tres = tres.str.extract(r"gres/gpu=(\d+)", expand=False).astype(float)
    jobs["gpus"] = jobs["AllocTRES"].map(dict(zip(tres, gpus_by_tres, strict=True))).astype(float)
    attempts = jobs[(jobs["gpus"] > 0) & jobs["Start"].notna()]

    ends = attempts["End"].fillna(jobs[["Start", "End"]].max().max())
    gpu_hours = float((attempts["gpus"] * (ends - attempts["Start"])).sum()) / 3600
    interruptions = {
        "all": int(attempts["State"].isin(INTERRUPTED).sum()),
        "infrastructure": int(attempts["State"].isin(INFRASTRUCTURE).sum()),
    }
    report = {
        "attempts": len(attempts),
        "gpu_hours": {"allocated": gpu_hours},
        "interruptions": interruptions,
        "mtbi_gpu_hours": {
            scope: {"value": gpu_hours / count if count else None}
            for scope, count in interruptions.items()
        },
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
