"""Choosing hardware for a job, what came of the advice, and replays on several pools."""

import base64
import json
import os
import random
import time

import pytest
from harness import assert_promtool_accepts, eventually, finished_job, fleetpulse, lines
from routed_fleet import PRICES, RATES, node_states, past_runs, send, uptake, wait_until_it_chooses

START = 1772359200


@pytest.fixture
def site(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(PRICES)
    return path


@pytest.fixture
def daemon(run, site):
    started = run("--config", site)
    nodes = {f"{kind}-{number}": kind for kind in ("a100", "h100") for number in range(4)}
    send(started, *node_states("east", nodes), *past_runs("east"))
    wait_until_it_chooses(started, "east", "lm", "h100")
    return started


def route(daemon, status=200, **fields):
    request = {"cluster": "east", "workload": "lm", "gpus": 1, "candidates": ["a100", "h100"]}
    return daemon.json("/v1/route", json.dumps(request | fields), status=status)


def test_a_choice_is_among_the_candidates_and_says_why(daemon):
    choice = route(daemon, candidates=["a100", "NVIDIA-H100-80GB-HBM3", "h100", "l4"])
    assert choice["hardware"] == ["NVIDIA-H100-80GB-HBM3", "h100"]
    assert choice["reason"].startswith("compared with a100, 3.0 times the speed, 0.50 times the")
    assert route(daemon, workload="vision")["hardware"] == ["a100"]
    assert route(daemon, workload="vision", objective="time")["hardware"] == ["h100"]

    for fields, words in [
        ({"workload": "new"}, "nothing predicts"),
        ({"candidates": ["a100", "l4"]}, "fewer than two"),
        ({"gpus": 64}, "fewer than two"),
        ({"gpus": 8, "gpus_per_node": 8}, "fewer than two"),
    ]:
        choice = route(daemon, **fields)
        assert choice["hardware"] == [], fields
        assert words in choice["reason"]
    for field, value in [("candidates", None), ("mode", "aply"), ("cluster", "eest")]:
        assert route(daemon, 400, **{field: value})["field"] == field


def test_a_full_pool_is_passed_over_unless_the_job_may_wait(daemon):
    held = {"type": "job.started", "time": time.time(), "cluster": "east", "job": "big"}
    send(daemon, held | {"gpus": 16, "hardware": "h100", "nodes": "h100-[0-3]"})
    wait_until_it_chooses(daemon, "east", "lm", "a100")
    assert route(daemon, max_extra_wait_s=1e7)["hardware"] == ["h100"]


def test_followed_advice_and_its_saving_are_counted_across_a_restart(daemon, run, site, store):
    for job in ("followed", "followed", "ignored", "untyped", "waiting"):
        route(daemon, job=job)
    route(daemon, job="trial", dry_run=True)
    route(daemon, job="noted", mode="record")
    daemon.json("/v1/predict", json.dumps({"job": "asked", "workload": "lm", "gpus": 1}))
    daemon.stop()
    with (store / "advice.jsonl").open("a") as log:
        log.write('{"time_ms": 17')
    # The event clock lets jobs run for an hour from now.
    daemon = run("--config", site, "--clock", "event")
    now = int(time.time())
    hardware = {"followed": "h100", "asked": "h100", "ignored": "a100", "noted": "a100"}
    ran = {"cluster": "east", "gpus": 100, "started": now, "time": now + 36}
    send(
        daemon,
        *(finished_job(job, hardware=kind, **ran) for job, kind in hardware.items()),
        *(finished_job(job, **ran) for job in ("untyped", "trial")),
    )
    eventually(lambda: uptake(daemon).get("followed") == 2)

    # A GPU-hour on an H100 costs 3, and that work would cost 6 on an A100: the mean is 4.5.
    # A GPU-hour on an A100 costs 2, and that work would cost 1 on an H100.
    assert uptake(daemon) == {
        "cluster": "east",
        "mode": "apply",
        "followed": 2,
        "not_followed": 1,
        "unknown_hardware": 1,
        "not_started": 1,
        "followed_ratio": pytest.approx(2 / 3),
        "estimated_saving": pytest.approx(2 * 1.5, rel=0.01),
        "estimated_missed_saving": pytest.approx(1, rel=0.01),
    }
    recorded = uptake(daemon, "record")
    assert (recorded["not_followed"], recorded["estimated_saving"]) == (1, None)
    assert recorded["estimated_missed_saving"] == pytest.approx(1, rel=0.01)
    assert 'fleetpulse_advised_jobs{mode="apply",outcome="followed"} 2\n' in daemon.scrape()
    assert_promtool_accepts(daemon.scrape())
    assert "skipped damaged lines" in daemon.log()


def test_jobs_that_had_no_id_are_found_by_user_workload_and_time(daemon):
    for workload in ("lm", "lm", "vision"):
        route(daemon, user="u1", workload=workload)
    now = int(time.time())
    started = {"type": "job.started", "cluster": "east", "time": now, "submitted": now, "gpus": 1}
    started |= {"user": "u1", "workload": "lm", "hardware": "h100"}
    send(
        daemon,
        started | {"job": "1", "submitted": now - 600, "hardware": "a100"},
        started | {"job": "2", "user": "u2", "hardware": "a100"},
        started | {"job": "3"},
        started | {"job": "4", "workload": "vision"},
    )
    counts = eventually(lambda: (found := uptake(daemon)).get("not_followed") and found)
    assert [counts[key] for key in ("followed", "not_followed", "not_started")] == [1, 1, 1]


def review(terms, **spec):
    required = {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}
    spec["affinity"] = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}
    }
    spec["containers"] = [{"resources": {"limits": {"nvidia.com/gpu": "1"}}}]
    metadata = {"annotations": {"fleetpulse/request": '{"workload": "lm", "candidates": ["l4"]}'}}
    request = {"uid": "7", "operation": "CREATE", "kind": {"kind": "Pod"}, "dryRun": True}
    return json.dumps({"request": request | {"object": {"metadata": metadata, "spec": spec}}})


