"""Throughput prediction, from events to answers."""

import json

import pytest
from harness import assert_promtool_accepts, eventually, finished_job, fleetpulse, lines

START = 1772359200
CUDA_OOM = "CUDA out of memory. Tried to allocate 2.00 GiB"
PRICES = "[hardware]\na100 = { cost_per_gpu_hour = 1 }\nh100 = { cost_per_gpu_hour = 4 }\n"


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "prices.toml"
    path.write_text('clock = "event"\n' + PRICES)
    return path


def runs(first, count):
    """One workload, twice as fast on the hardware that costs four times as much."""
    return lines(
        *(
            finished_job(
                f"run-{n}",
                started=START + 7200 * n,
                time=START + 7200 * n + 3600,
                workload="ranker",
                model="dlrm",
                hardware=("a100", "h100")[n % 2],
                throughput=(100, 200)[n % 2] + n % 3,
            )
            for n in range(first, first + count)
        )
    )


def event(job, kind, minute, **fields):
    return {"type": f"job.{kind}", "job": job, "time": START + 60 * minute} | fields


def training(job, steps_each_minute, reported=False):
    """A job on 8 GPUs whose throughput, in samples a second, is its steps a minute."""
    described = {"hardware": "a100", "gpus": 8, "batch_size": 60, "workload": job}
    events, step = [event(job, "started", 0, **described), event(job, "resumed", 0, step=0)], 0
    for minute, steps in enumerate(steps_each_minute, 1):
        step += steps
        rate = {"throughput": steps} if reported else {}
        events.append(event(job, "progress", minute, step=step, **rate))
    return events


@pytest.mark.parametrize("reported", [False, True])
def test_an_attempts_throughput_is_its_steady_rate(reported):
    def attempt(job, steps, *others):
        end = event(job, "ended", len(steps), state="completed")
        return [*training(job, steps, reported), *others, end]

    def degraded(job, until, minutes):
        return event(job, "degraded", until, gpus_down=4, duration_s=60 * minutes)

    grows = event("grown", "progress", 20, step=2000, gpus=16)
    events = [
        *attempt("warm-up", [5, 30] + [100] * 6),
        *attempt("stall", [100] * 10 + [1] * 4),
        *attempt("recovered", [50] * 12 + [100] * 12, degraded("recovered", 12, 12)),
        *attempt("degraded", [100] * 8 + [50] * 12, degraded("degraded", 20, 12)),
        *attempt("grown", [100] * 20 + [200] * 2, grows),
        *attempt("short", [5, 30]),
    ]
    rows = fleetpulse("backtest", "--rows", "-", stdin=lines(*events)).stdout.splitlines()
    measured = {row["job"]: row["measured_throughput"] for row in map(json.loads, rows)}
    steady = dict.fromkeys(("warm-up", "stall", "recovered"), pytest.approx(100))
    assert measured == steady | dict.fromkeys(("degraded", "grown", "short"))


def test_a_backtest_is_the_same_each_time_and_beats_the_lookup_table(config):
    def backtest(*options):
        return fleetpulse("backtest", "--config", config, *options, "-", stdin=runs(0, 40)).stdout

    assert backtest("--json") == backtest("--json")
    overall = json.loads(backtest("--json"))["throughput"]["overall"]
    assert overall["attempts"] == 40
    assert overall["median_error"] < 0.02
    assert overall["gpu_hours_covered"] == 39 / 40
    assert overall["estimated_saving_ratio"] == pytest.approx(0.4, abs=0.06)
    assert "without specifications" in backtest()
    first, *_, last = map(json.loads, backtest("--rows").splitlines())
    assert (first["job"], first["basis"], last["basis"]) == ("run-0", "none", "history")


