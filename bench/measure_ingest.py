"""Events a CPU-second: beside Kafka Streams, beside parsing alone, and out of order."""

import contextlib
import subprocess
import time
from collections.abc import Iterator

from results import Result, require_same
from rig import (
    COMMIT_INTERVAL_S,
    Rig,
    Usage,
    cpu_s_of,
    peak_resident_mb_of,
    seconds_until,
    usage_at_exit,
)
from streams_peer import StreamsPeer

GPUS = 170_000  # About 10,000 jobs run on these.
HOURS = 5
PEER_WARM_UP_SHARE = 0.25


def our_usage(rig: Rig, store: str, topics: str) -> Usage:
    """From its start to its exit, so with its last commit."""
    return rig.catch_up(store, topics).stop()


def peer_rate(peer: StreamsPeer, events: int) -> float:
    """Once it is warm. It is left with all events committed."""
    seconds_until(lambda: peer.events_read() >= PEER_WARM_UP_SHARE * events)
    warm_events, warm_s = peer.events_read(), cpu_s_of(peer.process.pid)
    seconds_until(lambda: peer.events_read() >= events, pause_s=0.5)
    rate = (events - warm_events) / (cpu_s_of(peer.process.pid) - warm_s)
    time.sleep(COMMIT_INTERVAL_S + 1)
    return rate


def beside_streams(rig: Rig, job_events: int, rate: float, usage: Usage) -> Iterator[Result]:
    with contextlib.ExitStack() as running:
        peer = StreamsPeer(rig.brokers, rig.folder / "peer", "peer", topic="ordered-job-attempts")
        running.callback(peer.kill)
        theirs = peer_rate(peer, job_events)
        their_mb = peak_resident_mb_of(peer.process.pid)
        gpu_hours = rig.stored_report("ordered")["gpu_hours"]["allocated"]
        require_same("GPU-hours", gpu_hours, peer.gpu_hours())
    yield Result(
        "Ingest, events a CPU-second",
        f"{rate:,.0f}",
        f"Kafka Streams {theirs:,.0f}: {rate / theirs:.1f} times",
        "4 times",
        rate >= 4 * theirs,
    )
    yield Result(
        "its peak memory",
        f"{usage.peak_resident_mb:.0f} MB",
        f"Kafka Streams {their_mb:.0f} MB",
        "a quarter",
        usage.peak_resident_mb <= their_mb / 4,
    )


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
    rate = events / usage.cpu_s
    expected = rig.stored_report("ordered")
    yield from beside_streams(rig, counts["job_events"], rate, usage)
    yield share_of("the same ingest", rate, "consuming and parsing", ceiling, 0.4)

    rig.publish("late-", late_share=0.05, **fleet)
    late_s = our_usage(rig, "late", "late-").cpu_s
    require_same("the report of late events", rig.stored_report("late"), expected)
    yield share_of("with 5% up to 10 minutes late", events / late_s, "in order", rate, 0.5)

    apart_s = 0.0
    for sources in ("scheduler,trainers", "nodes,boards"):
        rig.publish("apart-", sources=sources, **fleet)
        apart_s += our_usage(rig, "apart", "apart-").cpu_s
    require_same("the report of topics apart", rig.stored_report("apart"), expected)
    yield share_of(
        f"with faults and power up to {HOURS} hours behind", events / apart_s, "in order", rate, 0.5
    )
