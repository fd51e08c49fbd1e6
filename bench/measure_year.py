"""Questions about a year of 100,000 GPUs, 5 million jobs and 10,000 users, beside a page by job.

The input is simulated scheduler records, one for each job, with no nodes and no trainers' reports.
A smaller size has fewer GPUs, jobs, users and teams, and the same year.
"""

import itertools
import math
import random
import statistics
import time
from collections.abc import Iterator

from results import Result, require_same
from rig import OPENER, Daemon, Rig, peak_resident_mb_of, seconds_until, wait_until_idle

GPUS, JOBS, USERS = 100_000, 5_000_000, 10_000
USERS_IN_TEAM, TEAMS_IN_DIVISION = 50, 20
FIRST_TIME, YEAR_S = 1_735_689_600, 365 * 86_400
BUSY_SHARE = 0.85
RUN_SHARE, JOBS_IN_RUN = 0.5, 5
NEVER_STARTED_SHARE = 0.03
LENGTH_SIGMA = 1.2
HARDWARE = ["a100", "h100", "h200", "b200"]
CLASSES = ["pretraining", "finetuning", "evaluation"]
# Each is listed as often as it is likely.
SIZES = [1] * 8 + [2, 2, 4, 4] + [8] * 5 + [16, 64, 256]
STATES = ["completed"] * 80 + ["cancelled"] * 9 + ["failed"] * 5 + ["timeout", "preempted"] * 3
KINDS = ["batch"] * 8 + ["interactive", "debug"]
PRIORITIES = ["low", "normal", "normal", "high"]
RECORDS_IN_BODY = 20_000

PAGE_BY_JOB = "/v1/report?by=job&limit=10"
QUESTIONS = {
    "`share`": "/v1/share",
    "`report` by run, a page of ten": "/v1/report?by=run&limit=10",
    "`report` by user, a page of ten": "/v1/report?by=user&limit=10",
    "`jobs` by state, latest first": "/v1/jobs?state=failed&sort=recent",
    "`jobs` by a state that none has": "/v1/jobs?state=oom",
    "`jobs` by team, latest first": "/v1/jobs?team=division0/team3&sort=recent",
    "`jobs` by user": "/v1/jobs?user=user7",
}
ASKINGS = 5
LONGEST_MS = 1000


def records(gpus: int, jobs: int, users: int) -> Iterator[str]:
    """In order of submission. A user keeps to one type of hardware, and a team to two."""
    rng = random.Random(1)
    mean_length_s = BUSY_SHARE * gpus * YEAR_S / jobs / statistics.mean(SIZES)
    log_length = math.log(mean_length_s) - LENGTH_SIGMA**2 / 2
    owners = []
    for user in range(users):
        team = user // USERS_IN_TEAM
        owners.append(
            f'"user":"user{user}","team":"division{team // TEAMS_IN_DIVISION}/team{team}",'
            f'"hardware":"{HARDWARE[(team + user % 2) % len(HARDWARE)]}"'
        )
    jobs_in_runs = [0] * users
    for number in range(jobs):
        user = int(users * rng.random() ** 2)  # Some users are far busier than others.
        submitted = FIRST_TIME + number * YEAR_S // jobs
        started = submitted + 1 + int(rng.expovariate(1 / 900))
        ended = started + 1 + int(rng.lognormvariate(log_length, LENGTH_SIGMA))
        job = (
            f'"cluster":"east","job":"{10_000_000 + number}",{owners[user]},'
            f'"gpus":{rng.choice(SIZES)},"class":"{rng.choice(CLASSES)}",'
            f'"kind":"{rng.choice(KINDS)}","priority":"{rng.choice(PRIORITIES)}"'
        )
        if rng.random() < RUN_SHARE:
            job += f',"run":"run{user}-{jobs_in_runs[user] // JOBS_IN_RUN}"'
            jobs_in_runs[user] += 1
        if started > FIRST_TIME + YEAR_S:
            yield f'{{"type":"job.submitted","time":{submitted},{job}}}\n'
        elif rng.random() < NEVER_STARTED_SHARE:
            yield f'{{"type":"job.submitted","time":{submitted},{job}}}\n'
            yield f'{{"type":"job.ended","time":{started},"state":"cancelled",{job}}}\n'
        elif ended > FIRST_TIME + YEAR_S:
            yield f'{{"type":"job.started","time":{started},"submitted":{submitted},{job}}}\n'
        else:
            yield (
                f'{{"type":"job.ended","time":{ended},"submitted":{submitted},'
                f'"started":{started},"state":"{rng.choice(STATES)}",{job}}}\n'
            )


