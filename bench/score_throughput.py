"""Scores throughput, intervals and the choice of power cap on runs that training did not see.

Each file holds `job.ended` events with a throughput. docs/prediction.md has the method.
"""

import argparse
import json
import subprocess
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

Event = dict[str, Any]
Option = dict[str, Any]

CAP = "power_limit_watts"
OF_THE_RUN = ("type", "job", "state", "started", "time", "throughput", "gpu_watts")
FOLDS = 5


def setup_of(run: Event) -> str:
    return json.dumps({name: run[name] for name in sorted(run) if name not in (*OF_THE_RUN, CAP)})


@dataclass(frozen=True)
class Split:
    """Runs with the same key are held out together."""

    key: Callable[[Event], object]
    one_at_a_time: bool = False

    def folds(self, runs: list[Event], salt: str) -> Iterator[tuple[list[Event], list[Event]]]:
        keys = [repr(self.key(run)) for run in runs]
        if not self.one_at_a_time:
            keys = [str(zlib.crc32((key + salt).encode()) % FOLDS) for key in keys]
        for fold in sorted(set(keys)):
            sides: dict[bool, list[Event]] = {False: [], True: []}
            for run, key in zip(runs, keys, strict=True):
                sides[key == fold].append(run)
            yield sides[False], sides[True]


SPLITS = {
    "setup": Split(setup_of),
    "pair": Split(lambda run: (run["workload"], run["hardware"])),
    "workload": Split(lambda run: run["workload"]),
    "model": Split(lambda run: run["model"], one_at_a_time=True),
    "hardware": Split(lambda run: run["hardware"], one_at_a_time=True),
}


def without_lower_caps(runs: list[Event]) -> Iterator[tuple[list[Event], list[Event]]]:
    """One fold, which knows only the runs under the highest caps, and is asked for all."""
    highest = {
        run["hardware"]: run.get(CAP) for run in sorted(runs, key=lambda run: run.get(CAP, 0))
    }
    if any(highest.values()):
        yield [run for run in runs if run.get(CAP) == highest[run["hardware"]]], runs


@dataclass(frozen=True)
class Program:
    path: Path
    config: Path

    def run(self, command: str, *arguments: str, lines: Iterable[Event] = ()) -> str:
        return subprocess.check_output(
            [self.path, command, "--config", self.config, *arguments],
            input="".join(json.dumps(line) + "\n" for line in lines),
            text=True,
        )

    def options(self, known: list[Event], held_out: list[Event]) -> list[Option]:
        """The option for each held-out run, with its `rank` by energy among its setup's caps."""
        requests: dict[str, Event] = {}
        for index, run in enumerate(held_out):
            blank = json.loads(setup_of(run)) | {"objective": "energy", "candidates": []}
            candidate = {"id": index, "hardware": run["hardware"], CAP: run.get(CAP)}
            requests.setdefault(setup_of(run), blank)["candidates"].append(candidate)
        with tempfile.TemporaryDirectory(prefix="fleetpulse-throughput-") as folder:
            self.run("ingest", "--data-dir", folder, "-", lines=known)
            answers = self.run("predict", "--data-dir", folder, "--json", lines=requests.values())
        options = [
            option | {"rank": rank}
            for answer in answers.splitlines()
            for rank, option in enumerate(json.loads(answer)["options"])
        ]
        return sorted(options, key=lambda option: option["id"])


def table_rates(known: list[Event], held_out: list[Event]) -> list[float]:
    """The median rate for each GPU by model and hardware, or else by model, or else of all."""

    def keys(run: Event) -> list[tuple[str, ...]]:
        return [(run["model"], run["hardware"]), (run["model"],), ()]

    rates = defaultdict(list)
    for run in known:
        for key in keys(run):
            rates[key].append(run["throughput"] / run["gpus"])
    return [
        run["gpus"] * median(next(rates[key] for key in keys(run) if rates[key]))
        for run in held_out
    ]


