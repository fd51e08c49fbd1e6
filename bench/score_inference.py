"""Scores inference latency on samples that were held out of training, in five folds.

docs/inference.md has the results. Each file holds `inference.sample` events with `latency_s`.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import zlib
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
    """Table cells for the median error and the share under P90. No prediction is 100% wrong."""
    folds = [zlib.crc32(repr(group_of(sample)).encode()) % FOLDS for sample in samples]
    errors, covered = [], 0
    for fold in sorted(set(folds)):
        known = [sample for sample, own in zip(samples, folds, strict=True) if own != fold]
        asked = [sample for sample, own in zip(samples, folds, strict=True) if own == fold]
        for sample, predicted in zip(asked, latencies(arguments, known, asked), strict=True):
            errors.append(abs(predicted["p50"] / sample["latency_s"] - 1) if predicted else 1)
            covered += bool(predicted) and sample["latency_s"] <= predicted["p90"]
    return f"{statistics.median(errors):.1%} | {covered / len(samples):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("hardware", help="a configuration that describes the accelerators")
    parser.add_argument("samples", nargs="+", type=Path)
    arguments = parser.parse_args()
    print("| Set | Held out | Median error | Under P90 |\n|---|---|---|---|")
    for path in arguments.samples:
        samples = [json.loads(line) for line in path.read_text().splitlines()]
        for name, group_of in (("a load", load_of), ("a deployment", deployment_of)):
            print(f"| {path.stem} | {name} | {score(arguments, samples, group_of)} |", flush=True)


if __name__ == "__main__":
    main()