def fill_store(rig: Rig) -> None:
    daemon = rig.start("year", topics=None)
    seconds_until(daemon.is_ready)
    lines = records(rig.scaled(GPUS), rig.scaled(JOBS), rig.scaled(USERS))
    while body := "".join(itertools.islice(lines, RECORDS_IN_BODY)):
        require_same("the errors", daemon.json("/v1/events", body)["errors"], [])
    wait_until_idle(daemon)
    daemon.stop()


def first_and_median_ms(daemon: Daemon, target: str) -> tuple[float, float]:
    times_ms = []
    for _ in range(1 + ASKINGS):
        began = time.monotonic()
        daemon.text(target)
        times_ms.append(1e3 * (time.monotonic() - began))
    return times_ms[0], statistics.median(times_ms[1:])


def sum_of_groups(daemon: Daemon, by: str) -> float:
    """Reads the answer in pieces, since by job it is gigabytes long."""
    mark = b'"gpu_hours":{"allocated":'
    total, rest = 0.0, b""
    with OPENER.open(f"{daemon.url}/v1/report?by={by}&limit=all") as response:
        while piece := response.read(1 << 20):
            *groups, rest = (rest + piece).split(b'{"key":')
            total += sum(float(each.partition(mark)[2].partition(b",")[0]) for each in groups)
    total += float(rest.partition(mark)[2].partition(b",")[0])
    return total / 2  # The report's own total comes before its groups.


def measure(rig: Rig) -> Iterator[Result]:
    fill_store(rig)
    daemon = rig.start("year", topics=None)
    seconds_until(daemon.is_ready)
    wait_until_idle(daemon)

    first_ms, by_job_ms = first_and_median_ms(daemon, PAGE_BY_JOB)
    yield Result(
        f"A year of {rig.scaled(GPUS):,} GPUs, {rig.scaled(JOBS):,} jobs and "
        f"{rig.scaled(USERS):,} users: a page of ten by job",
        f"{by_job_ms:,.0f} ms; the first {first_ms:,.0f}",
    )
    for question, target in QUESTIONS.items():
        first_ms, median_ms = first_and_median_ms(daemon, target)
        yield Result(
            question,
            f"{median_ms:,.0f} ms; the first {first_ms:,.0f}",
            f"a page by job: {median_ms / by_job_ms:.1f} times",
            f"{LONGEST_MS:,} ms",
            max(first_ms, median_ms) < LONGEST_MS,
        )

    allocated = daemon.json(PAGE_BY_JOB)["gpu_hours"]["allocated"]
    of_share = daemon.json("/v1/share")["total"]
    require_same("GPU-hours received", of_share["received_gpu_hours"], allocated)
    for by in ("user", "run"):
        require_same(f"GPU-hours by {by}", sum_of_groups(daemon, by), allocated)
    before_mb, began = peak_resident_mb_of(daemon.process.pid), time.monotonic()
    require_same("GPU-hours by job", sum_of_groups(daemon, "job"), allocated)
    yield Result(
        "`report` of every job: peak memory",
        f"{peak_resident_mb_of(daemon.process.pid):,.0f} MB, in {time.monotonic() - began:.0f} s",
        f"before it {before_mb:,.0f} MB",
    )
    daemon.kill()