def product(operator, *values):
    return {"key": "nvidia.com/gpu.product", "operator": operator, "values": values}


def test_only_a_pod_that_lists_several_types_in_every_term_is_routed(daemon):
    def preferred(*terms, **spec):
        target = "/v1/route/kubernetes/apply/east?timeout=30s"
        response = daemon.json(target, review(terms, **spec))["response"]
        assert (response["uid"], response["allowed"]) == ("7", True)
        if "patch" not in response:
            return None
        last = json.loads(base64.b64decode(response["patch"]))[-1]
        return last["value"]["preference"]["matchExpressions"][0]["values"]

    both = product("In", "a100", "h100")
    assert preferred([both]) == ["h100"]
    assert preferred([product("In", "a100")], [product("In", "h100")]) == ["h100"]
    assert preferred([both, product("NotIn", "h100")]) is None
    assert preferred([both, product("In", "a100", "l4")]) is None
    assert preferred([both], [product("Exists")]) is None
    assert preferred([both], nodeName="a100-0") is None
    assert preferred([both], nodeSelector={"nvidia.com/gpu.product": "a100"}) is None
    daemon.json("/v1/route/kubernetes/apply/east", "{}", status=400)
    daemon.json("/v1/route/kubernetes/aply/east", review([[both]]), status=400)


@pytest.mark.parametrize(
    ("pods", "stated", "target", "next_goes_to"),
    [
        (4, {}, "apply/east", "a100"),
        (3, {}, "apply/east", "h100"),
        (3, {"gpus": 12}, "apply/east", "h100"),
        (4, {"gpus": 16}, "apply/east", "a100"),
        (4, {}, "record/east", "h100"),
    ],
)
def test_each_gpu_of_a_gang_is_promised_once(daemon, pods, stated, target, next_goes_to):
    body = json.loads(review([[product("In", "a100", "h100")]]))
    body["request"]["dryRun"] = False
    pod = body["request"]["object"]
    pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = "4"
    for rank in range(pods):
        pod["metadata"] = {
            "name": f"rank-{rank}",
            "labels": {"job-name": "gang"},
            "annotations": {"fleetpulse/request": json.dumps({"workload": "lm"} | stated)},
        }
        daemon.json(f"/v1/route/kubernetes/{target}?timeout=30s", json.dumps(body))
    assert route(daemon, gpus=4)["hardware"] == [next_goes_to]