def test_a_daemon_learns_from_running_jobs_and_memory_failures(run, config):
    daemon = run("--config", config)

    def option(workload):
        request = {"workload": workload, "candidates": ["a100"]}
        return daemon.json("/v1/predict", json.dumps(request))["options"][0]

    daemon.json("/v1/events", lines(*training("reports", [100] * 3, reported=True)))
    assert eventually(lambda: option("reports")["throughput"]) == pytest.approx(100, rel=0.05)
    daemon.json("/v1/events", lines(*training("counts", [100] * 8)))
    assert eventually(lambda: option("counts")["throughput"]) == pytest.approx(100, rel=0.05)

    daemon.json("/v1/events", lines(event("reports", "ended", 4, state="failed", reason=CUDA_OOM)))
    eventually(lambda: not option("reports")["feasible"])
    daemon.json("/v1/events", lines(event("counts", "ended", 9, state="node_fail")))
    assert 0 < eventually(lambda: option("counts")["expected_goodput"]) < 1


@pytest.mark.parametrize(
    ("end", "feasible"),
    [
        ({"state": "oom"}, ["a100", "h100", "h200"]),
        ({"state": "oom", "reason": "MemoryError"}, ["a100", "h100", "h200"]),
        ({"state": "failed", "reason": "java.lang.OutOfMemoryError"}, ["a100", "h100", "h200"]),
        ({"state": "oom", "reason": "OutOfMemoryError"}, ["h200"]),
        ({"state": "failed", "reason": CUDA_OOM}, ["h200"]),
    ],
)
def test_only_a_gpus_memory_rules_out_hardware_and_then_smaller_too(store, end, feasible):
    ended = finished_job("a", workload="w", hardware="h100", **end)
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(ended))
    request = json.dumps({"workload": "w", "gpus": 8, "candidates": ["a100", "h100", "h200"]})
    answer = json.loads(fleetpulse("predict", "--json", "--data-dir", store, stdin=request).stdout)
    assert sorted(each["hardware"] for each in answer["options"] if each["feasible"]) == feasible


def test_a_new_alias_makes_one_type_and_forgets_no_running_job(run, tmp_path):
    config = tmp_path / "aliases.toml"
    config.write_text('clock = "event"\n[hardware.a100]\n')
    daemon = run("--config", config)
    running = training("slow", [100] * 8, reported=True)
    like_it = {"workload": "slow", "batch_size": 60, "started": START - 3600, "time": START}
    earlier = [finished_job(name, hardware="ampere", throughput=200, **like_it) for name in "abc"]
    other = training("other", [70] * 8, reported=True)
    daemon.json("/v1/events", lines(*earlier, *running, *other))
    assert daemon.json("/v1/stragglers")["jobs"] == []

    def rate_of_other():
        request = json.dumps({"workload": "other", "candidates": ["a100"]})
        return daemon.json("/v1/predict", request)["options"][0]["throughput"]

    config.write_text(config.read_text() + 'aliases = ["ampere"]\n')
    daemon.reload()
    assert rate_of_other() == pytest.approx(70, rel=0.1)
    [straggler] = eventually(lambda: daemon.json("/v1/stragglers")["jobs"])
    assert (straggler["job"], straggler["speed_ratio"]) == ("slow", 0.5)
    assert daemon.stop() == 0
    daemon = run("--config", config)
    assert rate_of_other() == pytest.approx(70, rel=0.1)


def test_models_are_listed_pinned_and_scored_live(run, store, config):
    here = ("--config", config, "--data-dir", store)

    def models(*options):
        return json.loads(fleetpulse("models", "--json", *options).stdout)["throughput"]

    for first in (0, 10):
        fleetpulse("ingest", *here, "-", stdin=runs(first, 10))
        fleetpulse("train", *here)
    newer, older = (each["version"] for each in models(*here)["versions"])
    assert models(*here, "--roll-back")["serving"] == older
    fleetpulse("models", *here, "--pin", newer, "--unpin", status=2)

    daemon = run("--config", config)
    there = ("--url", daemon.url)
    assert "serving, pinned" in fleetpulse("models", *there).stdout
    assert "no earlier" in fleetpulse("models", *there, "--roll-back", status=1).stderr
    daemon.json("/v1/models/pin?version=none", "", status=404)
    assert daemon.json("/v1/models/pin", "", status=400)["field"] == "version"
    assert models(*there, "--pin", newer)["serving"] == newer

    daemon.json("/v1/events", runs(20, 10))
    eventually(lambda: daemon.total("prediction_scored_attempts") == 10)
    assert daemon.total("prediction_gpu_time_covered_ratio") == 1
    assert daemon.total("prediction_estimated_saving_ratio") == pytest.approx(0.4, abs=0.02)
    assert_promtool_accepts(daemon.scrape())
    assert not models(*there, "--unpin")["pinned"]


