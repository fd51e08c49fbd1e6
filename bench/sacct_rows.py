"""Prints synthetic rows as the sacct command in docs/slurm.md would, over 30 days.

python3 bench/sacct_rows.py ROWS [SEED]
"""

import itertools
import random
import sys
from collections.abc import Iterator
from typing import NamedTuple

HEADER = (
    "JobIDRaw|Cluster|User|Account|QOS|Partition|State|ExitCode|Eligible|Start|End|TimelimitRaw"
    "|NodeList|AllocTRES|ReqTRES|JobName\n"
)
FIRST_TIME = 1_767_225_600
SPAN_S = 30 * 86_400
GPUS_PER_NODE = 8
NODES = 4096
WORKLOADS = 3000
HARDWARE = ["a100", "h100", "h200", "l40s"]
NAMES = ["pretrain", "finetune", "eval", "sweep", "embed", "distill", "bash"]
# Each has its weight.
GPU_COUNTS = {0: 10, 1: 45, 2: 10, 4: 10, 8: 16, 16: 5, 32: 2.5, 64: 1, 256: 0.5}
ENDINGS = {
    "COMPLETED": 64,
    "FAILED": 15,
    "CANCELLED": 11,
    "TIMEOUT": 4,
    "PREEMPTED": 3,
    "OUT_OF_MEMORY": 2,
    "NODE_FAIL": 1,
}
EXIT_CODES = {"FAILED": "1:0", "OUT_OF_MEMORY": "0:125", "NODE_FAIL": "1:0"}
REQUEUED = {"PREEMPTED", "NODE_FAIL"}


class Workload(NamedTuple):
    """What a recurring job's rows share."""

    owner: str
    uid: int
    nodes: int
    typical_s: float
    limit_minutes: int
    allocated: str
    requested: str
    name: str


def new_workload(rng: random.Random, number: int) -> Workload:
    gpus = rng.choices(list(GPU_COUNTS), list(GPU_COUNTS.values()))[0]
    hardware = rng.choice(HARDWARE)
    user = rng.randrange(600)
    qos = rng.choice(["low", "normal", "normal", "high"])
    nodes, cpus = max(1, gpus // GPUS_PER_NODE), 12 * gpus or 4
    count = f"gres/gpu={gpus}," if gpus else ""
    typed = f"gres/gpu:{hardware}={gpus}," if gpus else ""
    before, after = f"billing={cpus},cpu={cpus},", f"mem={8 * cpus}G,node={nodes}"
    typical_s = min(rng.lognormvariate(7, 1.4), 86_400)
    return Workload(
        owner=f"east|user{user}|team{user % 40}|{qos}|{hardware if gpus else 'cpu'}",
        uid=1000 + user,
        nodes=nodes,
        typical_s=typical_s,
        limit_minutes=60 * (1 + int(3 * typical_s / 3600)),
        allocated=before + typed + count + after,
        requested=before + count + after,
        name=f"{rng.choice(NAMES)}-{number}",
    )


def rows(count: int, seed: int) -> Iterator[str]:
    """A row for each attempt of finished jobs, without end. `count` jobs fill the 30 days."""
    rng = random.Random(seed)
    workloads = [new_workload(rng, number) for number in range(WORKLOADS)]
    states, thresholds = list(ENDINGS), list(itertools.accumulate(ENDINGS.values()))
    for number in itertools.count():
        work = rng.choice(workloads)
        head = f"{1_000_000 + number}|{work.owner}"
        eligible = FIRST_TIME + number * SPAN_S // count
        while True:
            state = rng.choices(states, cum_weights=thresholds)[0]
            start = eligible + int(rng.expovariate(1 / 300))
            if state == "CANCELLED":
                state = f"CANCELLED by {work.uid}"
                if rng.random() < 0.3:
                    yield (
                        f"{head}|{state}|0:0|{eligible}|None|{start}|{work.limit_minutes}"
                        f"|None assigned||{work.requested}|{work.name}\n"
                    )
                    break
            share = rng.uniform(0.7, 1.3) if state == "COMPLETED" else rng.random()
            length_s = 60 * work.limit_minutes if state == "TIMEOUT" else work.typical_s * share
            end = start + 1 + int(length_s)
            node = rng.randrange(NODES - work.nodes)
            nodes = f"{node:04}" if work.nodes == 1 else f"[{node:04}-{node + work.nodes - 1:04}]"
            yield (
                f"{head}|{state}|{EXIT_CODES.get(state, '0:0')}|{eligible}|{start}|{end}"
                f"|{work.limit_minutes}|node{nodes}|{work.allocated}|{work.requested}|{work.name}\n"
            )
            if state not in REQUEUED:
                break
            eligible = end + 120


def main() -> None:
    count = int(sys.argv[1])
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 1
    sys.stdout.write(HEADER)
    sys.stdout.writelines(itertools.islice(rows(count, seed), count))


if __name__ == "__main__":
    main()
