"""A flood costs bounded memory, and other producers go on being heard.

FLEETPULSE_FLOOD=1000000 gives the figures in docs/limits.md, which `-s` prints.
"""

import itertools
import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import finished_job, lines

EVENTS = int(os.environ.get("FLEETPULSE_FLOOD", "20000"))
EVENTS_PER_BODY = 5000
START = 1772359200
MAX_MEMORY_MIB = min(200 + EVENTS // 150, 2048)


def xid_line(number):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(START + number // 1000))
    return (
        f"{stamp}.{number % 1000:03}+00:00 gpu-1 kernel: NVRM: Xid (PCI:0000:{number % 8:02x}:00): "
        f"79, pid={number}, name=python, GPU has fallen off the bus.\n"
    )


def fault(at, gpu, node="gpu-1"):
    return lines({"type": "gpu.fault", "time": at, "node": node, "gpu": str(gpu), "xid": 79})


def job(number, **fields):
    return {"job": f"job-{number}", "time": START + number / 100 + 60, "gpus": 1} | fields


FLOODS = {
    "xid_lines": xid_line,
    "xid_lines_sent_twice": lambda n: xid_line(n % (EVENTS // 2)),
    "xid_lines_newest_first": lambda n: xid_line(EVENTS - n),
    "xids_each_of_a_new_gpu": lambda n: fault(START + n / 1000, n),
    "xids_of_one_instant": lambda n: fault(START, n),
    "xids_each_of_a_new_node": lambda n: fault(START + n / 1000, 0, f"gpu-{n}"),
    "jobs_that_end": lambda n: lines(
        job(n, type="job.ended", started=START + n / 100, state="failed")
    ),
    "jobs_that_never_end": lambda n: lines(job(n, type="job.started")),
    "jobs_each_of_a_new_team": lambda n: lines(finished_job(f"job-{n}", team=f"team-{n}")),
}


def peak_memory_mib(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) // 1024


def cpu_s(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("name", FLOODS)
def test_flood(name, run):
    daemon = run("--clock", "event")

    def flood():
        answers = [
            daemon.json(
                "/v1/events?cluster=noisy",
                "".join(map(FLOODS[name], range(first, first + EVENTS_PER_BODY))),
            )
            | {"errors": None}
            for first in range(0, EVENTS, EVENTS_PER_BODY)
        ]
        return [sum(answer[key] for answer in answers) for key in ("accepted", "rejected")]

    longest_wait_s = 0
    with ThreadPoolExecutor(1) as pool:
        flooding = pool.submit(flood)
        for heard in itertools.count(1):
            began = time.monotonic()
            daemon.json("/v1/events?cluster=quiet", lines(finished_job(f"job-{heard}")))
            longest_wait_s = max(longest_wait_s, time.monotonic() - began)
            if flooding.done():
                break
            time.sleep(0.5)
    accepted, rejected = flooding.result()
    assert accepted + rejected == EVENTS
    figures = {"peak_mib": peak_memory_mib(daemon), "cpu_s": cpu_s(daemon), "rejected": rejected}
    assert daemon.json("/v1/report?cluster=quiet")["attempts"] == heard
    noisy = daemon.json("/v1/report?cluster=noisy")
    if name.startswith("xid_lines"):
        assert noisy["faults"]["count"] == 8
    elif name == "xids_each_of_a_new_node":
        assert noisy["faults"]["count"] == EVENTS
    elif name.startswith("xid"):
        # Room for new faults opens as old ones fall silent, after ten minutes.
        assert 256 <= noisy["faults"]["count"] <= 256 * (1 + EVENTS // 600_000)
    else:
        assert noisy["attempts"] == accepted
    figures["peak_mib_with_report"] = peak_memory_mib(daemon)
    print(f"\n{name}: {json.dumps(figures)}; others waited at most {longest_wait_s:.2f} s")
    assert figures["peak_mib"] < MAX_MEMORY_MIB


def test_flood_of_long_attempts_in_one_body_is_committed_along_the_way(run):
    """Each writes a row of totals for every hour of five years."""
    users = max(EVENTS // 20_000, 2)
    span = {"started": START - 1830 * 86400, "time": START}
    daemon = run("--clock", "event")
    body = lines(*(finished_job(f"job-{n}", user=f"user-{n}", **span) for n in range(users)))
    assert daemon.json("/v1/events", body)["accepted"] == users
    assert daemon.json("/v1/report")["attempts"] == users
    print(f"\n{users} five-year attempts: {peak_memory_mib(daemon)} MiB, {cpu_s(daemon)} s of CPU")
    assert peak_memory_mib(daemon) < MAX_MEMORY_MIB


@pytest.mark.parametrize("event_type", ["job.ended", "job.started"])
def test_flood_of_hostlists(event_type, run):
    """Each line is a hundred bytes, and stands for 100,000 nodes."""
    bodies, lines_per_body = 1 + EVENTS // 500_000, max(EVENTS // 1000 - 16, 4)
    daemon = run("--clock", "event")
    accepted = 0
    for body in range(bodies):
        wide = (
            finished_job(f"job-{body}-{n}", type=event_type, nodes="n[1-100000]")
            for n in range(lines_per_body)
        )
        accepted += daemon.json("/v1/events", lines(*wide))["accepted"]
    assert daemon.json("/v1/report")["attempts"] == accepted > 0
    print(f"\n{accepted} {event_type}: {peak_memory_mib(daemon)} MiB, {cpu_s(daemon)} s of CPU")
    # Each job takes a turn of its own, so the peak includes committing its nodes.
    assert peak_memory_mib(daemon) < min(200 + 100 * accepted, 2048)
