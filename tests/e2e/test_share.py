"""Budgets, the queue's advice and replays, from the command line and over HTTP."""

import json
import signal

import pytest
from harness import (
    assert_agrees,
    assert_promtool_accepts,
    eventually,
    finished_job,
    fleetpulse,
    lines,
    report,
)

MARCH = 1772323200  # 2026-03-01T00:00:00Z
HOUR = 3600
RATE = "failures_per_1000_node_days"

SITE = """
[clusters.default]
gpus = 32

[[budgets]]
team = "research"
weight = 3

[[budgets]]
team = "research/nlp"
gpu_hours = 2000
period = "month"

[[budgets]]
team = "product"
weight = 1
"""


def event(what, job, hour, **fields):
    return {"type": f"job.{what}", "job": job, "time": MARCH + round(hour * HOUR)} | fields


def steps(job, first_hour, last_hour, **fields):
    minutes = range(first_hour * 60, last_hour * 60 + 1, 5)
    return [event("progress", job, minute / 60, step=minute, **fields) for minute in minutes]


def node(name, hour, state="up", **fields):
    stated = {"node": name, "time": MARCH + hour * HOUR, "state": state, "gpus": 8}
    return {"type": "node.state"} | stated | fields


# For ten hours, product holds the whole cluster while research waits for it.
HELD = {"team": "product", "gpus": 8, "time_limit_s": 20 * HOUR, "min_runtime_s": HOUR}
CONTEST = lines(
    event("started", "busy", 0, **HELD, nodes="n1", priority="high"),
    *steps("busy", 0, 10, gpu_util=0.9),
    event("checkpoint", "busy", 9.5, step=570, duration_s=1),
    event("started", "idle", 0, **HELD, nodes="n2", priority="low"),
    *steps("idle", 0, 5, gpu_util=0.9)[:-1],
    *steps("idle", 5, 10, gpu_util=0.01),
    event("started", "mute", 0, **HELD, nodes="n3", priority="low"),
    event("ended", "first", 9, **HELD, started=MARCH, state="completed", priority="low"),
    event("submitted", "young", 8, **HELD, priority="low"),
    event("started", "young", 9, nodes="n4", min_runtime_s=3 * HOUR, kind="batch"),
    node("n4", 10, "drained"),
    event("submitted", "llm", 0, team="research/nlp", gpus=24, time_limit_s=HOUR),
    event("submitted", "probe", 10, team="stray", gpus=1, kind="debug", time_limit_s=600),
)


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.toml").write_text(SITE)
    return tmp_path / "site.toml"


def ask(command, *args, stdin=""):
    return json.loads(fleetpulse(command, "--json", *args, stdin=stdin).stdout)


def by_team(answer):
    return {team["team"]: team for team in answer["teams"]}


def test_share_says_who_was_owed_what_and_who_squats(site):
    share = ask("share", "-", "--config", site, stdin=CONTEST)
    teams = by_team(share)
    assert list(teams) == ["product", "research", "research/nlp"]
    assert_agrees(teams["research/nlp"], {"owed_gpu_hours": 240.0, "received_gpu_hours": 0.0})
    assert_agrees(
        teams["product"],
        {
            "owed_gpu_hours": 80.0,
            "received_gpu_hours": 320.0,
            "received_ratio": 4.0,
            "top_priority_ratio": 0.25,
            "waits": {"batch": {"jobs": 1, "p50_s": HOUR}},
            "squatting": {"jobs": 1, "gpus_now": 8.0, "unknown_gpu_hours": 160.0},
        },
    )
    assert teams["research"]["squatting"]["wasted_gpu_hours"] is None
    assert share["total"]["delivered_ratio"] == pytest.approx(0.25)
    assert_agrees(share["clusters"], [{"utilization": 1.0, "demand_understated": False}])
    wasted = 8 * (5 + 5 / 60)
    squatter = {"job": "idle", "cause": "low_utilization", "wasted_gpu_hours": wasted}
    assert_agrees(share["squatters"], [squatter])
    assert "25.0% of those owed" in fleetpulse("share", "-", "--config", site, stdin=CONTEST).stdout


