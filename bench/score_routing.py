"""Scores `replay --route` on real arrivals, paired at random with measured speeds.

No public trace has both, so the pairing is this script's own. docs/routing.md has the method.
"""

import argparse
import csv
import json
import math
import random
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Event = dict[str, Any]
Setup = dict[str, Event]  # One way to train a model, and its measured run on each hardware type.

ROUTES = ("asked", "cheapest", "table", "predicted", "oracle")
NOT_OF_THE_SETUP = ("job", "time", "started", "hardware", "throughput")
NO_LIMIT_S = 1e9


def setups_by_size(speeds: Path) -> dict[int, list[Setup]]:
    """Those that were measured on at least two types."""
    setups: dict[str, Setup] = defaultdict(dict)
    for run in map(json.loads, speeds.read_text().splitlines()):
        key = json.dumps({name: run[name] for name in sorted(run) if name not in NOT_OF_THE_SETUP})
        setups[key][run["hardware"]] = run
    by_size = defaultdict(list)
    for key, setup in setups.items():
        if len(setup) > 1:
            by_size[json.loads(key)["gpus"]].append(setup)
    return by_size


def paired_job(row: dict[str, str], setups: dict[int, list[Setup]], chance: random.Random) -> Event:
    """A setup of the nearest size, on any of its types. The job keeps its arrival and GPU-hours."""
    gpus, submitted = float(row["gpus"]), int(row["submitted"])
    size = min(sorted(setups), key=lambda each: abs(math.log2(each / gpus)))
    run = chance.choice(list(chance.choice(setups[size]).values()))
    runtime_s = max(1, round((int(row["time"]) - int(row["started"])) * gpus / size))
    times = {"submitted": submitted, "started": submitted, "time": submitted + runtime_s}
    return run | times | {"cluster": "replayed", "job": row["job"], "team": row["team"]}


def equal_pools(jobs: list[Event], load: float) -> str:
    """Of whole nodes of 8, such that the jobs as asked for take `load` of all the GPUs."""
    types = sorted({job["hardware"] for job in jobs})
    gpu_s = sum(job["gpus"] * (job["time"] - job["started"]) for job in jobs)
    gpus = gpu_s / (jobs[-1]["submitted"] - jobs[0]["submitted"]) / load / len(types)
    gpus = max(8 * math.ceil(gpus / 8), *(job["gpus"] for job in jobs))
    return ",".join(f"{hardware}={gpus}" for hardware in types)


def print_table(answers: dict[str, Any]) -> None:
    print("| Route | Cost | Against the table | Completion, mean | Wait, mean | P90 |")
    print("|---|---|---|---|---|---|")
    table, predicted, oracle = (answers[route]["cost"] for route in ROUTES[2:])
    for route, answer in answers.items():
        times_s = answer["completion_s"]["mean"], answer["wait_s"]["mean"], answer["wait_s"]["p90"]
        cells = [f"`{route}`", f"{answer['cost']:,.0f}", f"{answer['cost'] / table - 1:+.1%}"]
        print("|", " | ".join(cells + [f"{each / 3600:,.2f} h" for each in times_s]), "|")
    if oracle < table:
        share = (table - predicted) / (table - oracle)
        print(f"\n`predicted` has {share:.0%} of the oracle's gain over the table.\n", flush=True)
    else:
        print("\nThe oracle gains nothing over the table.\n", flush=True)


def score(arguments: argparse.Namespace, speeds: Path, folder: Path) -> None:
    with arguments.arrivals.open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: int(row["submitted"]))[: arguments.jobs]
    setups, chance = setups_by_size(speeds), random.Random(arguments.seed)
    jobs = [paired_job(row, setups, chance) for row in rows]
    # Dated a year after every job, so that only the simulation and the oracle know them.
    later = max(job["time"] for job in jobs) + 365 * 86_400
    measured = [
        run | {"cluster": "measured", "started": later, "time": later + 3600}
        for of_size in setups.values()
        for setup in of_size
        for run in setup.values()
    ]
    place = ["--config", arguments.prices, "--data-dir", folder]
    events = "\n".join(map(json.dumps, jobs + measured))
    ingest = [arguments.program, "ingest", *place, "-"]
    subprocess.run(ingest, input=events, text=True, check=True, stdout=subprocess.DEVNULL)

    replayed = jobs[arguments.known_jobs :]
    pools = equal_pools(replayed, arguments.load)
    replay = [arguments.program, "replay", *place, "--json", "--cluster=replayed"]
    replay += [f"--pools={pools}", f"--from={replayed[0]['submitted']}"]
    for rule, options in {
        "the default limit on extra waits": [],
        "no limit on extra waits": [f"--max-extra-wait-s={NO_LIMIT_S:.0f}"],
    }.items():
        answers = {
            route: json.loads(subprocess.check_output([*replay, *options, f"--route={route}"]))
            for route in ROUTES
        }
        print(f"{speeds.name}: {answers['asked']['jobs']:,} jobs on {pools}, with {rule}\n")
        print_table(answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the fleetpulse binary")
    parser.add_argument("prices", type=Path, help="a configuration that prices the hardware")
    parser.add_argument(
        "arrivals", type=Path, help="CSV: job, submitted, started, time, gpus, team"
    )
    parser.add_argument("speeds", type=Path, nargs="+", help="job.ended events with a throughput")
    parser.add_argument("--jobs", type=int, help="only the first so many")
    parser.add_argument(
        "--known-jobs", type=int, default=500, help="the first so many are history, not replayed"
    )
    parser.add_argument("--load", type=float, default=0.7, help="demand as asked, over supply")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for speeds in arguments.speeds:
        with tempfile.TemporaryDirectory(prefix="fleetpulse-routing-") as folder:
            score(arguments, speeds, Path(folder) / "store")


if __name__ == "__main__":
    main()
