"""`fleetpulse doctor`, on a made-up site that is sound but for one mistake at a time."""

import json
import time

import pytest
from harness import eventually, finished_job, fleetpulse, lines

START = 1772359200
HOUR = 3600
# Uneven, so that no shift by whole hours lines one failure up with another.
ENDS = [START + offset for offset in (7000, 29_100, 61_900, 90_500, 133_300)]


def failed_jobs(cluster="east", first_id=0):
    return [
        finished_job(first_id + index, cluster=cluster, nodes=f"gx{index}", state="failed")
        | {"started": end - HOUR, "time": end}
        for index, end in enumerate(ENDS)
    ]


def faults(cluster="east", late_by=0, prefix="gx"):
    fault = {"type": "gpu.fault", "cluster": cluster, "xid": 79}
    return [
        fault | {"node": f"{prefix}{index}", "time": end - 20 + late_by}
        for index, end in enumerate(ENDS)
    ]


def doctor(*events):
    return json.loads(fleetpulse("doctor", "--json", "-", stdin=lines(*events)).stdout)


def mistakes(answer):
    return [each for each in answer["findings"] if each["kind"] != "feed_missing"]


def test_a_sound_site_has_only_its_missing_feeds_to_add():
    idle_node = {"type": "gpu.fault", "cluster": "east", "node": "gx0", "time": START, "xid": 48}
    answer = doctor(*failed_jobs(), *faults(), idle_node)
    [east] = answer["clusters"]
    assert (east["faults"], east["faults_with_job"], east["busy_gpu_hours"]) == (6, 5, None)
    alive = {name for name, feed in east["feeds"].items() if feed["state"] == "alive"}
    assert alive == {"jobs", "faults"}
    assert mistakes(answer) == []
    assert len(answer["findings"]) == len(east["feeds"]) - len(alive)


def test_each_feed_is_recognised():
    now = {"time": ENDS[-1], "cluster": "east"}
    [east] = doctor(
        *failed_jobs(),
        now | {"type": "job.started", "job": "live", "gpus": 8},
        now | {"type": "job.progress", "job": "live", "step": 5},
        now | {"type": "jobs.listed", "scheduler": "slurm", "covers": "all", "jobs": []},
        now | {"type": "node.state", "node": "gx0", "state": "up"},
        now | {"type": "gpu.last_xid", "node": "gx0", "gpu": 0, "xid": 0},
        now | {"type": "gpu.sample", "node": "gx0", "gpu": 0, "util": 0},
        now | {"type": "power.reading", "board": "b", "watts": 1, "time": ENDS[-1] - HOUR},
    )["clusters"]
    states = {name: feed["state"] for name, feed in east["feeds"].items()}
    assert states == dict.fromkeys(states, "alive") | {"power": "stopped"}


@pytest.mark.parametrize(("late_by", "words"), [(2, "2 h after"), (-5.5, "5.5 h before")])
def test_faults_in_the_wrong_zone_are_found_with_their_offset(late_by, words):
    [finding] = mistakes(doctor(*failed_jobs(), *faults(late_by=int(late_by * HOUR))))
    assert finding["kind"] == "wrong_zone"
    assert f"5 faults are dated {words}" in finding["problem"]


@pytest.mark.parametrize("other_half", [faults("East"), failed_jobs("East")])
def test_one_cluster_under_two_names_is_found(other_half):
    findings = mistakes(doctor(*failed_jobs(), *other_half))
    assert {each["kind"] for each in findings} == {"split_cluster"}
    assert (findings[0]["cluster"], '"east"' in findings[0]["problem"]) == ("East", True)


@pytest.mark.parametrize(("earlier_by", "kinds"), [(0, ["split_cluster"]), (20 * HOUR, [])])
def test_trainers_that_know_the_cluster_by_another_name_are_found(earlier_by, kinds):
    jobs = failed_jobs()
    steps = [
        {"type": "job.progress", "cluster": "slurm", "job": job["job"], "gpus": 8, "step": step}
        | {"time": job["started"] + 60 * step - earlier_by}
        for job in jobs
        for step in (1, 2)
    ]
    assert [each["kind"] for each in mistakes(doctor(*jobs, *steps))] == kinds


def test_two_clusters_that_only_name_their_nodes_alike_are_left_alone():
    assert mistakes(doctor(*failed_jobs(), *failed_jobs("west", first_id=100))) == []


def test_nodes_that_no_job_names_are_found():
    [finding] = mistakes(doctor(*failed_jobs(), *faults(prefix="dcgm-exporter-")))
    assert finding["kind"] == "node_names"
    assert '"dcgm-exporter-0"' in finding["problem"] and '"gx0"' in finding["problem"]


@pytest.mark.parametrize(("strays", "kinds"), [(0, []), (3, ["samples_without_job"])])
def test_busy_samples_are_counted_by_whether_they_find_a_job(strays, kinds):
    job = finished_job(1, nodes="gx0", gpus=1, started=START, time=START + HOUR)
    samples = [
        {"type": "gpu.sample", "node": f"gx{node}", "gpu": 0, "util": 0.9, "time": now}
        for node in range(1 + strays)
        for now in range(START, START + HOUR + 1, 30)
    ]
    answer = doctor(job, *samples)
    [cluster] = answer["clusters"]
    assert cluster["busy_gpu_hours_with_job"] == pytest.approx(1, rel=0.02)
    assert cluster["busy_gpu_hours"] == pytest.approx(1 + strays, rel=0.02)
    assert [each["kind"] for each in mistakes(answer)] == kinds


def test_a_daemon_tells_of_no_events_then_of_a_fast_clock_and_of_rejections(run):
    daemon = run()

    def kinds():
        return [each["kind"] for each in mistakes(daemon.json("/v1/feeds"))]

    assert kinds() == ["no_events"]
    ahead = {"type": "power.reading", "board": "b", "watts": 1, "time": time.time() + 2 * HOUR}
    daemon.json("/v1/events", lines(ahead, {"type": "job.started"}))
    eventually(lambda: kinds() == ["wrong_zone", "rejected_input"])
    text = fleetpulse("doctor", "--url", daemon.url).stdout
    assert "1. default: the feed of power is dated" in text
    assert "Next: set its source's time_zone" in text


def test_benchmarks_beside_a_fleet_add_nothing_to_do():
    def clusters(*events):
        return {each["cluster"] for each in doctor(*events)["findings"]}

    benchmark = finished_job("1", cluster="lab", throughput=400)
    assert clusters(*failed_jobs(), benchmark) == {"east"}
    assert clusters(*failed_jobs(), benchmark, finished_job("2", cluster="lab")) == {"east", "lab"}
    assert clusters(benchmark) == {"lab"}