def test_a_pod_is_admitted_unchanged_when_advice_is_stuck(daemon, store):
    os.mkfifo(store / "advice.jsonl")  # Writing to it blocks, as to a disk that hangs.
    body = json.loads(review([[product("In", "a100", "h100")]]))
    body["request"]["dryRun"] = False
    body["request"]["object"]["metadata"]["name"] = "lm"
    response = daemon.json("/v1/route/kubernetes/apply/east", json.dumps(body))["response"]
    assert response == {
        "uid": "7",
        "allowed": True,
        "warnings": ["fleetpulse had no advice in time"],
    }
    assert "fleetpulse_ready 1" in daemon.scrape()


def attempt(job, workload, hardware, at_s, ran_s=3600, cluster="east", gpus=1):
    times = {"submitted": START + at_s, "started": START + at_s, "time": START + at_s + ran_s}
    return finished_job(job, cluster=cluster, gpus=gpus, hardware=hardware, **times) | {
        "workload": workload,
        "model": workload,
        "throughput": RATES.get(workload, {}).get(hardware, 1),
    }


def measurements(at_s):
    return [
        attempt(f"{name}-{hardware}", name, hardware, at_s, cluster="lab")
        for name, rates in RATES.items()
        for hardware in rates
    ]


@pytest.fixture
def replay(site):
    def ask(events, *options, status=0):
        arguments = ["replay", "--config", site, "--cluster", "east", "--json", *options, "-"]
        done = fleetpulse(*arguments, stdin=lines(*events), status=status)
        return done.stderr if status else json.loads(done.stdout)

    return ask


MISPLACED = [attempt("1", "lm", "a100", 0), attempt("2", "vision", "h100", 0)]
POOLS = ("--pools", "a100=4,h100=4")


@pytest.mark.parametrize(
    ("route", "cost", "moved"),
    [
        ("asked", 2 + 3, 0),
        ("cheapest", 2 + 2.2, 1),
        *((route, 1 + 2.2, 2) for route in ("table", "predicted", "oracle")),
    ],
)
def test_a_replayed_job_runs_at_its_measured_speed_on_the_routes_pool(replay, route, cost, moved):
    answer = replay(MISPLACED + measurements(-9000), "--route", route, *POOLS)
    assert (answer["cost"], answer["moved_jobs"]) == (pytest.approx(cost), moved)
    assert (answer["movable_jobs"], answer["wait_s"]["p90"]) == (2, 0)


def test_only_the_oracle_knows_what_had_not_ended(replay):
    for route, moved in {"table": 0, "predicted": 0, "oracle": 2}.items():
        answer = replay(MISPLACED + measurements(-3599), "--route", route, *POOLS)
        assert answer["moved_jobs"] == moved, route


def test_a_route_learns_from_replayed_jobs_when_they_end_in_the_replay(replay):
    """On one H100, job 2 really ended after an hour, but waits an hour behind another here."""

    def moved(at_s):
        jobs = [attempt("0", "other", "h100", 0), attempt("1", "lm", "a100", 0)]
        jobs += [attempt("2", "lm", "h100", 1), attempt("3", "lm", "a100", at_s)]
        options = ["--pools", "a100=4,h100=1", "--max-extra-wait-s", 1e6]
        return replay(jobs, "--route", "table", *options)["moved_jobs"]

    assert (moved(7100), moved(7300)) == (0, 1)


def test_more_gpus_shorten_waits_and_a_full_pool_spills_over(replay, site):
    jobs = [attempt(str(number), "lm", "h100", 0) for number in range(4)] + measurements(-9000)
    jobs += node_states("east", {"a": "a100", "h": "h100"}, gpus=2)
    assert replay(jobs, "--route", "asked")["wait_s"]["mean"] == 1800
    larger = replay(jobs, "--pools", "h100=+2")
    assert ([pool["gpus"] for pool in larger["pools"]], larger["wait_s"]["mean"]) == ([2, 4], 0)
    spilled = replay(jobs, "--route", "oracle")
    assert (spilled["moved_jobs"], spilled["completion_s"]["mean"]) == (2, 7200)
    assert replay(jobs, "--route", "oracle", "--max-extra-wait-s", 9000)["moved_jobs"] == 0
    arguments = ["replay", "--config", site, "--cluster", "east", "--route", "oracle", "-"]
    assert "2 of the 4 that were measured" in fleetpulse(*arguments, stdin=lines(*jobs)).stdout


