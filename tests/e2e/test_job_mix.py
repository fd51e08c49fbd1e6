"""What a report tells from a scheduler's records alone."""

import csv
import json

from harness import assert_agrees, finished_job, fleetpulse, lines

START = 1772359200
HOUR = 3600

JOBS = lines(
    finished_job("a", cluster="east", gpus=6, submitted=START - 60),
    finished_job("b", cluster="east", gpus=8, submitted=START - 600, state="failed"),
    finished_job("c", cluster="west", gpus=64),
    {"type": "job.started", "cluster": "west", "job": "d", "time": START, "gpus": 1},
    {"type": "job.submitted", "cluster": "west", "job": "e", "time": START, "gpus": 8},
    {"type": "job.ended", "cluster": "west", "job": "e", "time": START + 900, "state": "cancelled"},
)


def report(*args):
    return fleetpulse("report", "-", *args, stdin=JOBS).stdout


def groups(by, *args):
    found = json.loads(report("--json", "--by", by, *args))["groups"]
    return [(one["key"], one["gpu_hours"]["allocated"], one["waits"]["max_s"]) for one in found]


def test_states_come_largest_first_with_their_waits():
    ran = [("completed", 70, 60), ("failed", 8, 600), ("running", 1, None)]
    assert groups("state") == [*ran, ("never_started", 0, 900)]
    assert groups("state", "--job", "b") == [("failed", 8, 600)]


def test_sizes_come_in_order():
    assert groups("size") == [("1", 1, None), ("5-8", 14, 600), ("33-64", 64, None)]
    rows = list(csv.DictReader(report("--csv", "--by", "size").splitlines()))
    assert_agrees(rows[1], {"size": "5-8", "waits": "2", "wait_mean_s": "330"})


def test_the_text_shows_the_mix_in_place_of_unreported_time_and_says_each_note_once():
    text = report()
    rows = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line.strip()}
    assert "unreported" not in rows
    assert "88.6%" in rows["completed"] and "17.7%" in rows["5-8"]
    assert text.count("no fault feed") == 1 and "'east' and 'west'" in text
