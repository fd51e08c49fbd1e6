"""`history_days`: the past is dropped, and its daily totals stay."""

import json
import shutil

import pytest
from harness import assert_agrees, eventually, finished_job, fleetpulse, lines, report

DAY = 86400
MARCH_1 = 1772359200
SITE = """clock = "event"
time_zone = "Europe/Berlin"
commit_interval_s = 0.05
[hardware.h100]
cost_per_gpu_hour = 2
"""
EXPIRED = "only daily totals"


def job_on_day(day, name, **fields):
    start = MARCH_1 + day * DAY
    return finished_job(name, started=start, time=start + 3600, hardware="h100", **fields)


def totals(daemon):
    groups = daemon.json("/v1/report?by=user")["groups"]
    return {each["key"]: (each["gpu_hours"], each["interruptions"]) for each in groups}


def jobs(daemon):
    return [each["job"] for each in daemon.json("/v1/jobs?limit=1000")["jobs"]]


@pytest.fixture
def site(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(SITE)
    return path


@pytest.fixture
def short_history(tmp_path):
    path = tmp_path / "short.toml"
    path.write_text("history_days = 40\n" + SITE)
    return path


@pytest.fixture
def expired(store, run, site, short_history):
    """Options for a store that has dropped two of its three jobs, after closing March."""
    options = ["--data-dir", store, "--config", site]
    old = [job_on_day(0, "a", user="ada", team="ada"), job_on_day(3, "b", user="bob", team="nlp")]
    fleetpulse("ingest", *options, "--import", "march", "-", stdin=lines(*old))
    fleetpulse("ingest", *options, "--import", "june", "-", stdin=lines(job_on_day(100, "c")))
    fleetpulse("statement", *options, "--month", "2026-03", "--close")
    daemon = run("--config", short_history)
    eventually(lambda: jobs(daemon) == ["c"])
    assert daemon.stop() == 0
    return options


def test_totals_survive_kills_repeats_a_rebuild_and_a_backup(
    store, run, site, short_history, tmp_path
):
    old = [job_on_day(n % 30, f"old-{n}", user=f"u{n % 7}", state="failed") for n in range(4000)]
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(*old, job_on_day(100, "new")))
    daemon = run("--config", site)
    expected = totals(daemon)
    daemon.kill()

    # Each run is killed as soon as it has committed a part of the work.
    for job in "old-0", "old-2500", "old-999":
        daemon = run("--config", short_history)
        eventually(lambda job=job: report("--data-dir", store, "--job", job)["attempts"] == 0)
        daemon.kill()
        daemon = run("--config", site)
        assert totals(daemon) == expected
        refused = daemon.json("/v1/events", lines(old[0]))["errors"][0]
        assert refused["reason"] == "sealed"
        assert daemon.stop() == 0

    fleetpulse("rebuild", "--data-dir", store)
    fleetpulse("backup", "--data-dir", store, "--to", tmp_path / "backups")
    shutil.rmtree(store)
    fleetpulse("restore", "--data-dir", store, "--from", tmp_path / "backups")
    daemon = run("--config", site)
    assert (jobs(daemon), totals(daemon)) == (["new"], expected)


def test_commands_say_what_has_expired(expired):
    for command in "report", "mtbi", "share", "statement":
        assert EXPIRED in fleetpulse(command, *expired).stdout
    assert EXPIRED in fleetpulse("report", *expired, "--job", "a").stdout
    assert EXPIRED in fleetpulse("incidents", *expired, "--from", "2026-03-01", status=2).stderr
    exported = fleetpulse("export", *expired)
    assert EXPIRED in exported.stderr
    assert report("-", stdin=exported.stdout)["attempts"] == 1


def test_a_closed_month_is_not_adjusted_for_its_dropped_jobs(expired):
    def statement(*args):
        return json.loads(fleetpulse("statement", *expired, "--json", *args).stdout)

    assert [each["job"] for each in statement("--month", "2026-03", "--by", "job")["lines"]] == [
        "a",
        "b",
    ]
    assert statement("--month", "2026-04")["adjustments"] == []
    assert_agrees(statement("--from", "2026-03-02", "--to", "2026-03-09")["total"], {"cost": 16.0})


def test_erasing_a_user_renames_their_totals(expired, store):
    fleetpulse("erase", *expired, "--user", "ada", "--yes")
    groups = report(*expired, "--by", "user")["groups"]
    assert {each["key"]: each["gpu_hours"]["allocated"] for each in groups} == {
        "erased": 8,
        "bob": 8,
        None: 8,
    }
    assert "ada" not in [each["key"] for each in report(*expired, "--by", "team")["groups"]]


