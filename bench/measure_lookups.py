"""What a router sees: the cost of a look-up, its latency under load, and how fresh it is."""

import contextlib
import functools
import json
import math
import os
import random
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from typing import Any

from confluent_kafka import Producer
from measure_ingest import GPUS
from results import Result, require_same
from rig import Daemon, Rig, cpu_s_of, seconds_until, wait_until_idle

# Of commit 92d098f. To measure it in the same run, set FLEETPULSE_FIRST_RELEASE to its program.
FIRST_RELEASE_PER_CPU_S = 2390
HISTORY_HOURS = 2
INGEST_PER_S = 50_000
LOOKUPS_PER_S = 2000
LOOKUP_SECONDS = 10
SCRAPE_INTERVAL_S = 5
PROBES = 100
TURNS = 10  # The sides take turns, so that the machine's drift falls on both.
DESCRIPTORS = ("workload", "model", "gpus", "batch_size", "seq_len", "params", "precision", "unit")


def requests_like_jobs(daemon: Daemon, count: int) -> str:
    """Each asks about a known workload on all hardware, with a batch size that no other has."""
    jobs = [job["descriptors"] for job in daemon.json("/v1/jobs?limit=1000")["jobs"]]
    requests = []
    for number in range(count):
        job = jobs[number % len(jobs)]
        request = {name: job[name] for name in DESCRIPTORS if name in job}
        request["batch_size"] *= 1 + (number + 1) / count / 10
        requests.append(json.dumps(request | {"total_steps": 10_000}))
    return "\n".join(requests)


def send_lookups(rig: Rig, daemon: Daemon, requests: str, *rate: str) -> Any:
    command = [rig.tool("lookup_load"), daemon.url, *rate]
    return json.loads(subprocess.check_output(command, input=requests, text=True))


def wait_for_model(daemon: Daemon) -> int:
    """Returns how many trees it has."""
    seconds_until(lambda: daemon.json("/v1/models")["throughput"]["serving"], pause_s=1)
    units = daemon.json("/v1/models")["throughput"]["units"]
    return sum(unit["trees"] for unit in units.values())


def history_with_cliffs(hardware: list[str], attempts: int) -> str:
    """Runs whose speed halves in a chequered pattern. Trees learn that and the regression cannot,
    whereas on the simulator's events training finds that no tree helps."""
    chance = random.Random(1)
    lines = []
    for number in range(attempts):
        kind, batch, length = chance.randrange(len(hardware)), *chance.sample(range(4, 13), 2)
        cliff = 0.5 if (batch > 7) != (length > 8) else 1
        speed = (1 + kind / 8) * cliff * math.exp(chance.gauss(0, 0.02))
        run = {"type": "job.ended", "job": f"job-{number}", "state": "completed", "gpus": 8}
        run |= {"started": 1_767_225_600 + number, "time": 1_767_229_200 + number}
        run |= {"workload": f"workload-{number // 4}", "model": "model", "throughput": 100 * speed}
        run |= {"hardware": hardware[kind], "batch_size": 2**batch, "seq_len": 2**length}
        lines.append(json.dumps(run))
    return "\n".join(lines)


def with_limit(requests: str, limit: int) -> str:
    lines = requests.splitlines()
    return "\n".join(json.dumps(json.loads(line) | {"limit": limit}) for line in lines)


def lookups_per_cpu_s(rig: Rig, *sides: tuple[Daemon, str]) -> list[tuple[float, list[str]]]:
    """For each daemon and its requests, that rate and the digests of its answers."""
    for daemon, _ in sides:
        daemon.json("/v1/predict", '{"dry_run": true}')
        wait_until_idle(daemon)
    spent_s = [0.0 for _ in sides]
    digests: list[list[str]] = [[] for _ in sides]
    for turn in range(TURNS):
        for side, (daemon, requests) in enumerate(sides):
            some = "\n".join(requests.splitlines()[turn::TURNS])
            before_s = daemon.cpu_s()
            digests[side].append(send_lookups(rig, daemon, some)["digest"])
            spent_s[side] += daemon.cpu_s() - before_s
    return [
        (len(requests.splitlines()) / max(cpu_s, 0.01), seen)
        for (_, requests), cpu_s, seen in zip(sides, spent_s, digests, strict=True)
    ]


def cost_of_lookups(rig: Rig, hardware: list[str]) -> Iterator[Result]:
    """Beside the first release, and beside this one with XGBoost's predict."""
    history = history_with_cliffs(hardware, 3000)
    daemon = rig.start("walker", topics=None)
    daemon.json("/v1/events", history)
    trees = wait_for_model(daemon)
    requests = requests_like_jobs(daemon, rig.scaled(20_000))
    daemon.stop()
    shutil.copytree(rig.folder / "walker", rig.folder / "xgboost")

    daemon = rig.start("walker", topics=None)
    on_xgboost = rig.start("xgboost", topics=None, program="bench/fleetpulse_on_xgboost")
    sides = [(daemon, requests), (on_xgboost, requests), (daemon, with_limit(requests, 3))]
    if program := os.environ.get("FLEETPULSE_FIRST_RELEASE"):
        release = rig.start("release", topics=None, program=os.path.abspath(program))
        release.json("/v1/events", history)
        wait_for_model(release)
        sides.append((release, requests))
    (ours, answers), (theirs, their_answers), (best_three, _), *rest = lookups_per_cpu_s(
        rig, *sides
    )
    require_same("look-ups", answers, their_answers)
    for each, _ in sides:
        each.kill()

    first, source = (rest[0][0], "") if rest else (FIRST_RELEASE_PER_CPU_S, ", as recorded,")
    what = f"Look-ups over {len(hardware)} hardware types with {trees} trees, a CPU-second"
    for name, rate, times in ((what, ours, 4), ("the same, for the best three", best_three, 8)):
        beside = f"release 0.1.0{source} {first:,.0f}: {rate / first:.1f} times"
        yield Result(name, f"{rate:,.0f}", beside, f"{times} times", rate >= times * first)
    beside = f"on XGBoost's predict {theirs:,.0f}: {ours / theirs:.2f} times"
    yield Result(what, f"{ours:,.0f}", beside, "2 times", ours >= 2 * theirs)


