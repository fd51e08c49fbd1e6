"""The daemon against a real broker."""

import contextlib
import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import (
    PATIENCE_S,
    PROGRAM,
    assert_agrees,
    eventually,
    finished_job,
    fleetpulse,
    lines,
    report,
)


def produce(topics, *messages):
    """Publishes each message as it is, to the first partition of the jobs topic."""
    command = ["kcat", "-P", "-b", topics.brokers, "-t", topics.jobs, "-p", "0", "-D", "|"]
    subprocess.run(command, input="|".join(messages), text=True, check=True, timeout=PATIENCE_S)


@contextlib.contextmanager
def dead_broker():
    """An address of our own that refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def trickle(events, pipe):
    """Spreads the events over time, so that a kill lands among them."""
    for start in range(0, len(events), 50):
        pipe.writelines(events[start : start + 50])
        pipe.flush()
        time.sleep(0.005)


def test_kill_9_in_mid_stream_changes_no_figure(fleet, topics, run):
    events = fleet.read_text().splitlines(keepends=True)
    kills = 5
    size = len(events) // kills + 1
    command = [PROGRAM, "send", "--config", topics.config, "-"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as sender,
        ThreadPoolExecutor(1) as pool,
    ):
        for part in range(kills):
            daemon = run("--config", topics.config)
            eventually(daemon.is_ready)
            enough = daemon.total("events_total") + size * (part + 1) // 10
            sending = pool.submit(trickle, events[part * size : (part + 1) * size], sender.stdin)
            daemon.wait_for_events(enough)
            daemon.kill()
            sending.result()
    assert sender.returncode == 0
    daemon = run("--config", topics.config)
    eventually(daemon.is_ready)
    for key in ("job", "hour"):
        assert report("--url", daemon.url, "--by", key) == report(fleet, "--by", key)


def test_after_sigterm_nothing_is_read_twice(topics, run):
    # So long an interval that only the final commit can have stored the offsets.
    topics.config.write_text(topics.config.read_text().replace("= 0.05", "= 3600"))
    topics.send("-", stdin=lines(finished_job("a")))
    first = run("--config", topics.config)
    first.wait_for_events(1)
    assert first.stop() == 0
    second = run("--config", topics.config)
    eventually(second.is_ready)
    assert second.total("events_total") == 0
    assert second.json("/v1/report")["attempts"] == 1


def test_bad_messages_are_listed_and_stop_nothing(topics, run):
    future = finished_job("late", time=int(time.time()) + 3 * 86400)
    mixed = lines(finished_job("b"), future, finished_job("c"))
    produce(topics, lines(finished_job("a")), "not JSON", mixed, lines(finished_job("d")))
    daemon = run("--config", topics.config)
    daemon.wait_for_events(4)
    where = {"topic": topics.jobs, "partition": 0}
    expected = [
        where | {"offset": 2, "line": 2, "reason": "future_time"},
        where | {"offset": 1, "reason": "malformed", "text": ""},
    ]
    assert_agrees(daemon.json("/v1/rejected")["rejected"], expected)
    assert daemon.json("/v1/report")["attempts"] == 4


def test_posted_events_reach_every_replica_and_rejections_are_kept(topics, run, launch, tmp_path):
    daemon = run("--config", topics.config)
    assert daemon.json("/v1/events", "")["accepted"] == 0
    assert daemon.json("/v1/events?cluster=east", lines(finished_job("a")))["accepted"] == 1
    answer = daemon.json("/v1/events?cluster=east", lines(finished_job("b"), {"type": "x"}))
    assert_agrees(answer, {"accepted": 1, "rejected": 1, "errors": [{"line": 2}]})
    assert_agrees(daemon.json("/v1/rejected")["rejected"], [{"source": "http", "line": 2}])
    replica = launch("run", "--config", topics.config, "--data-dir", tmp_path / "replica")
    for each in (daemon, replica):
        eventually(lambda each=each: each.json("/v1/report?cluster=east")["attempts"] == 2)


def test_under_the_wall_clock_now_is_the_present_once_caught_up(topics, run):
    began = time.time()
    topics.send("-", stdin=lines(finished_job("old")))
    daemon = run("--config", topics.config, "--clock", "wall")
    eventually(lambda: daemon.total("as_of_timestamp_seconds") >= began)
    assert daemon.json("/v1/report")["attempts"] == 1


def test_a_broker_that_is_down_is_logged_once_and_shown_by_readyz(run):
    with dead_broker() as brokers:
        daemon = run("--brokers", brokers)
        eventually(lambda: brokers in daemon.json("/readyz", status=503)["detail"])
        assert daemon.request("/healthz")[0] == 200
        assert daemon.total("ready") == 0
        # The wait for Kafka's acknowledgement spans many attempts to connect.
        daemon.json("/v1/events", lines(finished_job("a")), status=503)
        assert daemon.stop() == 0
    complaints = [line for line in daemon.log().splitlines() if " info " not in line]
    assert len(complaints) == 1, complaints


def test_send_fails_when_no_broker_acknowledges(tmp_path):
    config = tmp_path / "impatient.toml"
    config.write_text('[kafka.properties]\n"message.timeout.ms" = 300\n')
    with dead_broker() as brokers:
        args = ["--config", config, "--brokers", brokers, "-"]
        done = fleetpulse("send", *args, stdin=lines(finished_job("a")), status=1)
    assert brokers in done.stderr
    assert done.stdout == ""


def test_a_property_that_librdkafka_refuses_is_a_configuration_error(topics, store):
    topics.configure('[kafka.properties]\n"no.such.thing" = 1\n')
    args = ["--config", topics.config, "--data-dir", store, "--listen", "127.0.0.1:0"]
    assert "no.such.thing" in fleetpulse("run", *args, status=2).stderr


def test_gavel_ranks_its_three_gpus_and_the_model_survives_a_restart(data, topics, run):
    topics.configure((data / "hardware.toml").read_text())
    trace = data / "throughput/gavel.jsonl"
    sent = topics.send(trace)
    daemon = run("--config", topics.config)
    eventually(lambda: daemon.total("model_rows") == sent)
    job = {"model": "ResNet-50", "gpus": 1, "batch_size": 48, "features": {"placement": "packed"}}
    request = json.dumps(job | {"candidates": ["k80", "p100", "v100"], "objective": "time"})
    answer = daemon.json("/v1/predict", request)
    assert [option["hardware"] for option in answer["options"]] == ["v100", "p100", "k80"]
    assert {option["basis"] for option in answer["options"]} == {"model"}
    daemon.kill()
    restarted = run("--config", topics.config)
    # Runtimes are learned apart, at their own pace, and may have been behind.
    keys = ("hardware", "basis", "throughput", "throughput_low", "throughput_high")
    options = [{key: option[key] for key in keys} for option in answer["options"]]
    kept = {"model_version": answer["model_version"], "options": options}
    assert_agrees(restarted.json("/v1/predict", request), kept)
    assert restarted.total("model_trainings_total") == 0


def test_an_event_too_large_for_kafka_is_rejected_alone(topics, run):
    body = lines(finished_job("wide", nodes="node[000001-100000]"), finished_job("neighbour"))
    daemon = run("--config", topics.config)
    answer = daemon.json("/v1/events", body)
    assert answer["accepted"] == 1
    assert [(error["line"], error["reason"]) for error in answer["errors"]] == [(1, "too_large")]

    send = ["send", "--config", topics.config, "--json", "-"]
    refused = fleetpulse(*send, stdin=body, status=3)
    assert json.loads(refused.stdout)["accepted"] == 1
    assert "raise message.max.bytes" in refused.stderr
    topics.configure('properties = { "message.max.bytes" = 2_000_000 }\n')
    assert topics.send("-", stdin=body) == 2
    daemon.wait_for_events(4)