def test_the_queue_says_what_to_start_preempt_and_drain(site):
    queue = ask("queue", "-", "--config", site, stdin=CONTEST)
    first = {"job": "probe", "reason": "fast_lane", "starts_now": True, "preempts": ["busy"]}
    second = {"job": "llm", "reason": "fair_share", "starts_now": False}
    assert_agrees(queue["jobs"], [first | {"budget": "(default)"}, second])
    assert "was owed" in queue["jobs"][1]["explanation"]
    unsaved = [(job["job"], job["unsaved_gpu_hours"]) for job in queue["preemptible"]]
    assert unsaved == [("busy", 4), ("idle", 80), ("mute", None)]
    drain = {"node": "n4", "jobs": ["young"], "drain_at": "2026-03-01T12:00:00Z"}
    assert_agrees(queue["drains"], [drain])
    assert "preempt busy" in fleetpulse("queue", "-", "--config", site, stdin=CONTEST).stdout


def test_a_job_waits_for_its_own_hardware():
    events = lines(
        node("n1", 0, hardware="h100"),
        node("n2", 0, hardware="t4"),
        event("started", "holder", 0, hardware="h100", gpus=8, nodes="n1"),
        event("submitted", "dear", 1, hardware="h100", gpus=8),
        event("submitted", "cheap", 2, hardware="t4", gpus=8),
    )
    jobs = ask("queue", "-", stdin=events)["jobs"]
    assert {job["job"]: job["starts_now"] for job in jobs} == {"dear": False, "cheap": True}


def fault(name, hour):
    return {"type": "gpu.fault", "node": name, "time": MARCH + round(hour * HOUR), "xid": 79}


def test_a_faulted_nodes_gpus_are_not_free(site):
    events = lines(
        fault("n1", 0),
        event("started", "holder", 0, gpus=24, nodes="n[2-4]"),
        event("submitted", "next", 1, gpus=8),
    )
    queue = ask("queue", "-", "--config", site, stdin=events)
    assert_agrees(queue["drains"], [{"node": "n1"}])
    assert_agrees(queue["pools"], [{"gpus": 24.0}])
    assert_agrees(queue["jobs"], [{"starts_now": False}])


def test_a_hung_job_does_not_keep_its_broken_node():
    held = {"gpus": 8, "min_runtime_s": 6 * HOUR}
    events = lines(
        event("started", "hung", 0, **held, nodes="n1"),
        *steps("hung", 0, 1),
        event("started", "working", 0, **held, nodes="n2"),
        *steps("working", 0, 2),
        fault("n1", 1),
        fault("n2", 1),
    )
    drains = {each["node"]: each["drain_at"] for each in ask("queue", "-", stdin=events)["drains"]}
    assert drains == {"n1": "2026-03-01T02:00:00Z", "n2": "2026-03-01T06:00:00Z"}


def test_a_job_that_the_scheduler_blocks_is_not_told_to_start_until_that_lifts(site):
    def listed(hour, reason):
        jobs = [{"job": "a", "state": "waiting", "reason": reason}]
        return {"type": "jobs.listed", "time": MARCH + hour * HOUR, "jobs": jobs}

    events = [event("submitted", "a", 0, gpus=8), listed(1, "QOSGrpGRES")]
    (job,) = ask("queue", "-", "--config", site, stdin=lines(*events))["jobs"]
    assert_agrees(job, {"reason": "blocked", "starts_now": False, "reserved_for": None})
    assert "QOSGrpGRES" in job["explanation"]
    lifted = ask("queue", "-", "--config", site, stdin=lines(listed(2, "Priority"), *events))
    assert_agrees(lifted["jobs"], [{"reason": "fair_share", "starts_now": True}])


