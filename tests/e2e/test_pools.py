"""Pools, what they add to a prediction, and when a waiting job will start."""

import collections
import json

import pytest
from harness import eventually, finished_job, fleetpulse, lines

NOW = 1772373600
SITE = """
[hardware.h100]
cost_per_gpu_hour = 2
[hardware.a100]
cost_per_gpu_hour = 3
"""
TRAINING = {"workload": "lm", "gpus": 8, "total_steps": 3600, "unit": "steps"}


def nodes(cluster, hardware, names, state="up"):
    node = {"type": "node.state", "time": NOW - 9000, "cluster": cluster, "state": state}
    return [node | {"node": name, "gpus": 8, "hardware": hardware} for name in names.split()]


def job(kind, name, gpus, **fields):
    event = {"type": f"job.{kind}", "time": NOW, "cluster": "kube", "job": name, "gpus": gpus}
    return event | {"hardware": "h100", "time_limit_s": 7200} | fields


def history(cluster, hardware, rate):
    ran = {"cluster": cluster, "hardware": hardware, "throughput": rate, "unit": "steps"}
    times = {"started": NOW - 8000, "time": NOW - 800}
    return [finished_job(f"{hardware}-{n}", workload="lm", **ran, **times) for n in range(3)]


IDLE = [
    *nodes("kube", "h100", "h1 h2 h3 h4"),
    *nodes("kube", "h100", "h5", "down"),
    *nodes("kube", "a100", "a1 a2 a3 a4"),
    *history("kube", "h100", 2),
    *history("kube", "a100", 1.5),
    *history("cloud", "l4", 0.1),
]
# Each H100 node has two GPUs free, which are of no use to the job that waits for eight.
BUSY = [
    *IDLE,
    *(job("started", f"on-{node}", 6, nodes=[node]) for node in ("h1", "h2", "h3", "h4")),
    job("submitted", "next", 8),
]


