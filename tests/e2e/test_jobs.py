"""What a researcher sees of jobs, from files, a store and a daemon."""

import json

import pytest
from harness import environment, finished_job, fleetpulse, lines

START = 1772359200  # 2026-03-01 10:00 UTC

PRICES = """
currency = "EUR"
[hardware.h100]
cost_per_gpu_hour = 2
[[prices]]
hardware = "h100"
from = 2026-03-01T11:00:00Z
cost_per_gpu_hour = 4
"""


def event(kind, job, minute, **fields):
    return {
        "type": f"job.{kind}",
        "cluster": "hpc",
        "job": job,
        "time": START + 60 * minute,
    } | fields


def training(job, steps, util=0.9, **fields):
    """A job on 8 GPUs that reports each minute, having done `steps[minute]` more steps."""
    yield event("started", job, 0, gpus=8, hardware="h100", **fields)
    for minute in range(len(steps)):
        yield event("progress", job, minute + 1, step=sum(steps[: minute + 1]), gpu_util=util)


@pytest.fixture
def events(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text(
        lines(
            *training("well", [10] * 240, user="ana", total_steps=3000, time_limit_s=86400),
            *training("long", [10] * 240, user="ana", total_steps=9000, time_limit_s=6 * 3600),
            *training("hung", [10] * 60, user="ben", workload="Llama-SFT"),
            *training("slow", [10] * 200 + [4] * 40, user="ben"),
            *training("idle", [10] * 240, util=0.01, user="ben"),
            event("started", "mute", 0, gpus=64, user="cy"),
            event("submitted", "waits", 180, gpus=16, user="ana"),
            finished_job("well", cluster="east", state="failed", reason="\x1b[2Jbad"),
        )
    )
    return path


def listed(*args, **options):
    return json.loads(fleetpulse("jobs", "--json", *args, **options).stdout)["jobs"]


def test_many_jobs_are_each_read_once_among_others_that_are_not_wanted(store, tmp_path):
    """Jobs are read in batches, over short and long gaps between the wanted ids."""
    wanted = {f"j{n:04}": 1 + n % 7 for n in range(1500) if n % 50 < 35 and n % 4}
    all_events = []
    for n in range(1500):
        job = f"j{n:04}"
        start, team = (1440, "new") if job in wanted else (0, "old")
        reports = 200 if n % 100 == 1 else 4  # Some take several chunks.
        all_events += [
            event("started", job, start, gpus=1 + n % 7, team=team, user=f"u{n % 3}"),
            *(event("progress", job, start + 300 * i / reports, step=i) for i in range(1, reports)),
            event("ended", job, start + 300, state="completed"),
        ]
    path = tmp_path / "many.jsonl"
    path.write_text(lines(*all_events))
    fleetpulse("ingest", "--data-dir", store, path)

    def ask(*args):
        return json.loads(fleetpulse(*args, "--json", "--data-dir", store).stdout)

    day = ("--from", "2026-03-02T00:00:00Z", "--to", "2026-03-03T00:00:00Z")
    statement = ask("statement", "--by", "job", *day)
    assert {line["job"]: line["gpu_hours"] / 5 for line in statement["lines"]} == wanted

    page = ask("jobs", "--team", "new", "--user", "u1", "--sort", "gpus", "--limit", "500")
    own = [job for job in wanted if int(job[1:]) % 3 == 1]
    assert [job["job"] for job in page["jobs"]] == sorted(own, key=lambda job: -wanted[job])


def test_each_running_job_has_its_health(events):
    health = {job["job"]: job["health"] for job in listed("--state", "running", events)}
    assert health == {
        "well": "healthy",
        "long": "healthy",
        "hung": "hung",
        "slow": "slow",
        "idle": "idle",
        "mute": None,
    }


@pytest.mark.parametrize(
    ("options", "jobs"),
    [
        (["--user", "ana"], ["long", "waits", "well"]),
        (["--state", "hung"], ["hung"]),
        (["--state", "healthy", "--offset", "1"], ["well"]),
        (["--search", "llama"], ["hung"]),
        (["--sort", "gpus", "--limit", "2"], ["mute", "waits"]),
        (["--sort", "recent", "--offset", "4", "--limit", "3"], ["waits", "well", "hung"]),
    ],
)
def test_jobs_are_filtered_and_sorted(events, options, jobs):
    assert [job["job"] for job in listed(*options, events)] == jobs


@pytest.mark.parametrize("sort", ["id", "recent", "gpus"])
def test_pages_in_any_order_give_each_job_once(events, run, sort):
    daemon = run("--clock", "event")
    fleetpulse("send", "--url", daemon.url, events)
    daemon.wait_for_events(len(events.read_text().splitlines()))
    paged, target = [], f"/v1/jobs?sort={sort}&limit=3"
    while target:
        page = daemon.json(target)
        paged, target = paged + page["jobs"], page["next"]
    assert len(paged) == 8
    assert paged == listed("--sort", sort, env=environment(FLEETPULSE_URL=daemon.url))


@pytest.mark.parametrize(
    ("job", "said"),
    [
        ("hung", "no work for 3 h, since 2026-03-01 11:00"),
        ("slow", "40.0% of its usual speed"),
        ("long", "limit comes first, at 2026-03-01 16:00"),
        ("well", "should end about 2026-03-01 15:00"),
        ("mute", "health is not known"),
        ("waits", "waited for 1 h"),
    ],
)
def test_one_screen_says_how_a_job_is_doing(events, job, said):
    assert said in fleetpulse("job", job, events).stdout


def test_an_id_that_two_clusters_have_lists_both(events):
    screen = fleetpulse("job", "well", events).stdout
    assert "well in east: failed" in screen
    assert "well in hpc: healthy" in screen
    assert "\x1b" not in screen
    assert "east" not in fleetpulse("job", "well", "--cluster", "hpc", events).stdout
    assert "no job 'wel'" in fleetpulse("job", "wel", events, status=1).stderr


def test_a_job_costs_the_price_of_each_hour_and_size(tmp_path):
    config = tmp_path / "prices.toml"
    config.write_text(PRICES)
    resized = lines(
        event("started", "a", 0, gpus=8, hardware="h100"),
        event("progress", "a", 90, step=1, gpus=2),
        event("ended", "a", 120, state="completed"),
        finished_job("unpriced", hardware="a100"),
    )

    def cost(job):
        found = fleetpulse("job", job, "--json", "--config", config, "-", stdin=resized).stdout
        return json.loads(found)["jobs"][0]["cost"]

    assert cost("a") == pytest.approx(8 * 1 * 2 + 8 * 0.5 * 4 + 2 * 0.5 * 4)
    assert cost("unpriced") is None


def test_a_waiting_job_shows_the_schedulers_own_reason():
    queue = (
        "JOBID|STATE|SUBMIT_TIME|START_TIME|TRES_ALLOC|REASON|\n"
        "71|PENDING|2026-03-01T10:00:00|N/A|gres/gpu=8|QOSMaxGRESPerUser|\n"
    )
    assert "QOSMaxGRESPerUser" in fleetpulse("job", "71", "-", stdin=queue).stdout


@pytest.mark.parametrize(("kind", "gpu_hours"), [("started", 1), ("submitted", 0)])
def test_an_id_that_is_used_again_shows_only_its_latest_job(kind, gpu_hours):
    later = 70 * 24 * 60
    reused = lines(
        finished_job("7", cluster="hpc", user="ana", state="failed"),
        event("submitted", "7", later, user="ben", gpus=1),
        event(kind, "7", later, user="ben", gpus=1),
        event("started", "other", later + 60, gpus=1),
    )
    [job] = json.loads(fleetpulse("job", "7", "--json", "-", stdin=reused).stdout)["jobs"]
    assert job["ledger"]["gpu_hours"]["allocated"] == gpu_hours
    assert job["interruptions"] == []


def test_the_screen_tells_of_earlier_attempts_and_of_an_end_while_waiting():
    requeued = lines(
        event("started", "a", 0, gpus=8),
        event("ended", "a", 10, state="node_fail", node="n1"),
        event("started", "a", 20, gpus=8),
        event("ended", "a", 60, state="preempted"),
        event("submitted", "a", 61, gpus=8),
        event("ended", "a", 200, state="cancelled"),
    )
    screen = fleetpulse("job", "a", "-", stdin=requeued).stdout
    for said in ("ended at 2026-03-01 13:20", "preempted 1 time", " n1 "):
        assert said in screen


def test_an_interruption_costs_what_its_incident_does():
    events = lines(
        finished_job("101", state="node_fail"), finished_job("102", state="node_fail", gpus=16)
    )
    [job] = json.loads(fleetpulse("job", "101", "--json", "-", stdin=events).stdout)["jobs"]
    [cost] = [each["cost_gpu_hours"] for each in job["interruptions"]]
    assert (cost["estimated"], cost["total"]) == (pytest.approx(8 * 35 / 60), 0)
    for command in (["job", "101"], ["incidents", "--job", "101"]):
        assert "~4.67" in fleetpulse(*command, "-", stdin=events).stdout


def test_a_job_without_its_namespace_is_suggested():
    events = lines(finished_job("nlp/film"), finished_job("nlp/lm"))
    assert "did you mean 'nlp/lm'?" in fleetpulse("job", "lm", "-", stdin=events, status=1).stderr
    assert "did you mean 'nlp/lm'?" in fleetpulse("report", "--job", "lm", "-", stdin=events).stdout
    assert "did you mean" not in fleetpulse("job", "m", "-", stdin=events, status=1).stderr


def test_a_short_time_is_in_seconds():
    events = lines(finished_job("a", started=START, time=START + 11))
    assert "ran for 11 s" in fleetpulse("job", "a", "-", stdin=events).stdout