def test_a_wait_is_demand_however_it_ends(site):
    budgets = 'budgets = [{ team = "a", weight = 3 }, { team = "b", weight = 1 }]'
    site.write_text(budgets + "\n[clusters.default]\ngpus = 100")
    events = lines(
        event("ended", "a1", 10, team="a", gpus=40, started=MARCH, state="completed"),
        event("ended", "b1", 10, team="b", gpus=60, started=MARCH, state="completed"),
        event("submitted", "a2", 0, team="a", gpus=60),
        event("ended", "a2", 10, state="cancelled"),
    )
    team = by_team(ask("share", "-", "--config", site, stdin=events))["a"]
    assert_agrees(team, {"owed_gpu_hours": 750.0, "received_gpu_hours": 400.0})
    assert_agrees(team["waits"], {"all": {"jobs": 0}, "never_started": {"max_s": 10 * HOUR}})


def polls(names, first_hour, last_hour, **fields):
    hours = range(first_hour, last_hour + 1)
    return [node(name, hour, **fields) for name in names for hour in hours]


DOUBLING = [*polls(["n1", "n2"], 0, 20), *polls(["n3", "n4"], 10, 20)]
DATED = "gpus = 16\nsizes = [{ from = 2026-03-01T10:00:00Z, gpus = 32 }]"


@pytest.mark.parametrize(
    ("configured", "nodes", "capacities"),
    [
        ("", DOUBLING, [160, 320]),
        ("gpus = 32", DOUBLING, [160, 320]),
        ("gpus = 16", DOUBLING, [160, 320]),
        ("gpus = 100", DOUBLING, [1000, 1000]),  # most nodes go unreported
        (DATED, [], [160, 320]),
        ("", [*DOUBLING, node("n5", 15, "drained")], [160, 320]),
        ("", [*DOUBLING, node("n5", -1000, "drained")], [160, 320]),
        ("", [*polls(["n1"], 0, 20), *polls(["n2"], 0, 9)], [160, 80]),
        ("", [node("n1", 0), node("n1", 10, gpus=16)], [80, 160]),
    ],
)
def test_each_hour_has_the_capacity_of_its_time(site, configured, nodes, capacities):
    site.write_text("[clusters.default]\n" + configured)
    events = lines(*nodes, finished_job("a", started=MARCH, time=MARCH + 20 * HOUR))
    for hour, capacity in zip((0, 10), capacities, strict=True):
        span = ["--from", MARCH + hour * HOUR, "--to", MARCH + (hour + 10) * HOUR]
        clusters = ask("share", "-", "--config", site, *span, stdin=events)["clusters"]
        assert clusters[0]["capacity_gpu_hours"] == pytest.approx(capacity)
        assert clusters[0]["utilization"] == pytest.approx(80 / capacity)


def test_failure_rates_and_replays_follow_the_clusters_size(site):
    site.write_text("[clusters.default]\n" + DATED)
    late = {"started": MARCH + 19 * HOUR, "time": MARCH + 20 * HOUR}
    events = lines(
        node("n1", 0),
        finished_job("a", gpus=16, started=MARCH, time=MARCH + 20 * HOUR),
        finished_job("b", gpus=16, submitted=MARCH + 1, **late),
    )
    nodes = ask("nodes", "-", "--config", site, stdin=events)
    assert nodes["clusters"][0]["node_days"] == pytest.approx((2 * 10 + 4 * 10) / 24)
    replay = ask("replay", "-", "--config", site, "--policy", "fifo", stdin=events)
    assert replay["waits"]["all"]["max_s"] == 10 * HOUR - 1
    assert replay["utilization"] == pytest.approx(16 * 21 / 480)


def test_failure_rates_are_unknown_where_only_failed_nodes_are():
    events = lines(fault("n1", 0), fault("n2", 100))
    assert ask("nodes", "-", stdin=events)["clusters"][0][RATE]["value"] is None
    assert ask("mtbi", "-", stdin=events)["clusters"][0]["total"][RATE]["value"] is None


