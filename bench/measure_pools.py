"""What pools add to the cost of a look-up."""

import json
import random
from collections.abc import Iterator

from measure_lookups import (
    LOOKUP_SECONDS,
    LOOKUPS_PER_S,
    history_with_cliffs,
    latency,
    lookups_per_cpu_s,
    requests_like_jobs,
    wait_for_model,
)
from results import Result, require_same
from rig import Daemon, Rig, seconds_until

POOLS = 24
NODES_PER_POOL = 64
WAITING_PER_POOL = 32
SINCE = 1_767_225_000
NOW = 1_767_240_000


def busy_jobs(hardware: list[str]) -> str:
    """Every other pool is full and has a queue. The rest are half empty."""
    chance = random.Random(1)
    events = []
    for index, kind in enumerate(hardware):
        is_full = index % 2 == 0
        job = {"gpus": 8, "hardware": kind, "time_limit_s": 86_400}
        for node in range(NODES_PER_POOL if is_full else NODES_PER_POOL // 2):
            start = {"type": "job.started", "time": NOW - chance.randrange(600)}
            events.append(job | start | {"job": f"on-{index}-{node}", "nodes": f"n{index}x{node}"})
        for place in range(WAITING_PER_POOL if is_full else 0):
            events.append(job | {"type": "job.submitted", "time": NOW, "job": f"q{index}-{place}"})
    return "\n".join(map(json.dumps, events))


def node_states(hardware: list[str]) -> str:
    state = {"type": "node.state", "time": SINCE, "state": "up", "gpus": 8}
    return "\n".join(
        json.dumps(state | {"node": f"n{index}x{node}", "hardware": kind})
        for index, kind in enumerate(hardware)
        for node in range(NODES_PER_POOL)
    )


def options_with_waits(daemon: Daemon) -> int:
    options = daemon.json("/v1/predict", '{"dry_run": true}')["options"]
    return sum(option["wait_s"] is not None for option in options)


def measure(rig: Rig) -> Iterator[Result]:
    """Both daemons have the same jobs. Only one has the nodes' states, which make pools."""
    daemons = pooled, plain = [rig.start(name, topics=None) for name in ("pooled", "plain")]
    built_in = plain.json("/v1/predict", '{"params": 7e9}')["options"]
    hardware = [option["hardware"] for option in built_in[:POOLS]]
    for each in daemons:
        each.json("/v1/events", history_with_cliffs(hardware, 3000))
        wait_for_model(each)
    requests = requests_like_jobs(plain, rig.scaled(LOOKUPS_PER_S * LOOKUP_SECONDS))
    pooled.json("/v1/events", node_states(hardware))
    for each in daemons:
        each.json("/v1/events", busy_jobs(hardware))
    seconds_until(lambda: options_with_waits(pooled) == len(hardware))
    require_same("pools without nodes", options_with_waits(plain), 0)
    (with_pools, _), (without, _) = lookups_per_cpu_s(rig, (pooled, requests), (plain, requests))
    yield Result(
        f"Look-ups over {len(hardware)} pools, half of them with queues, a CPU-second",
        f"{with_pools:,.0f}",
        f"without pools {without:,.0f}: {with_pools / without:.0%}",
        "80%",
        with_pools >= 0.8 * without,
    )
    yield latency(rig, pooled, requests, "with those pools")
    for each in daemons:
        each.kill()
