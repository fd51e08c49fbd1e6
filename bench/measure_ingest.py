"""Events a CPU-second: beside Kafka Streams, beside parsing alone, live, and out of order."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from results import Result, require_same
from rig import (
    COMMIT_INTERVAL_S,
    Rig,
    cpu_s_of,
    peak_resident_mb_of,
    seconds_until,
    usage_at_exit,
    wait_until_idle,
)
from streams_peer import StreamsPeer

GPUS = 170_000  # About 10,000 jobs run on these.
HOURS = 5
PEER_WARM_UP_SHARE = 0.25
LIVE_EVENTS_PER_S = 50_000
TIMES_THE_PEER = 7


@dataclass
class Catching:
    """What a daemon took from its start to its exit, so with its last commit."""

    ingest_cpu_s: float
    learning_cpu_s: float  # Of the threads that train predictors, once the backlog is read.
    ready_mb: float
    peak_mb: float


def learning_cpu_s(pid: int) -> float:
    return sum(cpu_s_of(pid, thread) for thread in ("training", "pools"))


def our_usage(rig: Rig, store: str, topics: str) -> Catching:
    daemon = rig.catch_up(store, topics)
    ready_mb = peak_resident_mb_of(daemon.process.pid)
    wait_until_idle(daemon)
    learning_s = learning_cpu_s(daemon.process.pid)
    usage = daemon.stop()
    return Catching(usage.cpu_s - learning_s, learning_s, ready_mb, usage.peak_resident_mb)


def peer_rate(peer: StreamsPeer, events: int) -> float:
    """Once it is warm. It is left with all events committed."""
    seconds_until(lambda: peer.events_read() >= PEER_WARM_UP_SHARE * events)
    warm_events, warm_s = peer.events_read(), cpu_s_of(peer.process.pid)
    seconds_until(lambda: peer.events_read() >= events, pause_s=0.5)
    rate = (events - warm_events) / (cpu_s_of(peer.process.pid) - warm_s)
    time.sleep(COMMIT_INTERVAL_S + 1)
    return rate


def times_the_peer(measure: str, rate: float, theirs: float) -> Result:
    return Result(
        measure,
        f"{rate:,.0f}",
        f"Kafka Streams {theirs:,.0f}: {rate / theirs:.1f} times",
        f"{TIMES_THE_PEER} times",
        rate >= TIMES_THE_PEER * theirs,
    )


def beside_streams(rig: Rig, job_events: int, rate: float, usage: Catching) -> Iterator[Result]:
    with contextlib.ExitStack() as running:
        peer = StreamsPeer(rig.brokers, rig.folder / "peer", "peer", topic="ordered-job-attempts")
        running.callback(peer.kill)
        theirs = peer_rate(peer, job_events)
        their_mb = peak_resident_mb_of(peer.process.pid)
        gpu_hours = rig.stored_report("ordered")["gpu_hours"]["allocated"]
        require_same("GPU-hours", gpu_hours, peer.gpu_hours())
    yield times_the_peer("Ingest of a backlog, events a CPU-second", rate, theirs)
    share = usage.ingest_cpu_s / (usage.ingest_cpu_s + usage.learning_cpu_s)
    yield times_the_peer("with the first training of every predictor", rate * share, theirs)
    yield Result(
        "its peak memory",
        f"{usage.peak_mb:.0f} MB; {usage.ready_mb:.0f} when ready",
        f"Kafka Streams {their_mb:.0f} MB",
        "no more",
        usage.peak_mb <= their_mb,
    )


def live_rate(rig: Rig, topics: str, pid: int, has_read_all: Callable[[int], bool]) -> float:
    """Of a process that has read the first hours. `has_read_all` is told how many were sent."""
    before_s = cpu_s_of(pid) - learning_cpu_s(pid)
    counts = rig.publish(
        topics,
        gpus=rig.scaled(GPUS),
        from_hours=PEER_WARM_UP_SHARE * HOURS,
        to_hours=HOURS,
        sources="scheduler,trainers",
        events_per_s=LIVE_EVENTS_PER_S,
    )
    seconds_until(lambda: has_read_all(counts["events"]), pause_s=1)
    return counts["events"] / (cpu_s_of(pid) - learning_cpu_s(pid) - before_s)


def live_beside_streams(rig: Rig) -> Result:
    """One after the other, so that neither waits for a core."""
    first_hours = {"gpus": rig.scaled(GPUS), "to_hours": PEER_WARM_UP_SHARE * HOURS}
    earlier = rig.publish("live-", **first_hours)["events"]
    daemon = rig.catch_up("live", "live-")
    wait_until_idle(daemon)
    ours = live_rate(
        rig, "live-", daemon.process.pid, lambda sent: daemon.events_read() >= earlier + sent
    )
    daemon.stop()

    earlier = rig.publish("peer-", **first_hours)["job_events"]
    with contextlib.ExitStack() as running:
        peer = StreamsPeer(rig.brokers, rig.folder / "peer", "live", topic="peer-job-attempts")
        running.callback(peer.kill)
        seconds_until(lambda: peer.events_read() >= earlier)
        theirs = live_rate(
            rig, "peer-", peer.process.pid, lambda sent: peer.events_read() >= earlier + sent
        )
        time.sleep(COMMIT_INTERVAL_S + 1)
        gpu_hours = rig.stored_report("live")["gpu_hours"]["allocated"]
        require_same("GPU-hours", gpu_hours, peer.gpu_hours())
    return times_the_peer(f"Ingest of {LIVE_EVENTS_PER_S:,} events a second, live", ours, theirs)


def share_of(measure: str, rate: float, beside: str, theirs: float, least: float) -> Result:
    return Result(
        measure,
        f"{rate:,.0f}",
        f"{beside} {theirs:,.0f}: {rate / theirs:.0%}",
        f"{least:.0%}",
        rate >= least * theirs,
    )


def measure(rig: Rig) -> Iterator[Result]:
    fleet = {"gpus": rig.scaled(GPUS), "to_hours": HOURS}
    counts = rig.publish("ordered-", **fleet)
    events = counts["events"]
    consumer = subprocess.Popen([rig.tool("consume_bench"), rig.brokers, "ordered-", str(events)])
    ceiling = events / usage_at_exit(consumer).cpu_s
    usage = our_usage(rig, "ordered", "ordered-")
    rate = events / usage.ingest_cpu_s
    expected = rig.stored_report("ordered")
    yield from beside_streams(rig, counts["job_events"], rate, usage)
    yield share_of("the same ingest", rate, "consuming and parsing", ceiling, 0.5)

    rig.publish("late-", late_share=0.05, **fleet)
    late_s = our_usage(rig, "late", "late-").ingest_cpu_s
    require_same("the report of late events", rig.stored_report("late"), expected)
    yield share_of("with 5% up to 10 minutes late", events / late_s, "in order", rate, 0.5)

    apart_s = 0.0
    for sources in ("scheduler,trainers", "nodes,boards"):
        rig.publish("apart-", sources=sources, **fleet)
        apart_s += our_usage(rig, "apart", "apart-").ingest_cpu_s
    require_same("the report of topics apart", rig.stored_report("apart"), expected)
    yield share_of(
        f"with faults and power up to {HOURS} hours behind", events / apart_s, "in order", rate, 0.5
    )
    yield live_beside_streams(rig)