def test_a_larger_batch_does_not_make_a_job_slow():
    def training(job, later_batch):
        early = [event("progress", job, n / 60, step=n, batch_size=8, gpus=8) for n in range(120)]
        return early + [
            event("progress", job, 2 + n / 30, step=120 + n, batch_size=later_batch)
            for n in range(30)
        ]

    found = ask("stragglers", "-", stdin=lines(*training("ramped", 16), *training("slowed", 8)))
    assert [job["job"] for job in found["jobs"]] == ["slowed"]


def test_of_very_many_teams_the_largest_stay_and_the_cut_is_told():
    small = (finished_job(f"j{n}", team=f"t{n:04}", gpus=1 + n / 1000) for n in range(2100))
    share = ask("share", "-", stdin=lines(*small, finished_job("big", team="zebra", gpus=5000)))
    teams = by_team(share)
    assert teams["zebra"]["received_gpu_hours"] > share["total"]["received_gpu_hours"] / 2
    assert teams["(default)"]["members"][0] == "t0100"
    assert teams["(default)"]["member_count"] == 101
    assert any("101 smaller" in note for note in share["notes"])


def test_a_list_that_is_cut_says_so(site):
    notes = ask("queue", "-", "--config", site, "--limit", 1, stdin=CONTEST)["notes"]
    assert [note.split(",")[0] for note in notes] == ["of 2 waiting jobs", "of 3 preemptible jobs"]


def test_the_daemon_answers_as_the_command_does_and_exports_it(site, run):
    daemon = run("--config", site, "--clock", "event")
    assert daemon.json("/v1/share")["teams"] == daemon.json("/v1/queue")["jobs"] == []
    assert daemon.json("/v1/events", CONTEST)["rejected"] == 0
    for command in ("share", "queue"):
        assert ask(command, "--url", daemon.url) == ask(
            command, "-", "--config", site, stdin=CONTEST
        )
    scrape = daemon.scrape()
    assert_promtool_accepts(scrape)
    series = (
        'fleetpulse_share_received_ratio{cluster="default",team="product",depth="1",window="7d"}'
    )
    assert float(scrape.split(series)[1].split()[0]) == pytest.approx(4)
    assert daemon.json("/v1/share?cluster=defualt", status=404)["field"] == "cluster"
    refusal = fleetpulse("replay", "--policy", "fifo", "--url", daemon.url, status=2)
    assert "--data-dir" in refusal.stderr


def test_a_budget_runs_out_and_unknown_teams_stay_visible(site):
    day = {"started": MARCH, "time": MARCH + 24 * HOUR}
    events = lines(
        finished_job("a", team="research/nlp", **day),
        finished_job("b", team="research/robots", **day),
        finished_job("c", **day),
    )
    share = ask("share", "-", "--config", site, "--from", "2026-03-01T12:00:00Z", stdin=events)
    teams = by_team(share)
    assert teams["research/nlp"]["received_gpu_hours"] == 96
    assert teams["research/nlp"]["budgets"][0]["spent_gpu_hours"] == 192
    assert teams["research/nlp"]["runs_out"] == "2026-03-11T10:00:00Z"
    assert teams["research/(default)"]["members"] == ["research/robots"]
    assert teams["(default)"]["received_gpu_hours"] == 96
    assert share["demand_understated"] and "demand is understated" in share["notes"][0]


