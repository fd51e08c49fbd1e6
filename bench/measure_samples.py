"""GPU samples: the share of a core that a live fleet takes, a backfill's time, and the disk."""

import subprocess
import time
from collections import deque
from collections.abc import Iterator

from results import Result, require_same
from rig import Rig, counts_from, cpu_s_of, seconds_until, usage_at_exit, wait_until_idle

INTERVAL_S = 30
LIVE_GPUS = 100_000
LIVE_FROM_HOURS = 0.5  # An hour's row is then half full, as it is on average.
LIVE_ROUNDS = 4
BACKFILL_GPUS = 2000
BACKFILL_DAYS = 30


def live(rig: Rig) -> Result:
    """Through Kafka, at the pace of the clock. It counts all of the daemon but the training of
    predictors, which samples do not affect."""
    gpus = rig.scaled(LIVE_GPUS)
    topics = f"{rig.folder.name}-samples-"
    fleet = {"gpus": gpus, "sample_s": INTERVAL_S, "sources": "scheduler,gpus"}
    events = rig.publish(topics, to_hours=LIVE_FROM_HOURS, **fleet)["events"]
    daemon = rig.catch_up("samples-live", topics)
    wait_until_idle(daemon)

    def cpu_s() -> float:
        return daemon.cpu_s() - cpu_s_of(daemon.process.pid, "training")

    live_s = LIVE_ROUNDS * INTERVAL_S
    hours = {"from_hours": LIVE_FROM_HOURS, "to_hours": LIVE_FROM_HOURS + live_s / 3600}
    publisher = rig.publisher(topics, events_per_s=gpus / INTERVAL_S, **hours, **fleet)
    # The publisher first simulates the half hour again, so only its last `live_s` are counted.
    used_s: deque[tuple[float, float]] = deque(maxlen=live_s)
    while publisher.poll() is None:
        used_s.append((time.monotonic(), cpu_s()))
        time.sleep(1)
    cores = (used_s[-1][1] - used_s[0][1]) / (used_s[-1][0] - used_s[0][0])
    events += counts_from(publisher)["events"]
    seconds_until(lambda: daemon.events_read() >= events, pause_s=1)
    daemon.kill()
    return Result(
        f"{gpus:,} GPUs sampled every {INTERVAL_S} s, live",
        f"{cores:.3f} of a core",
        target="0.1 for 100,000",
        is_met=cores / rig.size < 0.1,
    )


def ingest_fleet(rig: Rig, store: str, days: float, *options: str) -> tuple[float, int]:
    """From native JSON on a pipe. Returns the CPU-seconds, and the bytes in RocksDB's tables."""
    program, folder = rig.build / "fleetpulse", rig.folder / store
    simulate = ["simulate", f"--gpus={BACKFILL_GPUS}", f"--days={days}", *options]
    with subprocess.Popen([program, *simulate], stdout=subprocess.PIPE) as source:
        ingest = [str(program), "ingest", "--data-dir", str(folder), "-"]
        usage = usage_at_exit(
            subprocess.Popen(ingest, stdin=source.stdout, stdout=subprocess.DEVNULL)
        )
    # Opening the store to write flushes RocksDB's log into its tables.
    rig.start(store, topics=None).stop()
    return usage.cpu_s, sum(file.stat().st_size for file in folder.rglob("*.sst"))


def backfill(rig: Rig) -> Iterator[Result]:
    """A smaller trial has fewer days."""
    days = BACKFILL_DAYS * rig.size
    cpu_s, stored = ingest_fleet(rig, "sampled", days, f"--sample-interval={INTERVAL_S}")
    _, without_samples = ingest_fleet(rig, "unsampled", days)
    report = rig.stored_report("sampled")
    require_same("whether all GPU time was sampled", report["activity"]["coverage"] > 0.99, True)
    gpu_hours = report["activity"]["busy_gpu_hours"] + report["activity"]["idle_gpu_hours"]
    samples = (gpu_hours + report["unheld"]["gpu_hours"]) * 3600 / INTERVAL_S
    yield Result(
        f"A backfill of {days:.3g} days of {BACKFILL_GPUS:,} GPUs",
        f"{cpu_s:.1f} CPU-s: {1e6 * cpu_s / samples:.2f} µs a sample",
        target="15 minutes for 30 days",
        is_met=cpu_s / rig.size < 900,
    )
    added = (stored - without_samples) / samples
    yield Result(
        "what its samples add on disk",
        f"{added:.2f} bytes each",
        f"with all other events {stored / samples:.2f}",
        "4",
        added < 4,
    )


def measure(rig: Rig) -> Iterator[Result]:
    yield live(rig)
    yield from backfill(rig)