@contextlib.contextmanager
def under_load(rig: Rig, daemon: Daemon, from_hours: float) -> Iterator[None]:
    """Ingest and scrapes. The new attempts bring on a training."""
    publisher = rig.publisher(
        "served-",
        gpus=rig.scaled(GPUS),
        from_hours=from_hours,
        to_hours=10_000,
        events_per_s=rig.scaled(INGEST_PER_S),
    )
    done = threading.Event()

    def scrape() -> None:
        while not done.wait(SCRAPE_INTERVAL_S):
            daemon.text("/metrics")

    scraper = threading.Thread(target=scrape)
    scraper.start()
    try:
        yield
    finally:
        done.set()
        scraper.join()
        publisher.kill()
        publisher.wait()


def latency(rig: Rig, daemon: Daemon, requests: str, load: str, within_ms: int = 1) -> Result:
    times = send_lookups(rig, daemon, requests, str(LOOKUPS_PER_S))
    ours, health = times["lookup"], times["healthz"]
    return Result(
        f"Look-up P50 and P99 at {LOOKUPS_PER_S:,} a second, {load}",
        f"{ours['p50_ms']:.2f}, {ours['p99_ms']:.1f} ms",
        f"`/healthz` {health['p50_ms']:.2f}, {health['p99_ms']:.1f} ms",
        f"each within {within_ms} ms",
        all(ours[key] <= health[key] + within_ms for key in ("p50_ms", "p99_ms")),
    )


def is_in_lookup(daemon: Daemon, cluster: str, number: int) -> bool:
    request = {"workload": f"{cluster}-{number}", "candidates": ["H100"]}
    option = daemon.json("/v1/predict", json.dumps(request))["options"][0]
    return bool(option["basis"] == "history")


def is_in_scrape(daemon: Daemon, cluster: str, number: int) -> bool:
    line = f'attempts_ended_total{{cluster="{cluster}",state="completed"}} {number}\n'
    return line in daemon.text("/metrics")


EFFECTS = {"look-up": is_in_lookup, "scrape": is_in_scrape}


def freshness(rig: Rig, daemon: Daemon, where: str, load: str) -> Result:
    """Each probe is an attempt of a new workload, in a cluster that has nothing else."""
    cluster = f"{where}-{load.split()[0]}"
    shows = functools.partial(EFFECTS[where], daemon, cluster)
    producer = Producer({"bootstrap.servers": rig.brokers})
    producer.list_topics("served-job-attempts")  # Or the first probe waits for it to find that.
    chance = random.Random(1)
    waits_s = []
    for number in range(1, rig.scaled(PROBES) + 1):
        time.sleep(chance.uniform(0, 0.25))  # Or each would be sent just after a publication.
        probe = {"type": "job.ended", "cluster": cluster, "job": str(number), "state": "completed"}
        probe |= {"workload": f"{cluster}-{number}", "hardware": "H100"}
        run = {"gpus": 8, "throughput": 100, "started": 1_767_225_600, "time": 1_767_229_200}
        producer.produce("served-job-attempts", json.dumps(probe | run))
        waits_s.append(seconds_until(functools.partial(shows, number), pause_s=0.02))
        producer.flush()
    waits_s.sort()
    p99_s = waits_s[math.ceil(0.99 * len(waits_s)) - 1]
    return Result(
        f"From an event to a {where}, P50 and P99, {load}",
        f"{waits_s[len(waits_s) // 2]:.2f}, {p99_s:.2f} s",
        target="P99 1 s",
        is_met=p99_s < 1,
    )


def measure(rig: Rig) -> Iterator[Result]:
    rig.publish("served-", gpus=rig.scaled(GPUS), to_hours=HISTORY_HOURS)
    daemon = rig.catch_up("served", "served-")
    wait_for_model(daemon)
    hardware = [option["hardware"] for option in daemon.json("/v1/predict", "{}")["options"]]
    requests = requests_like_jobs(daemon, rig.scaled(LOOKUPS_PER_S * LOOKUP_SECONDS))
    wait_until_idle(daemon)
    yield latency(rig, daemon, requests, "alone")
    yield from (freshness(rig, daemon, where, "alone") for where in EFFECTS)

    def training_s() -> float:
        return cpu_s_of(daemon.process.pid, "training")

    with under_load(rig, daemon, HISTORY_HOURS):
        rested_s = training_s()
        seconds_until(lambda: training_s() > rested_s + 3)
        yield latency(rig, daemon, requests, "during ingest, scrapes and training", within_ms=5)
        yield from (freshness(rig, daemon, where, "during that ingest") for where in EFFECTS)
    daemon.kill()
    yield from cost_of_lookups(rig, hardware)
