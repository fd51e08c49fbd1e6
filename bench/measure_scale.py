"""A million GPUs on one machine, beside a tenth of that.

The fleet is copies of one simulated fleet. Its month of history has no trainers' reports, which
would be a billion events; then the trainers of its running jobs report for some hours.
"""

import signal
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

from results import Result, require_same
from rig import Daemon, Rig, peak_resident_mb_of, seconds_until, wait_until_idle

COPIES = 130  # So that 100,000 jobs run.
EARLY_SHARE = 0.48  # Of those copies, in the first days: so that 3 million attempts are stored.
EARLY_HOURS = 27 * 24
FLEET = {"gpus": 16_000, "job_length_scale": 10, "progress_s": 300, "power_s": 3600}
HISTORY_HOURS = 30 * 24
LIVE_HOURS = 3
QUESTIONS = {
    "a 30-day report": "/v1/report",
    "by team": "/v1/report?by=team",
    "by job, a page of 100": "/v1/report?by=job&limit=100",
    "a scrape": "/metrics",
}
NOTICE_S = 3  # By then a daemon knows of a backlog, and is not ready until it has read it.
ASKINGS = 7
LONGEST_MS = 70
MOST_MB = 1500


@dataclass
class Figures:
    attempts: int
    running: int
    cpu_us_an_event: float
    peak_resident_mb: float
    first_ms: dict[str, float]
    median_ms: dict[str, float]


def answer_ms(daemon: Daemon, target: str) -> float:
    began = time.monotonic()
    daemon.text(target)
    return 1e3 * (time.monotonic() - began)


def figures_of(rig: Rig, copies: int, live_hours: int) -> Figures:
    name = f"copies-{copies}"
    fleet = FLEET | {"copies": copies}
    history = FLEET | {"sources": "scheduler,nodes,boards"}
    daemon = rig.start(name, topics=f"{name}-")
    rig.publish(f"{name}-", to_hours=EARLY_HOURS, copies=round(EARLY_SHARE * copies), **history)
    rig.publish(
        f"{name}-", from_hours=EARLY_HOURS, to_hours=HISTORY_HOURS, copies=copies, **history
    )
    seconds_until(daemon.is_ready, pause_s=1)
    wait_until_idle(daemon)

    # Held still meanwhile, so that it meets a backlog, whatever the producer's pace.
    daemon.process.send_signal(signal.SIGSTOP)
    live = {"from_hours": HISTORY_HOURS, "to_hours": HISTORY_HOURS + live_hours}
    events = rig.publish(f"{name}-", **live, **fleet)["events"]
    before_s = daemon.cpu_s()
    daemon.process.send_signal(signal.SIGCONT)
    time.sleep(NOTICE_S)
    seconds_until(daemon.is_ready)
    cpu_s = daemon.cpu_s() - before_s
    wait_until_idle(daemon)

    first_ms, median_ms = {}, {}
    for question, target in QUESTIONS.items():
        first_ms[question] = answer_ms(daemon, target)
        wait_until_idle(daemon)
        median_ms[question] = statistics.median(answer_ms(daemon, target) for _ in range(ASKINGS))
    report = daemon.json("/v1/report?by=team")
    of_teams = sum(group["gpu_hours"]["allocated"] for group in report["groups"])
    require_same("GPU-hours", daemon.json("/v1/report")["gpu_hours"]["allocated"], of_teams)
    require_same("the events read", daemon.events_read() >= events, True)
    running = sum(
        float(line.split()[-1])
        for line in daemon.text("/metrics").splitlines()
        if line.startswith("fleetpulse_attempts_open{")
    )
    peak_mb = peak_resident_mb_of(daemon.process.pid)
    daemon.kill()
    return Figures(
        report["attempts"], round(running), 1e6 * cpu_s / events, peak_mb, first_ms, median_ms
    )


def measure(rig: Rig) -> Iterator[Result]:
    copies = max(rig.scaled(COPIES), 10)
    tenth = figures_of(rig, copies // 10, 10 * LIVE_HOURS)
    whole = figures_of(rig, copies, LIVE_HOURS)
    yield Result(
        f"{copies * FLEET['gpus']:,} GPUs, {whole.running:,} running, "
        f"{whole.attempts:,} attempts: peak memory",
        f"{whole.peak_resident_mb:,.0f} MB",
        f"a tenth {tenth.peak_resident_mb:,.0f} MB",
        f"{MOST_MB:,} MB",
        whole.peak_resident_mb < MOST_MB,
    )
    ratio = whole.cpu_us_an_event / tenth.cpu_us_an_event
    yield Result(
        "CPU time an event",
        f"{whole.cpu_us_an_event:.1f} µs",
        f"a tenth {tenth.cpu_us_an_event:.1f} µs: {ratio:.2f} times",
        "1.5 times",
        ratio <= 1.5,
    )
    for question in QUESTIONS:
        yield Result(
            question,
            f"{whole.median_ms[question]:,.0f} ms; the first {whole.first_ms[question]:,.0f}",
            f"a tenth {tenth.median_ms[question]:,.0f} ms",
            f"{LONGEST_MS} ms",
            whole.median_ms[question] < LONGEST_MS,
        )
