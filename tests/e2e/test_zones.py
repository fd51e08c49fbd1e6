"""Times without a zone, exact ranges, and days and budget periods in the site's zone."""

import json
import os
from datetime import datetime
from itertools import pairwise

import pytest
from harness import environment, finished_job, fleetpulse, lines, report

HOUR = 3600
SACCT = """JobIDRaw|State|Start|End|NodeList|AllocTRES
7|NODE_FAIL|2026-07-01T10:00:00|2026-07-01T14:30:00|gx010|gres/gpu=8
"""
JOURNAL = lines(
    {
        "__REALTIME_TIMESTAMP": "1782896370000000",  # 14:29:30 in India
        "_HOSTNAME": "gx010",
        "MESSAGE": "NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus.",
    }
)


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


def ask(*args, stdin="", zone="UTC"):
    done = fleetpulse(*args, "--json", stdin=stdin, env=environment(TZ=zone))
    return json.loads(done.stdout)


def end_of_job(*args, **variables):
    done = fleetpulse("decode", *args, stdin=SACCT, env=environment(**variables))
    return json.loads(done.stdout)["time"]


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        ("Asia/Kolkata", "09:00"),
        (":Asia/Kolkata", "09:00"),
        ("/usr/share/zoneinfo/Asia/Kolkata", "09:00"),
        ("IST-5:30", "09:00"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "12:30"),
        ("", "14:30"),
    ],
)
def test_times_without_a_zone_are_the_machines(zone, expected):
    assert end_of_job(TZ=zone) == at(f"2026-07-01T{expected}:00Z")


def test_a_configured_zone_wins_over_the_machines():
    utc = at("2026-07-01T14:30:00Z")
    assert end_of_job("--time-zone", "UTC", TZ="Asia/Kolkata") == utc
    assert end_of_job(TZ="Asia/Kolkata", FLEETPULSE_TIME_ZONE="UTC") == utc


def test_a_fault_is_joined_to_a_job_in_local_time(tmp_path):
    (tmp_path / "journal").write_text(JOURNAL)
    answer = ask("report", "-", tmp_path / "journal", stdin=SACCT, zone="Asia/Kolkata")
    assert answer["interruptions"]["by_cause"] == {"pcie": 1}


def test_the_journal_and_send_keep_the_zone_of_the_first_reading(run):
    india = environment(TZ="Asia/Kolkata", FLEETPULSE_COMMIT_INTERVAL_S=HOUR)
    daemon = run(env=india)
    daemon.json("/v1/events", SACCT)
    daemon.kill()
    daemon = run()
    fleetpulse("send", "--url", daemon.url, "-", stdin=SACCT, env=india)
    answer = daemon.json("/v1/report?to=2026-07-01T09:00:00Z")
    assert answer["gpu_hours"]["allocated"] == 36
    assert daemon.json("/v1/report")["gpu_hours"]["allocated"] == 36


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    path = tmp_path_factory.mktemp("fleet") / "events.jsonl"
    path.write_text(fleetpulse("simulate", "--gpus", 64, "--days", 1.5, "--seed", 7).stdout)
    return path


@pytest.mark.parametrize("by", ["cluster", "team", "user", "job", "hour", "day"])
def test_adjacent_ranges_add_up_to_the_whole(fleet, by):
    whole = report(fleet, "--by", by)
    start = at(whole["from"])
    edges = [start, start + 5 * HOUR + 1800, start + 5 * HOUR + 1860, start + 30 * HOUR + 7]
    edges.append(at(whole["to"]))
    parts = [report(fleet, "--by", by, "--from", a, "--to", b) for a, b in pairwise(edges)]
    assert [at(part["from"]) for part in parts] == edges[:-1]
    for bucket, hours in whole["gpu_hours"].items():
        groups = [group for part in parts for group in part["groups"]]
        assert sum(each["gpu_hours"][bucket] for each in groups) == pytest.approx(hours, abs=0.01)
    assert sum(part["attempts"] for part in parts) == whole["attempts"]
    assert sum(part["interruptions"]["all"] for part in parts) == whole["interruptions"]["all"]


def five_days(first_day):
    start = at(f"{first_day}T00:00:00Z")
    return lines(finished_job("a", started=start, time=start + 120 * HOUR, gpus=1, team="t"))


