"""Questions about the present, on a month of history and on ten times that.

The events are made up here, a day at a time, so that the two stores' last 30 days are the same.
"""

import json
import random
import re
import statistics
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from measure_scale import answer_ms
from results import Result, require_same
from rig import Daemon, Rig, seconds_until, wait_until_idle

Event = dict[str, Any]

HOUR, DAY = 3600, 86400
TODAY = 1772323200  # 2026-03-01T00:00:00Z
DAYS = 30
NODES = 2000
BOARDS = 12
JOBS_A_NODE_DAY = 0.6
FAULTS_A_NODE_DAY = 0.04  # One in five takes its node down.
ASKINGS = 15
MOST_TIMES = 1.5


def job_on(nodes: int, name: str, draw: random.Random) -> Event:
    user = draw.randrange(200)
    owner = {"user": f"user-{user}", "team": f"team-{user % 20}", "hardware": "h100"}
    return {"job": name, "gpus": 8, "nodes": f"node-{draw.randrange(nodes)}"} | owner


def readings(start: int, hours: int, draw: random.Random) -> Iterator[Event]:
    for time in range(start, start + hours * HOUR, HOUR):
        for board in range(BOARDS):
            load = {"watts": draw.randrange(700_000, 900_000), "limit_watts": 1_000_000}
            yield {"type": "power.reading", "time": time, "board": f"board-{board}"} | load


def past_day(nodes: int, start: int) -> Iterator[Event]:
    """Everything in it is over by its end."""
    draw = random.Random(start)
    for number in range(round(JOBS_A_NODE_DAY * nodes)):
        began = start + HOUR + draw.randrange(11 * HOUR)
        yield job_on(nodes, f"{start}-{number}", draw) | {
            "type": "job.ended",
            "submitted": began - draw.randrange(HOUR),
            "started": began,
            "time": began + draw.randrange(60, 11 * HOUR),
            "state": "failed" if number % 10 == 0 else "completed",
        }
    for number, node in enumerate(draw.sample(range(nodes), round(FAULTS_A_NODE_DAY * nodes))):
        at: Event = {"node": f"node-{node}", "time": start + draw.randrange(16 * HOUR)}
        yield at | {"type": "gpu.fault", "gpu": "0", "xid": 13 if number % 5 else 79}
        if number % 5 == 0:
            for state, delay_s in (("down", 60), ("up", 6 * HOUR)):
                yield at | {"type": "node.state", "state": state, "time": at["time"] + delay_s}
    yield from readings(start, 24, draw)


def fleet(nodes: int, days: int) -> Iterator[Event]:
    first = TODAY - days * DAY
    for node in range(nodes):
        listed = {"node": f"node-{node}", "state": "up", "gpus": 8, "hardware": "h100"}
        yield {"type": "node.state", "time": first - 2 * DAY} | listed
    for start in range(first, TODAY, DAY):
        yield from past_day(nodes, start)
    draw = random.Random(TODAY)
    for node in range(nodes):
        job = job_on(nodes, f"today-{node}", draw) | {"time": TODAY + draw.randrange(HOUR)}
        if node % 10:
            yield job | {"type": "job.started", "nodes": f"node-{node}"}
        else:
            yield job | {"type": "job.submitted", "nodes": None}
    yield from readings(TODAY, 2, draw)


def serve(rig: Rig, days: int) -> Daemon:
    name = f"history-{days}"
    events = fleet(max(rig.scaled(NODES), 100), days)
    subprocess.run(
        [rig.build / "fleetpulse", "ingest", "--data-dir", rig.folder / name, "-"],
        input="".join(json.dumps(event) + "\n" for event in events).encode(),
        stdout=subprocess.DEVNULL,
        check=True,
    )
    daemon = rig.start(name, topics=None)
    seconds_until(daemon.is_ready)
    return daemon


def job_names(answer: str) -> object:
    return sorted(job["job"] for job in json.loads(answer)["jobs"])


def series_of_a_day(scrape: str) -> object:
    """Of a metric that is never cached, since a scrape leaves out what is not ready."""
    return re.findall(r'^fleetpulse_gpu_seconds{.*window="24h".*', scrape, re.M)


# With what must agree. Predictions learn from all of the history, so they may differ.
QUESTIONS: dict[str, tuple[str, Callable[[str], object]]] = {
    "A day's report": (f"/v1/report?from={TODAY - DAY}", json.loads),
    "the running jobs": ("/v1/jobs?state=running", job_names),
    "the queue": ("/v1/queue?limit=1000", job_names),
    "a scrape": ("/metrics", series_of_a_day),
}


def measure(rig: Rig) -> Iterator[Result]:
    daemons = [serve(rig, 10 * DAYS), serve(rig, DAYS)]
    for question, (target, essence_of) in QUESTIONS.items():
        for daemon in daemons:
            daemon.text(target)
            wait_until_idle(daemon)
        long, short = (essence_of(daemon.text(target)) for daemon in daemons)
        require_same(question, long, short)
        require_same(f"whether {question} has an answer", bool(long), True)
        turns = [[answer_ms(daemon, target) for daemon in daemons] for _ in range(ASKINGS)]
        long_ms, short_ms = map(statistics.median, zip(*turns, strict=True))
        yield Result(
            f"{question}, with {10 * DAYS} days of history",
            f"{long_ms:,.1f} ms",
            f"with {DAYS} days {short_ms:,.1f} ms: {long_ms / short_ms:.2f} times",
            f"{MOST_TIMES} times",
            long_ms / short_ms < MOST_TIMES,
        )
    for daemon in daemons:
        daemon.kill()
