"""Runtimes, finish times and inference latency, from events to answers."""

import json
from datetime import datetime

import pytest
from harness import assert_promtool_accepts, eventually, finished_job, fleetpulse, lines

START = 1772359200


def scheduler_records(count):
    """Two users, whose jobs take ten minutes and an hour."""
    return [
        finished_job(
            f"job-{n}",
            started=START + 7200 * n,
            time=START + 7200 * n + (600, 3600)[n % 2],
            user=("quick", "slow")[n % 2],
            time_limit_s=7000,
        )
        for n in range(count)
    ]


def samples(first, count):
    """The second hardware type is twice as fast."""
    served = {"type": "inference.sample", "model": "chat", "params": 7e9, "output_tokens": 101}
    return [
        served
        | {"time": START + n, "hardware": ("a100", "h100")[n % 2], "prompt_tokens": 100 + n % 50}
        | {"ttft_s": (0.2, 0.1)[n % 2], "tpot_s": (0.02, 0.01)[n % 2]}
        for n in range(first, first + count)
    ]


def test_scheduler_records_alone_give_a_runtime(store):
    history = lines(*scheduler_records(40))
    fleetpulse("ingest", "--data-dir", store, "-", stdin=history)
    request = lines({"user": "quick", "gpus": 8, "time_limit_s": 7000})
    answer = fleetpulse("predict", "--data-dir", store, "--json", stdin=request)
    (option,) = json.loads(answer.stdout)["options"]
    assert option["hardware"] is None
    assert option["runtime_s"]["p50"] == 600
    assert "any" in fleetpulse("predict", "--data-dir", store, stdin=request).stdout

    rows = fleetpulse("backtest", "--rows", "-", stdin=history).stdout
    assert json.loads(rows.splitlines()[-1])["runtime_s"]["p50"] == 3600
    tables = fleetpulse("backtest", "-", stdin=history).stdout
    assert "last two" in tables
    assert "limit over runtime" in tables


def test_scheduler_records_alone_rank_hardware_by_cost(store, tmp_path):
    config = tmp_path / "prices.toml"
    config.write_text("[hardware]\na100.cost_per_gpu_hour = 2\nh100.cost_per_gpu_hour = 3\n")
    job = {"workload": "nightly", "user": "ada", "gpus": 8}
    runs = [("h100", 3000) if n % 4 == 0 else ("a100", 6000) for n in range(60)]
    history = [
        finished_job(f"job-{n}", started=START + 7200 * n, time=START + 7200 * n + runtime_s)
        | job
        | {"hardware": hardware}
        for n, (hardware, runtime_s) in enumerate(runs)
    ]
    common = ("--data-dir", store, "--config", config)
    fleetpulse("ingest", *common, "-", stdin=lines(*history))
    request = lines(job | {"candidates": ["a100", "h100"]})
    answer = fleetpulse("predict", *common, "--json", stdin=request)
    first, second = json.loads(answer.stdout)["options"]
    assert (first["hardware"], first["throughput"]) == ("h100", None)
    assert second["runtime_s"]["p50"] / first["runtime_s"]["p50"] == pytest.approx(2, rel=0.05)


def test_running_jobs_have_finish_times(run):
    daemon = run("--clock", "event")
    now = START + 7200 * 40
    started = {"type": "job.started", "time": now - 100, "gpus": 8, "time_limit_s": 7000}
    events = [
        *scheduler_records(40),
        started | {"job": "plain", "user": "slow"},
        started | {"job": "stepping", "total_steps": 10_100},
        {"type": "job.resumed", "job": "stepping", "time": now - 100, "step": 0},
        {"type": "job.progress", "job": "stepping", "time": now, "step": 100},
    ]
    daemon.json("/v1/events", lines(*events))
    daemon.wait_for_events(len(events))
    plain, stepping = (job["finish"] for job in daemon.json("/v1/jobs?state=running")["jobs"])

    def left_s(finish):
        return datetime.fromisoformat(finish["p50"]).timestamp() - now

    assert (plain["basis"], left_s(plain), plain["hits_limit"]) == ("similar_jobs", 3500, False)
    assert (stepping["basis"], left_s(stepping), stepping["hits_limit"]) == ("progress", 1e4, True)
    assert daemon.json("/v1/jobs/default/stepping")["finish"] == stepping
    assert daemon.json("/v1/jobs/default/job-1")["finish"] is None
    eventually(lambda: daemon.total("runtime_scored_attempts") == 40)
    assert_promtool_accepts(daemon.scrape())


def test_finish_times_learn_that_trainings_slow_down(run):
    def training(job, began, steps):
        """Each step takes a minute, and from the tenth on two."""
        yield {"type": "job.started", "job": job, "time": began, "gpus": 8, "total_steps": 20}
        for step in range(steps + 1):
            time = began + 60 * (step + max(step - 10, 0))
            yield {"type": "job.progress", "job": job, "time": time, "step": step}
        if steps == 20:
            yield {"type": "job.ended", "job": job, "time": time, "state": "completed"}

    def p90_left_s(ended):
        events = [event for n in ended for event in training(f"job-{n}", START + n, 20)]
        events += training("running", START + 86_400, 10)
        daemon.json("/v1/events", lines(*events))
        eventually(lambda: daemon.json("/v1/report")["attempts"] == len(ended) + 1)
        p90 = daemon.json("/v1/jobs/default/running")["finish"]["p90"]
        return datetime.fromisoformat(p90).timestamp() - (START + 86_400 + 600)

    daemon = run("--clock", "event")
    assert 600 < p90_left_s(range(5)) < 750
    eventually(lambda: 1100 < p90_left_s(range(25)) < 1300)


def test_inference_is_trained_saved_served_and_scored(run, store):
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(*samples(0, 100)))
    trained = json.loads(fleetpulse("train", "--data-dir", store, "--json").stdout)
    request = json.dumps({"model": "chat", "prompt_tokens": 120, "max_tpot_s": 0.015})
    assert "h100" in fleetpulse("predict", "--inference", "--data-dir", store, stdin=request).stdout

    daemon = run("--clock", "event")
    answer = daemon.json("/v1/predict/inference", request)
    assert answer["model_version"] == trained["inference_model_version"]
    fast, slow = answer["options"]
    assert fast["latency_s"]["p50"] == pytest.approx(1.1, rel=0.03)
    assert (fast["meets_objective"], slow["meets_objective"]) == (True, False)
    assert fast["max_batch_size"] >= 1 > slow["max_batch_size"]
    refusal = daemon.json("/v1/predict/inference", '[{"model": "chat"}]', status=400)
    assert refusal["field"] == "[0].prompt_tokens"

    daemon.json("/v1/events", lines(*samples(100, 100)))
    eventually(lambda: daemon.total("inference_model_rows") == 200)
    assert daemon.json("/v1/models")["inference"]["live"]["median_error"] < 0.05
