"""From `kill -9` to ready, beside Kafka Streams restoring its stores."""

import contextlib
import time
from collections.abc import Iterator

from measure_ingest import GPUS
from results import Result, require_same
from rig import COMMIT_INTERVAL_S, Rig, counts_from, seconds_until
from streams_peer import StreamsPeer

HOURS = 118  # Over 50 million events.
# The peer would need 20 minutes to take in as much. With less to restore, it can only gain.
# Transactional stores are not restored at all, so their size hardly matters.
PEER_HOURS = {"default": 26, "transactional": 2}
LONGEST_S = 5


def our_restart(rig: Rig) -> tuple[int, float]:
    """It is killed with a minute of events read and not committed."""
    fleet = {"gpus": rig.scaled(GPUS)}
    publisher = rig.publisher("long-", to_hours=HOURS, **fleet)
    daemon = rig.start("long", topics="long-")
    events = counts_from(publisher)["events"]
    seconds_until(lambda: daemon.is_ready() and daemon.events_read() >= events, pause_s=2)
    time.sleep(COMMIT_INTERVAL_S + 1)
    events += rig.publish("long-", from_hours=HOURS, to_hours=HOURS + 1 / 60, **fleet)["events"]
    seconds_until(lambda: daemon.events_read() >= events)
    expected = daemon.json("/v1/report")
    daemon.kill()

    began = time.monotonic()
    daemon = rig.start("long", topics="long-")
    seconds_until(daemon.is_ready, pause_s=0.02)
    ready_s = time.monotonic() - began
    require_same("the report after a restart", daemon.json("/v1/report"), expected)
    daemon.kill()
    return events, ready_s


def peer_restart_s(rig: Rig, events: int, stores: str) -> float:
    name, transactional = f"restarted-{stores}", stores == "transactional"
    with contextlib.ExitStack() as running:

        def start() -> StreamsPeer:
            topic = f"{stores}-job-attempts"
            peer = StreamsPeer(
                rig.brokers, rig.folder / name, name, topic=topic, transactional=transactional
            )
            running.callback(peer.kill)
            return peer

        peer = start()
        seconds_until(lambda: peer.events_read() >= events, pause_s=1)
        time.sleep(COMMIT_INTERVAL_S + 1)
        expected = peer.gpu_hours()
        peer.kill()

        began = time.monotonic()
        peer = start()
        seconds_until(peer.is_ready, pause_s=0.1)
        ready_s = time.monotonic() - began
        require_same("the peer's GPU-hours after a restart", peer.gpu_hours(), expected)
        return ready_s


def measure(rig: Rig) -> Iterator[Result]:
    events, ours_s = our_restart(rig)
    yield Result(
        f"Ready after `kill -9`, with {events / 1e6:.1f} million events",
        f"{ours_s:.1f} s",
        target=f"{LONGEST_S} s",
        is_met=ours_s < LONGEST_S,
    )
    for stores, hours in PEER_HOURS.items():
        few = rig.publish(f"{stores}-", gpus=rig.scaled(GPUS), to_hours=hours)["job_events"]
        theirs_s = peer_restart_s(rig, few, stores)
        yield Result(
            "the same restart",
            f"{ours_s:.1f} s",
            f"Kafka Streams, {stores} stores, only {few / 1e6:.1f} million: {theirs_s:.1f} s",
            "10 times sooner",
            theirs_s >= 10 * ours_s,
        )
