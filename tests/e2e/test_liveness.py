"""Polls and lists, as Slurm and kubectl print them: what still runs, and what has gone."""

import gzip
import json
import time

import pytest
from harness import eventually, fleetpulse, lines, report

HOUR = 3600
T0 = 1772359200
SQUEUE = "JOBID|USER|PARTITION|STATE|REASON|SUBMIT_TIME|START_TIME|TIME_LIMIT|TRES_ALLOC|NAME|\n"
SACCT = "JobIDRaw|User|State|Start|End|AllocTRES\n"
SINFO = "NODELIST|STATE|GRES\ngx1|idle|gpu:8\n"


def row(job, state="RUNNING", user="ada", partition="gpu", reason="None", at=T0, gpus=8):
    start = at if state == "RUNNING" else "N/A"
    tres = f"cpu=8,gres/gpu={gpus}"
    return f"{job}|{user}|{partition}|{state}|{reason}|{at}|{start}|UNLIMITED|{tres}|lm|\n"


def pod(name, namespace="nlp", at=T0, labels=None, gpus=8):
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}},
        "spec": {"containers": [{"name": "c", "resources": {"limits": {"nvidia.com/gpu": gpus}}}]},
        "status": {"phase": "Running", "startTime": started},
    }


def pod_list(*pods, **metadata):
    return json.dumps({"apiVersion": "v1", "items": pods, "kind": "List", "metadata": metadata})


def states(daemon, *bodies):
    """Of each job, once `bodies` have gone through `send` in turn."""
    sent = daemon.total("events_total")
    for body in bodies:
        events = fleetpulse("decode", "-", stdin=body).stdout
        sent += daemon.json("/v1/events", events)["accepted"]
    daemon.wait_for_events(sent)
    return {job["job"]: job["state"] for job in daemon.json("/v1/jobs")["jobs"]}


def running(daemon):
    return {job["job"] for job in daemon.json("/v1/jobs?state=running")["jobs"]}


@pytest.mark.parametrize("source", ["squeue", "sacct", "list", "watch"])
def test_a_job_that_polls_still_show_is_running_hung_and_charged(run, source):
    start = int(time.time()) - 47 * HOUR
    job = "7" if source in ("squeue", "sacct") else "nlp/lm"
    poll = {
        "squeue": SQUEUE + row(7, at=start, gpus=512),
        "sacct": f"{SACCT}7|ada|RUNNING|{start}|Unknown|cpu=8,gres/gpu=512\n",
        "list": pod_list(pod("lm", at=start, gpus=512)),
        "watch": lines({"type": "ADDED", "object": pod("lm", at=start, gpus=512)}),
    }[source]
    steps = [
        {"type": "job.progress", "job": job, "time": start + 60 * n, "step": n} for n in range(61)
    ]
    daemon = run()
    assert states(daemon, lines(*steps), poll) == {job: "running"}
    assert daemon.json("/v1/stragglers")["hung"]["gpus"] == 512
    assert daemon.json("/v1/report")["gpu_hours"]["allocated"] == pytest.approx(512 * 47, rel=0.01)


def test_each_poll_in_a_file_has_the_date_that_is_above_its_last_table():
    polls = [f"{SACCT}{SQUEUE}{row(7)}{T0 + days * 24 * HOUR}\n{SINFO}" for days in (1, 40)]
    assert report("-", stdin="".join(polls))["gpu_hours"]["allocated"] == 8 * 40 * 24


@pytest.mark.parametrize("age_hours", [50, 5000])
def test_an_export_is_not_stretched_to_its_import(tmp_path, age_hours):
    at = int(time.time()) - age_hours * HOUR
    for text in (
        SQUEUE + row(1, at=at) + row(2, at=at + HOUR),
        pod_list(pod("a", at=at), pod("b", at=at + HOUR)),
    ):
        (file := tmp_path / "export").write_text(text)
        assert report(file, file)["gpu_hours"]["allocated"] == 8
        if age_hours > 1000:
            assert report("-", stdin=text)["gpu_hours"]["allocated"] == 8


FIRST = f"{T0 + HOUR}\n{SQUEUE}{row(1)}{row(2, user='bob')}{row(3, partition='big')}"
LATER = f"{T0 + 2 * HOUR}\n"