NODES = node_states("east", {"a1": "a100", "a2": "a100", "h": "h100"})


def test_resizing_pools_does_not_move_jobs_that_name_no_hardware(replay):
    jobs = [attempt("1", "other", None, 0), *NODES]
    for options in (["--route", "asked"], ["--pools", "h100=+256"], ["--pools", "a100=1"]):
        answer = replay(jobs, *options)
        assert (answer["cost"], answer["moved_jobs"]) == (2, 0), options
        assert any('taken to have run on "a100"' in note for note in answer["notes"])
    assert "no pool for 1 of the jobs" in replay(jobs, "--pools", "a100=0", status=2)


@pytest.mark.parametrize("route", ["asked", "cheapest", "table", "predicted", "oracle"])
@pytest.mark.parametrize("pools", ["a100=0,h100=+256", "a100=1"])
def test_a_job_whose_pool_no_longer_holds_it_moves(replay, route, pools):
    jobs = [attempt(kind, "lm", kind, 0, gpus=2) for kind in ("a100", "h100")]
    answer = replay(jobs + NODES, "--route", route, "--pools", pools)
    assert (answer["jobs"], answer["moved_jobs"]) == (2, 1)
    assert answer["cost"] == pytest.approx(2 * 3 + 2 * 3 / 3)


def test_a_what_if_may_leave_out_only_what_the_real_pools_could_not_run(replay):
    jobs = [attempt("1", "other", "a100", 0, gpus=8), attempt("2", "lm", "h100", 0, gpus=64)]
    answer = replay(jobs + NODES, "--pools", "h100=+4")
    assert answer["jobs"] == 1
    assert "jobs larger than any pool that they can use are left out: 1" in answer["notes"]
    refusal = replay(jobs + NODES, "--pools", "a100=4,h100=+256", status=2)
    assert '"1" needs 8 GPUs of "a100"' in refusal


def test_simulated_debug_jobs_outlive_the_largest_real_pool(replay):
    jobs = [attempt(str(day), "lm", "h100", day * 86_400) for day in range(2)] + NODES
    real = replay(jobs, "--debug-jobs", 9, "--pools", "h100=8")
    assert replay(jobs, "--debug-jobs", 9, "--pools", "a100=0,h100=8")["jobs"] == real["jobs"] > 2


@pytest.mark.parametrize("policy", ["fifo", "sjf", "backfill", "fairshare"])
def test_one_pool_replays_as_the_whole_cluster_does(replay, policy):
    chance = random.Random(policy)
    jobs = [
        attempt(str(n), "lm", "h100", chance.randrange(40_000), chance.randrange(1, 9000))
        | {"gpus": chance.choice([1, 2, 8]), "team": chance.choice("ab"), "min_runtime_s": 600}
        for n in range(60)
    ]
    whole = replay(jobs, "--policy", policy, "--gpus", 8)
    pooled = replay(jobs, "--policy", policy, "--pools", "h100=8")
    assert whole["slowdown"]["mean"] > 1
    assert {key: pooled[key] for key in whole} == whole


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--pools", "h100"], "is not like h100=512"),
        (["--pools", "h100=nan"], "is not like h100=512"),
        (["--pools", "h1000=8"], 'did you mean "h100"'),
        (["--pools", "h100=-9"], "it can have 0 to"),
        (["--pools", "h100=0,a100=0"], "no pool has GPUs"),
        (["--pools", "l4=8", "--route", "cheapest"], "has no cost_per_gpu_hour"),
        (["--route", "asked", "--gpus", 8], "sizes go by type"),
    ],
)
def test_wrong_pools_are_refused(replay, options, words):
    assert words in replay(MISPLACED, *options, status=2)