def test_a_draw_comes_from_gpu_samples_unless_the_end_states_it(store, run):
    def attempt(job, **stated):
        described = {"hardware": "h100", "gpus": 2, "nodes": job, "workload": job}
        sample = {"type": "gpu.sample", "node": job, "util": 0.9, "watts": 420}
        return [
            event(job, "started", 0, **described),
            *(sample | {"time": START + 60 * n, "gpu": gpu} for n in range(60) for gpu in (0, 1)),
            event(job, "ended", 60, state="completed", throughput=10, **stated),
        ]

    def option(workload):
        request = {"workload": workload, "unit": "samples", "batch_size": 36, "total_steps": 1000}
        return daemon.json("/v1/predict", json.dumps(request))["options"][0]

    daemon = run("--clock", "event")
    daemon.json("/v1/events", lines(*attempt("sampled"), *attempt("stated", gpu_watts=300)))
    eventually(lambda: option("sampled")["gpu_watts"] == pytest.approx(420, rel=0.02))
    assert option("stated")["gpu_watts"] == pytest.approx(300)
    assert option("stated")["energy_kwh"] == pytest.approx(0.6, rel=0.03)


def test_a_cap_is_a_candidates_and_must_be_above_zero(store):
    def ask(*caps, status=0):
        candidates = [{"hardware": "h100", "power_limit_watts": cap} for cap in caps]
        request = {"workload": "ranker", "objective": "energy", "candidates": candidates}
        return fleetpulse("predict", "--data-dir", store, stdin=lines(request), status=status)

    fleetpulse("ingest", "--data-dir", store, "-", stdin=runs(0, 4))
    table = ask(700, 450).stdout
    assert table.index("h100 at 450 W") < table.index("h100 at 700 W") and "assumed" in table
    assert "power_limit_watts: must be above 0" in ask(0, status=3).stderr


@pytest.mark.parametrize("objective", ["cost", "time", "effective_cost", "energy", "finish"])
def test_a_limit_gives_the_first_options_unchanged(store, objective):
    fleetpulse("ingest", "--data-dir", store, "-", stdin=runs(0, 4))
    candidates = [
        {"hardware": hardware, "cost_per_gpu_hour": 1 + place / 9}
        for place, hardware in enumerate(["v100", "a100", "l4", "h100", "h200", "a100"])
    ]
    job = {"objective": objective, "candidates": candidates, "total_steps": 900, "batch_size": 64}
    jobs = [
        job | {"workload": "ranker"},
        job | {"workload": "ranker", "deadline_s": 400},
        job | {"workload": "ranker", "job": "named"},
        job | {"workload": "new", "unit": "frames"},
    ]
    requests = [each | {"limit": limit} for each in jobs for limit in (None, 1, 3, 99)]
    printed = fleetpulse("predict", "--json", "--data-dir", store, stdin=lines(*requests)).stdout
    answers = [json.loads(line)["options"] for line in printed.splitlines()]
    assert len(answers) == len(requests)
    for start in range(0, len(answers), 4):
        whole, *limited = answers[start : start + 4]
        assert len(whole) == len(candidates) and limited == [whole[:1], whole[:3], whole]


@pytest.mark.parametrize("limit", [0, -1, 1.5, "3", True, 1e99])
def test_a_limit_is_a_whole_number_from_one(run, limit):
    problem = run().json("/v1/predict", json.dumps({"limit": limit}), status=400)
    assert problem["detail"].startswith("limit: ")


def test_each_look_up_knows_the_hardware_that_has_just_run(run):
    daemon = run("--clock", "event")
    for count in (1, 2):
        daemon.json("/v1/events", runs(count - 1, 1))
        for _ in range(3):
            assert len(daemon.json("/v1/predict", "{}")["options"]) == count