def test_received_is_what_the_report_allocated(fleet):
    share = ask("share", fleet)
    allocated = report(fleet)["gpu_hours"]["allocated"]
    top = [team for team in share["teams"] if "/" not in team["team"]]
    assert sum(team["received_gpu_hours"] for team in top) == pytest.approx(allocated)
    assert all(team["owed_gpu_hours"] <= team["asked_gpu_hours"] + 1e-6 for team in share["teams"])
    assert 0.5 < share["clusters"][0]["utilization"] <= 1


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('[[budgets]]\nteam = "x"\nweight = -1', ":19: budgets.weight is -1"),
        (
            '[[budgets]]\nteam = "research/nlp/x"\ngpu_hours = 100\nperiod = "day"',
            ':19: budgets.gpu_hours gives the teams below "research/nlp" more',
        ),
        ('[[budgets]]\nteam = "product"\nweight = 2', ":18: budgets.team already has a budget"),
        ('[[budgets]]\nteam = "x"\ngpu_hours = 1\nperiod = "moth"', 'did you mean "month"'),
        ("[[clusters.default.sizes]]\ngpus = 8", ":17: clusters.default.sizes needs both"),
        ('[share]\nreference_hardware = "h100"', ":18: share.reference_hardware"),
    ],
)
def test_a_broken_tree_is_refused_with_its_line(site, more, words):
    site.write_text(SITE + more)
    assert words in fleetpulse("check-config", site, status=2).stderr


def test_a_reload_takes_a_new_tree_and_keeps_it_when_the_next_is_broken(site, run):
    daemon = run("--config", site, "--clock", "event")
    daemon.json("/v1/events", CONTEST)

    def owed_after(weight, is_done):
        site.write_text(SITE.replace("weight = 3", f"weight = {weight}"))
        daemon.process.send_signal(signal.SIGHUP)
        eventually(is_done)
        return owed()

    def owed():
        return by_team(daemon.json("/v1/share"))["research"]["owed_gpu_hours"]

    assert owed_after(1, lambda: owed() < 200) == pytest.approx(160)
    assert owed_after(-1, lambda: "budgets.weight is -1" in daemon.log()) == pytest.approx(160)


TRACE = lines(
    *(
        finished_job(job, team=job, submitted=MARCH + order, time_limit_s=hours * HOUR, gpus=gpus)
        | {"started": MARCH + 10, "time": MARCH + 10 + hours * HOUR}
        for order, (job, gpus, hours) in enumerate([("a", 4, 4), ("b", 8, 2), ("c", 4, 1)])
    )
)


@pytest.mark.parametrize(("policy", "hours_waited"), [("fifo", 6), ("backfill", 0), ("sjf", 0)])
def test_replay_shows_what_a_policy_would_change(policy, hours_waited):
    replay = ask("replay", "-", "--policy", policy, "--gpus", 8, stdin=TRACE)
    assert round(by_team(replay)["c"]["waits"]["all"]["max_s"] / HOUR) == hours_waited
    assert replay["received_gpu_hours"] == pytest.approx(36)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "--policy"),
        (["--policy", "fairshar"], "did you mean 'fairshare'"),
        (["--policy", "fifo", "--load", "nan"], "--load"),
        (["--policy", "fifo", "--gpus", 1], "every job is larger"),
        (["--policy", "fifo", "--gpus", 8, "--load", 0.01, "--debug-jobs", 10000], "--debug-jobs"),
    ],
)
def test_replay_explains_wrong_usage(options, words):
    done = fleetpulse("replay", "-", "--cluster", "default", *options, stdin=TRACE, status=2)
    assert words in done.stderr


def test_fair_share_keeps_its_promises_on_an_overloaded_real_trace(data):
    scenario = [data / "jobs" / "mira.csv", "--gpus", 49152, "--load", 2.5, "--days", 15]
    scenario += ["--min-runtimes", "simulated", "--debug-jobs", 100]
    fair, backfill = (ask("replay", *scenario, "--policy", p) for p in ("fairshare", "backfill"))
    assert fair["waits"]["debug"]["p50_s"] < 30 < backfill["waits"]["debug"]["p50_s"]
    assert fair["preemptions"] > 0 == fair["preemptions_within_min_runtime"]
    assert fair["longest_wait_at_front_s"] < 14 * 24 * HOUR
    assert fair["utilization"] > backfill["utilization"] - 0.03
    assert fair["delivered_ratio"] > backfill["delivered_ratio"] + 0.2