@pytest.mark.parametrize(
    ("poll", "left"),
    [
        (SINFO + SQUEUE + row(1) + SACCT, "1"),
        (SACCT + SQUEUE + SINFO, ""),
        (SQUEUE + row(1) + row(4, user="bob"), "134"),  # -p gpu
        (SQUEUE + row(1), "123"),  # -u ada
        (SQUEUE + row(4, "PENDING") + row(5, "PENDING", user="bob"), "123"),  # -t PD
        (SQUEUE + row(1) + row(4, user="bob")[:-1], "1234"),
        (SQUEUE, "123"),
        (SACCT + SINFO, "123"),
        (pod_list(pod("a", at=T0 + 2 * HOUR), pod("dns", "kube-system", gpus=0)), "123"),
    ],
)
def test_a_poll_ends_only_the_jobs_that_it_would_hold(run, poll, left):
    daemon = run("--clock", "event")
    found = states(daemon, FIRST, poll if poll.startswith("{") else LATER + poll)
    assert "".join(job for job in found if job.isdigit() and found[job] == "running") == left


def test_a_hold_ends_a_wait_and_so_does_leaving_the_queue(run):
    daemon = run("--clock", "event")
    waiting = [row(job, "PENDING", reason="Priority") for job in (1, 2, 3)]
    held = row(1, "PENDING", reason="JobHeldUser")
    assert set(states(daemon, SQUEUE + "".join(waiting)).values()) == {"queued"}
    found = states(daemon, LATER + SQUEUE + held + waiting[2])
    assert found == {"1": "ended", "2": "ended", "3": "queued"}


DNS = pod("dns", "kube-system", at=T0 + 480 * HOUR, gpus=0)
WEB = pod("web", "nlp", at=T0 + 480 * HOUR, gpus=0, labels={"app": "web"})


@pytest.mark.parametrize(
    ("later", "left"),
    [
        (pod_list(DNS, pod("b", "vision")), {"vision/b"}),
        (pod_list(WEB, pod("other", gpus=0)), {"vision/b"}),  # -n nlp
        (pod_list(pod("web", at=T0 + HOUR, gpus=0, labels={"app": "web"})), {"nlp/a", "vision/b"}),
        (pod_list(WEB), {"vision/b"}),  # Its label may be a filter, but nlp/a is long unseen.
        (pod_list(DNS, WEB, **{"continue": "more"}), {"nlp/a", "vision/b"}),
        (pod_list(pod("a"), **{"continue": "more"}) + pod_list(DNS, WEB), {"nlp/a"}),
        (pod_list(), set()),
        ("apiVersion: v1\nitems: []\nkind: List\n", set()),
    ],
)
def test_a_list_ends_only_the_pods_that_it_would_hold(run, later, left):
    daemon = run("--clock", "event")
    states(daemon, pod_list(pod("a"), pod("b", "vision")), later)
    assert running(daemon) == left


def test_an_empty_list_leaves_the_pods_that_another_has_just_shown(run):
    daemon = run()
    states(daemon, pod_list(pod("a", at=int(time.time()) - 3 * HOUR)), pod_list())
    assert running(daemon) == {"nlp/a"}


def test_a_list_that_is_cut_short_covers_nothing(tmp_path):
    packed = gzip.compress((FIRST + 2000 * row(9)).encode())
    (tmp_path / "table.gz").write_bytes(packed[:-12])
    (tmp_path / "list.json").write_text(pod_list(pod("a"), DNS, pod("b"))[:-150])
    for file in tmp_path.iterdir():
        assert "covers" not in fleetpulse("decode", file, status=3).stdout


def test_a_long_list_comes_in_parts_that_kafka_takes_and_that_end_only_what_is_gone():
    def poll(hours, jobs):
        return f"{T0 + hours * HOUR}\n{SINFO}{SQUEUE}{''.join(map(row, jobs))}{SACCT}"

    events = fleetpulse("decode", "-", stdin=poll(1, range(1, 5101)) + poll(2, range(101, 5101)))
    assert events.stdout.count("jobs.listed") > 2
    assert report("-", stdin=events.stdout)["gpu_hours"]["allocated"] == 8 * (100 + 2 * 5000)


def test_a_stopped_feed_shows_in_the_report_and_the_metrics(run):
    start = int(time.time()) // 60 * 60 - 4 * HOUR
    steps = [
        {"type": "job.progress", "job": job, "gpus": 8, "time": start + 60 * step, "step": step}
        for job in "abcde"
        for step in range(61)
    ]
    daemon = run()
    states(daemon, lines(*steps))
    answer = daemon.json("/v1/report")
    stopped = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(start + HOUR))
    assert answer["feed_outages"] == [{"cluster": "default", "from": stopped, "to": None}]
    assert any("feed of cluster 'default' stopped" in note for note in answer["notes"])
    assert answer["goodput"] == 1
    assert daemon.json("/v1/stragglers")["hung"]["jobs"] == 0
    eventually(lambda: daemon.total("feed_stopped") == 1)