def median_error(pairs: Iterable[tuple[float | None, float]]) -> str:
    """No prediction is 100% wrong."""
    return f"{median(abs((said or 0) / actual - 1) for said, actual in pairs):.1%}"


def coverage(scored: list[tuple[Event, Option]]) -> str:
    hits = defaultdict(list)
    for run, option in scored:
        if option["throughput"] is not None:
            low, high = option["throughput_low"], option["throughput_high"]
            hits[option["basis"]].append(low <= run["throughput"] <= high)
    return ", ".join(f"{basis} {mean(each):.0%} of {len(each)}" for basis, each in hits.items())


def extra_energy(scored: list[tuple[Event, Option]]) -> str:
    """The mean over setups of the energy under the first-ranked cap, over that under the best."""
    sweeps = defaultdict(list)
    for run, option in scored:
        if CAP in run and "gpu_watts" in run:
            joules = run["gpu_watts"] / run["throughput"]
            sweeps[setup_of(run)].append((option["rank"], joules))
    extra = [
        min(sweep)[1] / min(joules for _, joules in sweep) - 1
        for sweep in sweeps.values()
        if len(sweep) > 1
    ]
    return f"{mean(extra):.1%}" if extra else ""


def print_row(
    names: list[str], scored: list[tuple[Event, Option]], table: list[float] | None = None
) -> None:
    rates = [run["throughput"] for run, _ in scored]
    draws = [
        (said.get("gpu_watts"), run["gpu_watts"]) for run, said in scored if "gpu_watts" in run
    ]
    cells = [
        median_error(zip(table, rates, strict=True)) if table else "",
        median_error((option["throughput"], run["throughput"]) for run, option in scored),
        coverage(scored),
        median_error(draws) if draws else "",
        extra_energy(scored) if table else "",
    ]
    print("|", " | ".join(names + cells), "|", flush=True)


def score(program: Program, path: Path, splits: list[str], salt: str, learners: bool) -> None:
    runs = [json.loads(line) for line in path.read_text().splitlines()]
    for name in splits:
        scored: list[tuple[Event, Option]] = []
        if name == "future":
            by_job = {run["job"]: run for run in runs}
            rows = program.run("backtest", "--rows", "-", lines=runs).splitlines()
            scored += ((by_job[row["job"]], row) for row in map(json.loads, rows))
            print_row([path.stem, name], scored)
            continue
        table = []
        learned: dict[str, list[float]] = defaultdict(list)
        folds = without_lower_caps(runs) if name == "caps" else SPLITS[name].folds(runs, salt)
        for known, held_out in folds:
            if known:
                scored += zip(held_out, program.options(known, held_out), strict=True)
                table += table_rates(known, held_out)
            if known and learners:
                import plain_learners

                for learner, rates in plain_learners.predict(known, held_out, "throughput").items():
                    learned[learner] += rates
        if scored:
            print_row([path.stem, name], scored, table)
        for learner, rates in learned.items():
            error = median_error(zip(rates, (run["throughput"] for run, _ in scored), strict=True))
            print(f"| {path.stem} | {name}, by {learner} | | {error} | | | |")


def main() -> None:
    splits = [*SPLITS, "caps", "future"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the fleetpulse binary")
    parser.add_argument("config", type=Path, help="a configuration that describes the hardware")
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument(
        "--hold-out",
        nargs="+",
        choices=splits,
        default=splits,
        help="a pair is a workload on one hardware type; caps are all but the highest; "
        "the future is a backtest",
    )
    parser.add_argument("--salt", default="", help="any text, to draw other folds")
    parser.add_argument("--learners", action="store_true", help="score plain_learners.py too")
    arguments = parser.parse_args()
    print("| Set | Held out | Table | Error | In the 80% interval | Draw's error | Extra energy |")
    print("|---|---|---|---|---|---|---|")
    program = Program(arguments.program, arguments.config)
    for path in arguments.runs:
        score(program, path, arguments.hold_out, arguments.salt, arguments.learners)


if __name__ == "__main__":
    main()
