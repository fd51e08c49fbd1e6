"""The reporter against the real daemon and broker."""

import json
import time
from pathlib import Path

import pytest
from harness import PATIENCE_S, assert_agrees, eventually
from support import finish, job_when, seconds_between_steps

from fleetpulse import Reporter, _identity

LOOP = Path(__file__).with_name("plain_loop.py")


@pytest.fixture(params=["http", "kafka"])
def route(request, run):
    """A daemon, and the variables that lead a reporter to it."""
    if request.param == "http":
        daemon = run()
        return daemon, {"FLEETPULSE_URL": daemon.url}
    topics = request.getfixturevalue("topics")
    variables = {
        "FLEETPULSE_KAFKA_BROKERS": topics.brokers,
        "FLEETPULSE_KAFKA_JOBS_TOPIC": topics.jobs,
    }
    return run("--config", topics.config), variables


def test_a_loop_that_is_killed_and_resumed_loses_the_steps_past_its_checkpoint(
    route, python, tmp_path
):
    daemon, variables = route
    variables |= {"FLEETPULSE_JOB": "loop", "CUDA_VISIBLE_DEVICES": "0,1,2,3"}
    first = python(LOOP, tmp_path / "checkpoint", 17, **variables)
    before = job_when(daemon, "default/loop", lambda job: job["step"] == 17)
    assert before["ledger"]["gpu_hours"]["lost"] == 0
    first.kill()
    first.wait()

    assert finish(python(LOOP, tmp_path / "checkpoint", **variables)) == ("", "")
    job = job_when(daemon, "default/loop", lambda job: job["end_state"] == "completed")
    seconds = {bucket: hours * 3600 / 4 for bucket, hours in job["ledger"]["gpu_hours"].items()}
    # Steps 11 to 17, without the save that came between 10 and 11: one of three.
    redone_s = seconds_between_steps(before, 10, 17)
    assert redone_s - seconds["checkpoint"] - 0.002 < seconds["lost"] < redone_s - 0.005
    assert seconds["lost"] > 0.065
    assert seconds["productive"] > 0.28
    assert seconds["recovery"] > 0
    assert [interruption["kind"] for interruption in job["interruptions"]] == ["restart"]
    assert_agrees(job, {"step": 30, "descriptors": {"gpus": 4, "batch_size": 32}})
    assert daemon.json("/v1/rejected")["total"] == 0


def train(reporter):
    reporter.resumed(0)
    time.sleep(0.01)
    reporter.progress(5)
    reporter.close(timeout_s=PATIENCE_S)


def test_it_joins_slurms_record_of_the_job(run, monkeypatch):
    daemon = run()
    began = int(time.time()) - 100
    for name, value in {
        "JOB_ID": "7312",
        "CLUSTER_NAME": "east",
        "JOB_NODELIST": "gx[01-02]",
        "GPUS_ON_NODE": "8",
        "PROCID": "0",
    }.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    train(Reporter(daemon.url, model="llama", class_="pretraining"))
    assert daemon.json("/v1/jobs/east/7312")["state"] == "running"

    ended = int(time.time()) + 2
    daemon.json(
        "/v1/events",
        "JobIDRaw|Cluster|Account|State|Start|End|NodeList|AllocTRES\n"
        f"7312|east|nlp|COMPLETED|{began}|{ended}|gx[01-02]|gres/gpu=16,gres/gpu:h100=16\n",
    )
    [listed] = daemon.json("/v1/jobs")["jobs"]
    described = {"team": "nlp", "hardware": "h100", "model": "llama", "class": "pretraining"}
    assert_agrees(listed, {"attempt_count": 1, "step": 5, "descriptors": described})
    [attempt] = daemon.json("/v1/jobs/east/7312")["attempts"]
    assert (len(attempt["sizes"]), len(attempt["placements"])) == (1, 1)
    assert attempt["gpu_hours"]["productive"] > 0
    assert attempt["gpu_hours"]["startup"] > 16 * 99 / 3600


