"""Scores inference latency on samples that were held out of training, in five folds.

docs/inference.md has the results. Each file holds `inference.sample` events with `latency_s`.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

Event = dict[str, Any]

FOLDS = 5
NOT_OF_THE_REQUEST = ("type", "time", "id", "ttft_s", "tpot_s", "latency_s")


def deployment_of(sample: Event) -> object:
    features = sorted(sample.get("features", {}).items())
    return sample["model"], sample["hardware"], sample.get("tp"), features


def load_of(sample: Event) -> object:
    request = sample.get("id") or (sample["prompt_tokens"], sample["output_tokens"])
    return deployment_of(sample), sample.get("batch_size"), request


def concurrency_of(sample: Event) -> object:
    return deployment_of(sample), sample.get("batch_size")


SPLITS = {"load": load_of, "concurrency": concurrency_of, "deployment": deployment_of}


def latencies(arguments: argparse.Namespace, known: list[Event], asked: list[Event]) -> list[Any]:
    """The predicted quantiles for each of `asked`, or None, from a store of `known` alone."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*words: str, lines: list[Event]) -> str:
            command = [arguments.program, *words, "--config", arguments.hardware]
            text = "".join(json.dumps(line) + "\n" for line in lines)
            return subprocess.check_output([*command, "--data-dir", folder], input=text, text=True)

        run("ingest", "-", lines=known)
        run("train", lines=[])
        requests = [{key: each[key] for key in each.keys() - NOT_OF_THE_REQUEST} for each in asked]
        answers = run("predict", "--inference", "--json", lines=requests)
    return [json.loads(answer)["options"][0]["latency_s"] for answer in answers.splitlines()]


def score(
    arguments: argparse.Namespace, samples: list[Event], group_of: Callable[[Event], object]
) -> str:
    """Table cells for the median errors and the share under P90. No prediction is 100% wrong."""
    folds = [zlib.crc32(repr(group_of(sample)).encode()) % FOLDS for sample in samples]
    errors: dict[str, list[float]] = defaultdict(list)
    covered = 0
    for fold in sorted(set(folds)):
        known = [sample for sample, own in zip(samples, folds, strict=True) if own != fold]
        asked = [sample for sample, own in zip(samples, folds, strict=True) if own == fold]
        actual = [sample["latency_s"] for sample in asked]
        answers = [each or {"p50": 0, "p90": 0} for each in latencies(arguments, known, asked)]
        covered += sum(each["p90"] >= seen for each, seen in zip(answers, actual, strict=True))
        medians = {"fleetpulse": [each["p50"] for each in answers]}
        if arguments.learners:
            import plain_learners

            medians |= plain_learners.predict(known, asked, "latency_s")
        for name, said in medians.items():
            errors[name] += [abs(each / seen - 1) for each, seen in zip(said, actual, strict=True)]
    cells = ", ".join(f"{name} {statistics.median(each):.1%}" for name, each in errors.items())
    return f"{cells} | {covered / len(samples):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("hardware", help="a configuration that describes the accelerators")
    parser.add_argument("samples", nargs="+", type=Path)
    parser.add_argument(
        "--hold-out",
        nargs="+",
        choices=SPLITS,
        default=SPLITS,
        help="a load is one batch size and length; a concurrency is one batch size at all lengths",
    )
    parser.add_argument("--learners", action="store_true", help="score plain_learners.py too")
    arguments = parser.parse_args()
    print("| Set | Held out | Median error | Under P90 |\n|---|---|---|---|")
    for path in arguments.samples:
        samples = [json.loads(line) for line in path.read_text().splitlines()]
        for name in arguments.hold_out:
            cells = score(arguments, samples, SPLITS[name])
            print(f"| {path.stem} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