@pytest.mark.parametrize(
    ("zone", "first_day", "days"),
    [
        ("Asia/Kolkata", "2026-03-01", [18.5, 24, 24, 24, 24, 5.5]),
        ("Europe/Berlin", "2026-03-27", [23, 24, 23, 24, 24, 2]),
        ("Australia/Adelaide", "2026-04-03", [13.5, 24, 25, 24, 24, 9.5]),
        ("Australia/Lord_Howe", "2026-10-02", [13.5, 24, 23.5, 24, 24, 11]),
        ("America/Santiago", "2026-09-04", [4, 24, 24, 23, 24, 21]),
    ],
)
@pytest.mark.parametrize("job", [[], ["--job", "a"]])
def test_days_and_hours_are_those_of_the_zone(zone, first_day, days, job):
    def groups(by):
        return ask("report", "-", "--by", by, *job, stdin=five_days(first_day), zone=zone)["groups"]

    by_day = groups("day")
    assert [
        day["gpu_hours"]["allocated"] for day in by_day if day["gpu_hours"]["allocated"]
    ] == days
    hours = [hour for hour in groups("hour") if hour["gpu_hours"]["allocated"]]
    assert all(one["to"] == other["from"] for one, other in pairwise(hours))
    for hour in hours[1:-1]:
        assert hour["gpu_hours"]["allocated"] == (at(hour["to"]) - at(hour["from"])) / HOUR
    assert {at(day["from"]) for day in by_day[1:]} <= {at(hour["from"]) for hour in hours}


def test_a_day_is_shown_by_its_own_date():
    args = ["report", "-", "--by", "day", "--time-zone", "Asia/Kolkata"]
    args += ["--from", "2026-03-02", "--to", "2026-03-03"]
    (day,) = ask(*args, stdin=five_days("2026-03-01"))["groups"]
    assert (day["key"], day["from"]) == ("2026-03-02T00:00:00+05:30", "2026-03-01T18:30:00Z")
    assert "\n  2026-03-02 " in fleetpulse(*args, stdin=five_days("2026-03-01")).stdout


def test_dates_are_the_daemons_unless_the_command_has_a_zone(run):
    daemon = run(env=os.environ | {"FLEETPULSE_TIME_ZONE": "Asia/Kolkata"})
    daemon.json("/v1/events", five_days("2026-03-01"))
    args = ["report", "--url", daemon.url, "--from", "2026-03-02"]
    assert ask(*args)["from"] == "2026-03-01T18:30:00Z"
    assert ask(*args, "--time-zone", "UTC")["from"] == "2026-03-02T00:00:00Z"


def test_mtbi_and_power_keep_to_the_range():
    midnight = at("2026-03-01T18:30:00Z")
    events = five_days("2026-03-01") + lines(
        *(
            {"type": "power.reading", "board": "b", "limit_watts": 9, "watts": watts, "time": time}
            for watts, time in [(8, midnight - 60), (3, midnight + 60)]
        )
    )

    def on_day_two(command):
        args = [command, "-", "--from", "2026-03-02", "--to", "2026-03-03"]
        return ask(*args, stdin=events, zone="Asia/Kolkata")

    assert on_day_two("mtbi")["clusters"][0]["total"]["gpu_hours"] == 24
    assert on_day_two("report")["power"][0]["load_watts"] == 3
    assert on_day_two("power")["clusters"][0]["load_watts"] == 3


def test_shares_add_up_and_a_budgets_month_begins_at_local_midnight(tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('[[budgets]]\nteam = "t"\ngpu_hours = 1000\nperiod = "month"\n')

    def team(*bounds):
        args = ["share", "-", "--config", config, *bounds]
        teams = ask(*args, stdin=five_days("2026-02-26"), zone="Asia/Kolkata")["teams"]
        return next(each for each in teams if each["team"] == "t")

    for edge, before in [("2026-03-01", 66.5), ("2026-02-27T00:15:00Z", 24.25)]:
        parts = [team(bound, edge)["received_gpu_hours"] for bound in ("--to", "--from")]
        assert parts == [before, 120 - before]
    assert team()["budgets"][0]["spent_gpu_hours"] == 53.5