def test_it_joins_the_pods_of_a_kubernetes_job(run, monkeypatch, tmp_path):
    daemon = run()
    (tmp_path / "hosts").write_text("10.0.0.7\tlm-w-0-0.lm.nlp.svc.cluster.local\tlm-w-0-0\n")
    monkeypatch.setattr(_identity, "HOSTS_FILE", tmp_path / "hosts")
    monkeypatch.setattr(_identity, "NAMESPACE_FILE", tmp_path / "absent")
    monkeypatch.setattr("socket.gethostname", lambda: "lm-w-0-0")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("JOB_COMPLETION_INDEX", "0")
    started = time.strftime("%FT%TZ", time.gmtime(time.time() - 100))
    labels = {"jobset.sigs.k8s.io/jobset-name": "lm", "job-name": "lm-w-0"}
    container = {"name": "train", "resources": {"limits": {"nvidia.com/gpu": "8"}}}
    running = {"name": "train", "state": {"running": {"startedAt": started}}}
    pod = {
        "kind": "Pod",
        "metadata": {"namespace": "nlp", "name": "lm-w-0-0-k2x9z", "labels": labels},
        "spec": {"nodeName": "gx01", "containers": [container]},
        "status": {"phase": "Running", "startTime": started, "containerStatuses": [running]},
    }
    daemon.json("/v1/events", json.dumps(pod))
    train(Reporter(daemon.url))

    [listed] = daemon.json("/v1/jobs")["jobs"]
    expected = {"job": "nlp/lm", "state": "running", "step": 5, "descriptors": {"gpus": 8}}
    assert_agrees(listed, expected)


def test_each_kind_of_event_lands_in_its_bucket(run):
    daemon = run()
    reporter = Reporter(daemon.url, job="j", gpus=8)
    reporter.resumed(0, features={"optimizer": "adam"})
    with reporter.pausing("evaluation"):
        time.sleep(0.02)
    time.sleep(0.02)
    reporter.degraded(gpus_down=4, duration_s=0.02, node="gx01")
    reporter.progress(1, throughput=250)
    with reporter.checkpointing(1):
        time.sleep(0.02)
    reporter.close(timeout_s=PATIENCE_S)

    job = daemon.json("/v1/jobs/default/j")
    assert all(
        job["ledger"]["gpu_hours"][bucket] for bucket in ("paused", "degraded", "checkpoint")
    )
    assert job["descriptors"]["features"] == {"optimizer": "adam"}
    assert 250 in [point["throughput"] for point in job["throughput_history"]]


def test_a_bad_descriptor_is_named_and_costs_no_event(run, caplog, monkeypatch):
    daemon = run()
    monkeypatch.setenv("WORLD_SIZE", "2")
    train(Reporter(daemon.url, job="j", batch_size=-1))
    expected = {"end_state": "completed", "step": 5, "descriptors": {"gpus": 2}}
    assert_agrees(daemon.json("/v1/jobs/default/j"), expected)
    [warning] = caplog.messages
    assert "rejected" in warning
    assert "batch_size" in warning


def test_events_go_to_the_next_replica(run, dead_url, caplog):
    daemon = run()
    train(Reporter([dead_url, daemon.url], job="j"))
    assert daemon.json("/v1/jobs/default/j")["step"] == 5
    assert caplog.messages == []


def test_a_forked_child_exits_in_silence_and_the_parent_reports_on(route, python):
    daemon, variables = route
    program = """
import os, sys, fleetpulse
reporter = fleetpulse.Reporter(job="j", gpus=1)
reporter.resumed(1)
input()
if os.fork() == 0:
    reporter.checkpointed(99)
    sys.exit(3)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
reporter.progress(2)
reporter.close(timeout_s=90)
"""
    process = python("-W", "ignore::DeprecationWarning", "-c", program, **variables)
    job_when(daemon, "default/j", lambda job: job["step"] == 1)
    process.stdin.write("\n")
    assert finish(process) == ("", "")
    job = job_when(daemon, "default/j", lambda job: (job["state"], job["step"]) == ("ended", 2))
    assert_agrees(job, {"attempt_count": 1, "end_state": "completed"})


def test_an_event_too_large_for_kafka_holds_up_no_other(topics, run, caplog):
    daemon = run("--config", topics.config)
    huge = {"note": "x" * 2_000_000}
    train(Reporter(brokers=topics.brokers, topic=topics.jobs, job="j", features=huge))
    job_when(daemon, "default/j", lambda job: job["step"] == 5)
    [warning] = caplog.messages
    assert "too large" in warning


def test_brokers_that_are_away_are_logged_once_without_the_password(
    dead_url, caplog, capfd, monkeypatch
):
    monkeypatch.setenv("FLEETPULSE_KAFKA_PROPERTIES_SASL_PASSWORD", "hunter2")
    properties = {
        "message.timeout.ms": 100,
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "trainer",
    }
    reporter = Reporter(brokers=dead_url.removeprefix("http://"), kafka_properties=properties)
    eventually(lambda: caplog.messages)
    assert "hunter2" not in repr(reporter)
    reporter.close(timeout_s=PATIENCE_S)
    outage, unsent = caplog.messages
    assert "timed out" in outage
    assert "hunter2" not in outage
    assert "2 events were not sent" in unsent
    assert capfd.readouterr().err == ""
