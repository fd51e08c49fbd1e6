#!/usr/bin/env python3
"""Prints the Slurm partition where a job does the most work for its cost.

    sbatch --partition "$(pick_partition.py --workload nlp/ada/lm-pre --gpus 8)" --gpus 8 lm-pre.sh

It weighs the partitions that are up and have GPUs of one type. When the daemon is away or cannot
rank them, it prints the fallback, so submitting never depends on fleetpulse.
"""

import argparse
import re
import subprocess
import sys

import fleetpulse


def read_partitions() -> tuple[dict[str, str], str | None]:
    """The hardware of each partition that can be weighed, and Slurm's default partition."""
    command = ["sinfo", "--noheader", "--exact", "--format", "%P|%a|%G"]
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=30)
    types: dict[str, set[str]] = {}
    default = None
    for row in table.stdout.splitlines():
        name, availability, resources = row.split("|")
        if name.endswith("*"):
            name = default = name.removesuffix("*")
        if availability == "up":
            # Such as gpu:h100:8(S:0-1). A GPU without a type, gpu:8, yields "".
            found = re.findall(r"(?:^|,)gpu:(?:([^:,(]+):)?\d+", resources)
            types.setdefault(name, set()).update(found)
    return {
        name: min(each) for name, each in types.items() if len(each) == 1 and all(each)
    }, default


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--url", help="replicas, with commas between; by default $FLEETPULSE_URL")
    parser.add_argument("--workload", help="ACCOUNT/USER/JOB_NAME of a job that has run before")
    parser.add_argument("--model", help="the model type")
    parser.add_argument("--gpus", type=int, required=True)
    parser.add_argument(
        "--objective", choices=["cost", "time", "energy", "effective_cost", "finish"]
    )
    parser.add_argument("--total-steps", type=int)
    parser.add_argument("--fallback", help="by default, Slurm's default partition")
    parser.add_argument("--timeout", type=float, default=1, help="seconds to wait for the daemon")
    request = vars(parser.parse_args())

    try:
        router = fleetpulse.Router(request.pop("url"), timeout_s=request.pop("timeout"))
        partitions, default = read_partitions()
    except (ValueError, OSError, subprocess.SubprocessError) as error:
        parser.error(str(error))
    fallback = request.pop("fallback") or default
    if not fallback:
        parser.error("Slurm has no default partition, so give --fallback")

    with router:
        try:
            choice = router.choose(partitions, fallback=fallback, **request)
        except fleetpulse.BadRequestError as error:  # Such as a type of GPU that it does not know.
            choice = fleetpulse.Choice(fallback, None, str(error))
    option = choice.option
    if option and request["objective"] == "finish" and option["wait_s"]:
        why = f"{option['hardware']}, after a wait of about {option['wait_s']['p50']:.0f} s"
    elif option:
        why = f"{option['hardware']}, at a throughput of {option['throughput']:.4g}"
    else:
        why = f"the fallback: {choice.fallback_reason}"
    print(f"{choice.name} is {why}", file=sys.stderr)
    print(choice.name)


if __name__ == "__main__":
    main()