@pytest.fixture
def site(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(SITE)
    return path


@pytest.fixture
def predict(site, store):
    """Answers requests, one after another, from a store of these events."""

    def answer(events, *requests, status=0):
        where = ("--config", site, "--data-dir", store)
        fleetpulse("ingest", *where, "-", stdin=lines(*events))
        done = fleetpulse("predict", "--json", *where, stdin=lines(*requests), status=status)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return answer


def ask(command, events, *args):
    return json.loads(fleetpulse(command, "--json", *args, "-", stdin=lines(*events)).stdout)


def room(pool):
    return {size["gpus"]: size["can_start"] for size in pool["sizes"]}


def test_pools_count_free_scattered_and_awaited_gpus():
    answer = ask("pools", BUSY)
    a100, h100 = answer["pools"]
    keys = ("hardware", "installed_gpus", "gpus", "free_gpus", "scattered_gpus", "waiting_gpus")
    assert [a100[key] for key in keys] == ["a100", 32, 32, 32, 0, 0]
    assert [h100[key] for key in keys] == ["h100", 40, 32, 8, 8, 8]
    assert room(h100) == {1: 8, 2: 4, 4: 0, 8: 0, 16: 0, 32: 0}
    assert a100["sizes"][-1]["wait_s"]["p90"] == 0 < h100["sizes"][-1]["wait_s"]["p10"]
    assert h100["headroom_watts"] is None
    assert "'cloud'" in answer["notes"][0]
    assert "A new job in kube on h100" in fleetpulse("pools", "-", stdin=lines(*BUSY)).stdout


def test_a_running_job_without_a_limit_is_not_taken_to_end_at_once():
    full = [*IDLE, job("started", "all", 32, nodes="h[1-4]", time_limit_s=None)]
    h100 = ask("pools", full)["pools"][1]
    assert h100["sizes"][0]["wait_s"]["p50"] == 7200


def test_racks_bound_a_job_and_boards_its_power(site, predict):
    (site.parent / "racks.csv").write_text(
        'rack,board,kind,nodes\nr1,b1,compute,"h[1-2]"\nr2,b2,compute,"h[3-4]"\n'
    )
    site.write_text(SITE + '[clusters.kube]\nracks = "racks.csv"\n')
    reading = {"type": "power.reading", "time": NOW, "cluster": "kube", "limit_watts": 20_000}
    events = [
        *nodes("kube", "h100", "h1 h2 h3 h4"),
        *(job("started", f"on-{node}", 8, nodes=[node]) for node in ("h1", "h3")),
        reading | {"board": "b1", "watts": 19_000},
        reading | {"board": "b2", "watts": 8_000},
    ]
    (pool,) = ask("pools", events, "--config", site)["pools"]
    assert (pool["free_gpus"], room(pool)[8], room(pool)[16]) == (16, 2, 0)
    assert pool["headroom_watts"] == 13_000
    # The free GPUs can draw 1 kW from b1 and 5.6 kW from b2.
    answers = predict(events, {"gpus": 8, "dry_run": True}, {"gpus": 16})
    assert [answer["options"][0]["has_power"] for answer in answers] == [True, False]


def test_options_count_the_wait(predict):
    asked = TRAINING | {"dry_run": True}
    cost, finish, deadline = (
        answer["options"]
        for answer in predict(
            BUSY, asked, asked | {"objective": "finish"}, asked | {"deadline_s": 4000}
        )
    )
    assert [(o["cluster"], o["hardware"], o["free_gpus"]) for o in cost] == [
        ("kube", "h100", 8),
        ("kube", "a100", 32),
    ]
    busy = cost[0]
    assert busy["wait_s"]["p50"] == 7200
    assert busy["finish_s"] == pytest.approx(7200 + busy["runtime_s"]["p50"])
    assert [o["hardware"] for o in finish] == ["a100", "h100"]
    assert [(o["hardware"], o["meets_deadline"]) for o in deadline] == [
        ("a100", True),
        ("h100", False),
    ]


def test_only_a_known_pool_can_be_too_small(predict):
    candidates = [
        {"id": "small", "hardware": "h100"},
        {"id": "absent", "hardware": "v100", "cluster": "kube"},
        {"id": "respelt", "hardware": "NVIDIA H100 80GB HBM3", "cluster": "kube", "gpus": 40},
        {"id": "unsized", "hardware": "h100", "cluster": "cloud"},
        {"id": "in repair", "hardware": "h100", "gpus": 40},
    ]
    (answer,) = predict(BUSY, {"gpus": 50_000, "candidates": candidates})
    assert {o["id"]: (o["fits"], o["feasible"], o["wait_s"]) for o in answer["options"]} == {
        "small": (False, False, None),
        "absent": (False, False, None),
        "respelt": (True, True, None),
        "unsized": (None, True, None),
        "in repair": (True, True, None),
    }


def test_a_misspelt_cluster_is_refused_once_pools_are_known(predict):
    misspelt = {"candidates": [{"hardware": "h100", "cluster": "kubbe"}]}
    (answer,) = predict(history("kube", "h100", 2), misspelt)
    assert answer["options"][0]["free_gpus"] is None
    in_candidate, in_request = predict(IDLE, misspelt, {"cluster": "kubbe"}, status=3)
    assert in_candidate["field"] == "candidates[0].cluster"
    assert in_request["error"] == 'cluster: unknown cluster "kubbe"; did you mean "kube"?'


@pytest.mark.parametrize("objective", ["cost", "finish"])
def test_a_burst_is_spread_over_the_pools(predict, objective):
    request = TRAINING | {"objective": objective}
    dry, real = predict(IDLE, [request | {"dry_run": True}] * 10, [request] * 1000)
    assert {answer["options"][0]["hardware"] for answer in dry} == {"h100"}
    best = [answer["options"][0] for answer in real]
    at_once = collections.Counter(o["hardware"] for o in best if o["wait_s"]["p50"] == 0)
    assert at_once == {"h100": 4, "a100": 4}
    assert 500 < sum(option["hardware"] == "h100" for option in best) < 650


def test_a_waiting_job_has_an_expected_start():
    events = [*BUSY, job("submitted", "huge", 64), job("submitted", "lost", 8, cluster="cloud")]
    starts = {
        each["job"]: each["expected_start"]
        for each in ask("jobs", events, "--state", "queued")["jobs"]
    }
    assert starts["next"]["p50"] == "2026-03-01T16:00:00Z"
    assert starts["huge"] is starts["lost"] is None
    assert "may start about 2026-03-01 16:00" in fleetpulse("jobs", "-", stdin=lines(*BUSY)).stdout


def test_a_daemon_renews_the_pools_for_look_ups(run):
    daemon = run("--clock", "event")

    def free_gpus():
        request = json.dumps({"candidates": ["h100"], "dry_run": True})
        return daemon.json("/v1/predict", request)["options"][0]["free_gpus"]

    assert free_gpus() is None
    for events, free in ((IDLE, 32), (BUSY, 8)):
        daemon.json("/v1/events", lines(*events))
        eventually(lambda free=free: free_gpus() == free)
    assert daemon.json("/v1/pools?cluster=kube")["pools"][1]["free_gpus"] == 8
    assert "kube" in daemon.json("/v1/pools?cluster=kubbe", status=404)["detail"]


def test_a_backtest_scores_known_waits():
    def waited(number):
        start = NOW + number * 1000
        return finished_job(f"j{number}", submitted=start - 300, started=start, time=start + 600)

    assert ask("backtest", [finished_job("no-submission")])["wait"] is None
    scores = ask("backtest", map(waited, range(100)))["wait"]
    assert scores["attempts"] == 100
    assert scores["recent_median_mean_error_s"] == pytest.approx(3)
    assert scores["accuracy"] > 0.7


def test_an_expected_start_comes_before_the_schedulers_reason():
    waiting = {"job": "next", "state": "waiting", "reason": "Resources"}
    listed = {"type": "jobs.listed", "time": NOW, "cluster": "kube", "jobs": [waiting]}
    shown = fleetpulse("jobs", "-", stdin=lines(*BUSY, listed)).stdout
    assert "may start about 2026-03-01 16:00; Resources\n" in shown