def test_undo_and_erasure_take_only_what_they_can_tell_apart(expired):
    assert EXPIRED in fleetpulse("undo", "march", *expired, "--yes", status=2).stderr
    fleetpulse("undo", "june", *expired, "--yes")
    assert report(*expired)["attempts"] == 2

    erase = ["erase", *expired, "--cluster", "default", "--yes", "--to"]
    assert "cannot be divided" in fleetpulse(*erase, "2026-03-04T12:00:00Z", status=2).stderr
    fleetpulse(*erase, "2026-03-03")
    assert [each["key"] for each in report(*expired, "--by", "user")["groups"]] == ["bob"]


def test_history_is_no_shorter_than_retention(site):
    site.write_text("retention_days = 90\nhistory_days = 60\n")
    assert "at least retention_days" in fleetpulse("run", "--config", site, status=2).stderr


def expire(run, short_history, *left):
    daemon = run("--config", short_history)
    eventually(lambda: not {"old", "short"} & set(jobs(daemon)) and set(left) <= set(jobs(daemon)))
    return daemon


def idle_gpus(daemon):
    return daemon.json("/v1/spares")["clusters"][0]["gpus"]["idle"]


def test_undoing_the_only_import_leaves_the_totals_of_expired_live_jobs(
    store, run, site, short_history
):
    options = ["--data-dir", store, "--config", site]
    daemon = run("--config", site)
    daemon.json("/v1/events", lines(job_on_day(0, "old", user="ada", cluster="east")))
    assert daemon.stop() == 0
    new = [job_on_day(day, f"new-{day}", user="cy", cluster="east") for day in (100, 101)]
    fleetpulse("ingest", *options, "--import", "june", "-", stdin=lines(*new))
    assert expire(run, short_history, "new-100").stop() == 0
    fleetpulse("erase", *options, "--cluster", "east", "--job", "new-101", "--yes")
    fleetpulse("undo", *options, "june", "--yes")
    assert [group["key"] for group in report(*options, "--by", "user")["groups"]] == ["ada"]


def test_an_expired_start_still_ends_a_fault_after_a_rebuild(store, run, short_history):
    events = [
        finished_job("long", started=MARCH_1, time=MARCH_1 + 100 * DAY, nodes=["n1"]),
        {"type": "gpu.fault", "time": MARCH_1 + DAY, "node": "n1", "gpu": "0", "xid": 79},
        job_on_day(2, "short", nodes=["n1"]),
        # Enough for the rebuild to fold before its end.
        *(job_on_day(70 + n / 100, f"{n}", nodes=["n2"]) for n in range(2000)),
    ]
    options = ["--data-dir", store, "--config", short_history]
    fleetpulse("ingest", *options, "-", stdin=lines(*events))
    daemon = run("--config", short_history)
    eventually(lambda: report("--data-dir", store, "--job", "short")["attempts"] == 0)
    assert daemon.stop() == 0
    fleetpulse("rebuild", *options)
    assert report(*options, "--from", "2026-05-10")["faults"]["nodes_down"] == 0


def test_erasing_expired_time_forgets_its_nodes(store, run, short_history):
    options = ["--data-dir", store, "--config", short_history]
    old = job_on_day(0, "old", nodes=["wrong"], cluster="east")
    new = job_on_day(100, "new", nodes=["n1"], cluster="east")
    fleetpulse("ingest", *options, "-", stdin=lines(old, new))
    daemon = expire(run, short_history, "new")
    before = idle_gpus(daemon)
    assert daemon.stop() == 0
    fleetpulse("erase", *options, "--cluster", "east", "--to", "2026-04-01", "--yes")
    assert idle_gpus(run("--config", short_history)) == before / 2 > 0


def test_a_name_that_proves_to_be_of_two_nodes_leaves_no_third(store, run, short_history):
    known = [job_on_day(day, name, nodes=["n1.a.org"]) for day, name in ((0, "old"), (100, "new"))]
    fleetpulse("ingest", "--data-dir", store, "--config", short_history, "-", stdin=lines(*known))
    daemon = expire(run, short_history, "new")
    before = idle_gpus(daemon)
    daemon.json("/v1/events", lines(job_on_day(100.5, "other", nodes=["n1.b.org"])))
    eventually(lambda: "other" in jobs(daemon))
    assert idle_gpus(daemon) == 2 * before > 0
