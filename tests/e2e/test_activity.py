"""Idle GPUs, hangs and energy, from samples and a scheduler's events alone."""

import json

import pytest
from harness import assert_agrees, assert_promtool_accepts, eventually, fleetpulse, lines, report

START = 1772359200  # 2026-03-01 10:00 UTC
WORKING = {"util": 0.98, "watts": 600}
SPINNING = {"util": 1, "watts": 120}
IDLE = {"util": 0, "watts": 60}


def at(minute):
    return START + 60 * minute


def event(kind, minute, **fields):
    return {"type": kind, "time": at(minute)} | fields


def job(name, first, last=None, **fields):
    yield event("job.started", first, job=name, **fields)
    if last is not None:
        yield event("job.ended", last, job=name, state="completed")


def samples(node, gpus, first, last, readings, every=1):
    for minute in range(first, last, every):
        for gpu in gpus:
            yield event("gpu.sample", minute, node=node, gpu=gpu, **readings)


def ask(*args, events):
    return json.loads(fleetpulse(*args, "--json", "-", stdin=lines(*events)).stdout)


def by_key(groups, key="key"):
    return {group[key]: group for group in groups}


def test_a_sleep_has_no_goodput_and_without_samples_no_estimate_is_offered():
    sleep = list(job("sleep", 0, 48 * 60, gpus=4, nodes="n[1-2]"))
    text = fleetpulse("report", "-", stdin=lines(*sleep)).stdout
    assert "no job reported progress and no GPU was sampled" in text and "Estimated" not in text
    unknown = {"busy_gpu_hours": None, "idle_gpu_hours": None, "mean_util": None, "coverage": 0}
    assert_agrees(ask("report", events=sleep), {"activity": unknown, "energy_kwh": None})

    for node in ("n1", "n2"):
        sleep += samples(node, range(2), 0, 48 * 60, IDLE, every=5)
    expected = {
        "activity": {"busy_gpu_hours": 0, "idle_gpu_hours": 192.0, "mean_util": 0, "coverage": 1},
        "energy_kwh": 11.52,
        "energy": {"idle_kwh": 11.52},
    }
    whole = ask("report", "--by", "job", "--limit", 5, events=sleep)
    for figures in (whole, whole["groups"][0]):
        assert_agrees(figures, expected | {"goodput_estimated": 0.0})
    [found] = ask("job", "sleep", events=sleep)["jobs"]
    assert_agrees(found, expected | {"ledger": {"goodput_estimated": 0.0}, "unused_gpu_count": 4})


def test_a_gpu_is_its_labels_then_its_indexs_then_its_nodes_and_else_unknown():
    events = [
        *job("whole", 0, 60, gpus=4, nodes="a"),
        *samples("a", range(4), 0, 60, WORKING),
        *job("indexed", 0, 60, gpus=2, nodes="b", gpu_indices="b:1-2"),
        *job("named", 0, 60, gpus=1),
        *samples("b", [0], 0, 60, WORKING | {"job": "named"}),
        *samples("b", [1], 0, 60, WORKING),
        *samples("b", [2, 3], 0, 60, IDLE),
        *job("vague", 0, 60, gpus=2, nodes="c"),
        *samples("c", range(4), 0, 60, WORKING),
        event("pod.started", 0, job="pods", pod="p-0", node="d", gpus=1),
        event("pod.ended", 60, job="pods", pod="p-0", state="completed"),
        *samples("d", [1], 0, 60, WORKING | {"pod": "team/p-0"}),
        *samples("d", [0], 0, 60, IDLE),
    ]
    whole = ask("report", "--by", "job", events=events)
    busy = {
        key: each["activity"]["busy_gpu_hours"] for key, each in by_key(whole["groups"]).items()
    }
    assert busy == {"whole": 4, "indexed": 1, "named": 1, "vague": None, "pods": 1}
    assert_agrees(whole, {"unheld": {"gpu_hours": 2.0}, "unattributed": {"busy_gpu_hours": 4.0}})
    assert ask("report", "--by", "job", events=events[::-1] * 2) == whole

    found = ask("activity", events=events)
    assert_agrees(found["jobs"][0], {"job": "indexed", "unused_gpus": [{"node": "b", "gpu": "2"}]})


def test_a_gap_is_unknown_and_a_counter_may_reset():
    events = [*job("j", 0, 60, gpus=1, nodes="a")]
    for minute in [*range(20), *range(40, 61)]:
        joules = 30_000 * (minute if minute < 50 else minute - 49)
        events += samples("a", [0], minute, minute + 1, {"util": 0.5})
        events += samples("a", [0], minute, minute + 1, {"energy_joules": joules})
    expected = {"activity": {"coverage": 2 / 3, "mean_util": 0.5}, "energy_kwh": 39 * 0.5 / 60}
    assert_agrees(ask("report", events=events), expected)
    part = ask("report", "--from", at(10) + 30, "--to", at(45), events=events)
    assert_agrees(part, {"activity": {"busy_gpu_hours": 14.5 / 60}})


def test_energy_is_divided_among_lost_stalled_and_idle_time():
    steps = [event("job.progress", m, job="j", step=m - 10) for m in range(11, 61)]
    events = [
        *job("j", 0, gpus=1, nodes="a", user="ana"),
        event("job.resumed", 10, job="j", step=0),
        *steps,
        event("job.checkpoint", 40, job="j", step=30),
        event("job.ended", 60, job="j", state="failed"),
        event("job.started", 60, job="j"),
        event("job.resumed", 60, job="j", step=30),
        *samples("a", [0], 0, 10, IDLE),
        *samples("a", [0], 10, 60, WORKING),
    ]
    [group] = ask("report", "--by", "user", events=events)["groups"]
    parts = {"lost_kwh": 0.2, "stalled_kwh": 0, "idle_kwh": 0.01}
    assert_agrees(group, {"key": "ana", "energy_kwh": 0.51, "energy": parts})


def phases(name, *spans, odd=None):
    """A job on the four GPUs of node `name`, which does each thing for so many minutes."""
    yield from job(name, 0, gpus=4, nodes=name, hardware="h100", team=name)
    minute = 0
    for length, readings in spans:
        is_odd = odd is not None and readings is SPINNING
        yield from samples(name, [0, 1, 3], minute, minute + length, readings)
        yield from samples(name, [2], minute, minute + length, odd if is_odd else readings)
        minute += length


TROUBLED = [
    *phases("well", (5, IDLE), (235, WORKING)),
    *phases("hung", (180, WORKING), (60, SPINNING), odd=IDLE),
    *phases("saves", (100, WORKING), (12, SPINNING), (114, WORKING), (14, SPINNING), odd=IDLE),
    *phases("loads", (228, WORKING), (12, IDLE)),
    *phases("modest", (240, SPINNING)),
    *phases(
        "light", (180, WORKING | {"tensor_active": 0.5}), (10, WORKING | {"tensor_active": 0.5})
    ),
    *samples("light", range(4), 190, 240, SPINNING | {"tensor_active": 0.2}),
    *phases("idle", (60, WORKING), (180, IDLE)),
]


def test_a_hang_is_told_from_training_saving_and_loading():
    jobs = by_key(ask("jobs", events=TROUBLED)["jobs"], "job")
    assert {name: each["health"] for name, each in jobs.items()} == {
        "well": "healthy",
        "hung": "hung",
        "saves": "healthy",
        "loads": None,
        "modest": "healthy",
        "light": "slow",
        "idle": "idle",
    }
    assert jobs["hung"]["last_work"] == "2026-03-01T13:00:00Z"
    assert jobs["hung"]["suspect_gpu"] == {"node": "hung", "gpu": "2"}
    assert jobs["hung"]["activity"]["hung_gpu_hours"] == pytest.approx(3 * 59 / 60)
    assert jobs["saves"]["activity"]["hung_gpu_hours"] == 0
    assert jobs["light"]["speed_ratio"] == pytest.approx(0.4)
    squatters = ask("share", events=TROUBLED)["squatters"]
    assert [(each["job"], each["cause"]) for each in squatters] == [
        ("idle", "low_utilization"),
        ("hung", "no_progress"),
    ]
    screen = fleetpulse("job", "hung", "-", stdin=lines(*TROUBLED)).stdout
    assert "GPU 2 of hung differs from the rest" in screen


def health_of(events):
    """What each answer says of the only job: its health, hung hours, and the lists that have it."""
    [found] = ask("jobs", events=events)["jobs"]
    listed = ask("share", events=events)["squatters"] + ask("stragglers", events=events)["jobs"]
    blamed = [each for each in listed if "cause" in each or each["trouble"] == "hung"]
    return found["health"], found["activity"]["hung_gpu_hours"], len(blamed)


@pytest.mark.parametrize(
    "light", [{"util": 1, "watts": 280}, SPINNING, SPINNING | {"tensor_active": 0}]
)
@pytest.mark.parametrize("every", [1, 20])
def test_reported_steps_refute_a_hang(light, every):
    steps = [event("job.progress", m, job="j", step=m) for m in range(1, 240, every)]
    events = [*phases("j", (120, WORKING | {"tensor_active": 0.5}), (120, light)), *steps]
    assert health_of(events) == ("healthy", 0, 0)
    whole = ask("report", events=events)
    assert whole["energy"]["stalled_kwh"] == 0 and whole["goodput_estimated"] > 0.9


def test_slower_steps_refute_a_hang_and_steps_that_stop_do_not():
    events = [*phases("j", (120, WORKING), (120, SPINNING))]
    events += [event("job.progress", m, job="j", step=100 * m) for m in range(1, 121)]
    assert health_of(events) == ("hung", pytest.approx(8, abs=0.2), 2)
    events += [event("job.progress", m, job="j", step=12_000 + m) for m in range(123, 240, 3)]
    assert health_of(events)[1:] == (0, 0)


@pytest.mark.parametrize(
    "spans",
    [
        [(120, WORKING), (120, {"util": 1, "watts": 280})],
        [(120, WORKING), (120, {"util": 0.93, "watts": 150})],
        [(10, WORKING), (170, {"util": 0.9, "watts": 250}), (60, {"util": 1, "watts": 190})],
    ],
    ids=["half the power", "gaps between kernels", "a burn-in"],
)
def test_a_lighter_phase_without_steps_is_no_hang(spans):
    health, *blame = health_of(list(phases("j", *spans)))
    assert health in ("healthy", "slow") and blame == [0, 0]


COUNTERS = {
    "stuck at 0": lambda minute: 0,
    "stuck": lambda minute: 5e6,
    "one zero": lambda minute: 0 if minute == 4 else 36_000 * minute,
    "one zero, later": lambda minute: 0 if minute == 30 else 1e9 + 36_000 * minute,
    "one spike": lambda minute: 9e9 if minute == 30 else 36_000 * minute,
}


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_faulty_counter_gives_way_to_the_gauge_or_to_nothing(counter):
    def energy(readings):
        events = [*job("j", 0, 60, gpus=1, nodes="a")]
        for m in range(61):
            events += samples(
                "a", [0], m, m + 1, readings | {"energy_joules": COUNTERS[counter](m)}
            )
        return ask("report", events=events)["energy_kwh"]

    assert energy(WORKING) == pytest.approx(0.6)
    alone = {"stuck at 0": None, "stuck": None, "one spike": 0.58}.get(counter, 0.6)
    assert energy({"util": 1}) == pytest.approx(alone)


@pytest.mark.parametrize("sleepers", [2, 64])
def test_samples_of_other_jobs_do_not_bring_back_the_estimate_of_a_sleep(sleepers):
    events = [*job("sleep", 0, 60, gpus=sleepers), *phases("j", (61, WORKING))]
    text = fleetpulse("report", "-", stdin=lines(*events)).stdout
    assert "of GPU time has samples" in text and "Estimated" not in text


def test_samples_without_an_owner_are_not_said_to_be_missing():
    events = [*job("j", 0, 60, gpus=2, nodes="a"), *samples("a", range(4), 0, 60, WORKING)]
    text = fleetpulse("report", "-", stdin=lines(*events)).stdout
    assert "no sample could be tied to a job: send gpu_indices" in text
    assert "no GPU was sampled" not in text


@pytest.mark.parametrize(("gpus", "busy"), [(12, 12), (10, None), (8, None)])
def test_a_job_holds_uneven_nodes_whole_only_if_it_fills_them_all(gpus, busy):
    events = [*job("j", 0, 60, gpus=gpus, nodes="a,b"), *samples("a", range(8), 0, 60, WORKING)]
    whole = ask("report", events=[*events, *samples("b", range(4), 0, 60, WORKING)])
    assert whole["activity"]["busy_gpu_hours"] == busy
    assert_agrees(whole, {"unattributed": None if busy else {"gpu_hours": 12.0}})


@pytest.mark.parametrize(
    ("gpus", "labelled", "minutes", "busy"),
    [(0.25, 1, 60, 0.25), (0.33, 1, 60, 0.33), (0.5, 1, 30, 0.25), (1, 4, 60, 1)],
)
def test_busy_time_is_within_the_allocation(gpus, labelled, minutes, busy):
    events = [*job("j", 0, 60, gpus=gpus, nodes="a")]
    events += samples("a", range(labelled), 0, minutes, WORKING | {"job": "j"})
    activity = {"busy_gpu_hours": float(busy), "coverage": minutes / 60, "mean_util": 0.98}
    expected = {"activity": activity, "energy_kwh": labelled * minutes / 100}
    assert_agrees(ask("report", events=events), expected)


def test_samples_within_30_seconds_are_averaged():
    events = [*job("j", 0, 10, gpus=1, nodes="a")]
    for second in range(0, 600, 10):
        readings = {"util": 0, "watts": 60} if second % 30 == 20 else {"util": 0.9, "watts": 510}
        events.append(
            event("gpu.sample", 0, node="a", gpu=0, **readings) | {"time": START + second}
        )
    whole = ask("report", events=events)
    assert_agrees(whole, {"activity": {"mean_util": 0.6, "idle_gpu_hours": 0}, "energy_kwh": 0.06})
    assert ask("report", events=events[::-1] + events[::3]) == whole


def test_feeds_count_the_busy_time_that_the_report_does(run, tmp_path):
    (tmp_path / "site.toml").write_text('clock = "event"\n')
    daemon = run("--config", tmp_path / "site.toml")
    events = [*TROUBLED, *job("vague", 0, 60, gpus=2, nodes="c"), *job("part", 0, 60, gpus=0.5)]
    events += samples("c", range(4), 0, 90, WORKING)
    events += samples("d", [0], 0, 60, WORKING | {"job": "part"})
    assert daemon.json("/v1/events", lines(*events))["errors"] == []
    eventually(lambda: daemon.json("/v1/report")["unheld"])
    whole = daemon.json("/v1/report")
    busy = [whole[key]["busy_gpu_hours"] for key in ("activity", "unheld", "unattributed")]
    expected = {"busy_gpu_hours": sum(busy), "busy_gpu_hours_with_job": busy[0]}
    assert_agrees(daemon.json("/v1/feeds")["clusters"][0], expected)


def test_a_gpu_that_stops_answering_is_the_suspect():
    lost = [
        each
        for each in phases("j", (60, WORKING), (20, SPINNING))
        if each.get("gpu") != 3 or each["time"] < at(60)
    ]
    [hung] = ask("stragglers", events=lost)["jobs"]
    assert_agrees(hung, {"basis": "activity", "suspect_gpu": {"node": "j", "gpu": "3"}})


def test_samples_overrule_what_a_trainer_says_of_its_gpus():
    def trainer(name, claimed):
        return (event("job.progress", m, job=name, step=m, gpu_util=claimed) for m in range(1, 60))

    events = [*phases("a", (60, WORKING)), *trainer("a", 0.01)]
    events += [*phases("b", (60, IDLE)), *trainer("b", 0.9)]
    assert [each["health"] for each in ask("jobs", events=events)["jobs"]] == ["healthy", "idle"]


def test_a_daemon_raises_notices_and_exports_metrics(run, tmp_path):
    (tmp_path / "site.toml").write_text('clock = "event"\n')
    daemon = run("--config", tmp_path / "site.toml")
    assert daemon.json("/v1/events", lines(*TROUBLED))["errors"] == []

    def raised():
        return {(each["kind"], each["job"]): each for each in daemon.json("/v1/notices")["notices"]}

    eventually(lambda: len(raised()) >= 3)
    assert raised().keys() == {("job_hung", "hung"), ("job_idle", "idle"), ("job_slow", "light")}
    assert "GPU 2 of hung differs" in raised()["job_hung", "hung"]["summary"]
    eventually(lambda: daemon.total("idle_job_gpus") == 4)
    assert daemon.total("gpus_sampled") == 28
    assert_promtool_accepts(daemon.scrape())
    estimate = daemon.json("/v1/report")["goodput_estimated"]
    assert daemon.total("cluster_goodput_estimated_ratio") > 0 and estimate < 0.85


def test_the_statement_measures_what_was_sampled_and_rates_the_rest(tmp_path):
    site = tmp_path / "site.toml"
    site.write_text('currency = "EUR"\n[hardware.x]\ncost_per_gpu_hour = 2\ntdp_watts = 500\n')
    events = [
        *job("j", 0, 120, gpus=2, nodes="a", hardware="x"),
        *samples("a", [0, 1], 0, 60, IDLE),
    ]
    total = ask("statement", "--month", "2026-03", "--config", site, events=events)["total"]
    expected = {"energy_kwh": 1.12, "metered_gpu_hours": 2.0, "idle_cost": 4.0}
    assert_agrees(total, expected | {"unreported_cost": 4.0})


@pytest.mark.parametrize("order", [1, -1])
def test_samples_that_name_no_cluster_join_that_of_their_node(order, store):
    parts = [job("j", 0, 60, gpus=1, nodes="a", cluster="east"), samples("a.lab", [0], 0, 60, IDLE)]
    for part in parts[::order]:
        fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(*part))
    [group] = report("--data-dir", store, "--by", "cluster")["groups"]
    assert_agrees(group, {"key": "east", "activity": {"idle_gpu_hours": 1.0}})


def test_mfu_needs_parameters_tokens_and_a_peak(tmp_path):
    (tmp_path / "site.toml").write_text("[hardware.x]\ntflops = 1000\n")
    ended = {"started": at(0), "state": "completed", "gpus": 8, "hardware": "x", "params": 1e10}
    events = [
        event("job.ended", 60, job="a", throughput=50_000, unit="tokens", **ended),
        event("job.ended", 60, job="b", throughput=25, seq_len=2000, **ended),
        event("job.ended", 60, job="c", throughput=25, **ended),
    ]
    jobs = ask("jobs", "--config", tmp_path / "site.toml", events=events)["jobs"]
    assert [each["mfu"] for each in jobs] == [0.375, 0.375, None]


SMI_HEADER = "timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W]\n"
SMI_ROW = "2026/03/01 10:00:00.500, 3, 97 %, 2 MiB, 312.45 W\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (SMI_HEADER + SMI_ROW, ["--set", "node=gx1"]),
        (f"gx1: {SMI_HEADER}gx2: {SMI_HEADER}gx1: {SMI_ROW}", []),
        (f"hostname, {SMI_HEADER}gx1, 2026/03/01 10:00:00.500, 3, 97, 2, 312.45\n", []),
        (f"sep=,\nMarch,,,,\n{SMI_HEADER}{SMI_ROW}", ["--set", "node=gx1"]),
        (
            "time,node,gpu,util,memory_bytes,watts\n1772359200.5,gx1,3,0.97,2097152,312.45\n",
            [],
        ),
    ],
    ids=["setting", "pdsh", "column and nounits", "titles", "native columns"],
)
def test_nvidia_smi_is_read(text, options):
    sample = json.loads(fleetpulse("decode", *options, "-", stdin=text).stdout)
    expected = {"node": "gx1", "gpu": "3", "util": 0.97, "memory_bytes": 2 << 20, "watts": 312.45}
    assert sample == {"type": "gpu.sample", "time": START + 0.5} | expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SMI_HEADER + SMI_ROW, "names no host"),
        (f"a: {SMI_HEADER}a: {SMI_ROW.replace('97', '970')}", "utilization.gpu"),
        (f"a: {SMI_HEADER}a: 2026/03/01 10:00:00.500, 3\n", "the line has 2 values"),
        ("a: index, power.draw [W]\na: 0, 70 W\na: 0, 71 W\n", "timestamp is missing"),
    ],
)
def test_nvidia_smi_that_cannot_be_read_says_why(text, cause):
    assert cause in fleetpulse("decode", "-", stdin=text, status=3).stderr


def test_a_boards_energy_leaves_out_gaps_and_meters_above_it():
    def readings(board, watts, **fields):
        minutes = [*range(0, 91, 15), *range(200, 231, 15)]
        return (event("power.reading", m, board=board, watts=watts, **fields) for m in minutes)

    events = [*readings("main", 3000), *readings("row", 1000, parent="main")]
    [power] = ask("report", events=events)["power"]
    assert_agrees(power, {"energy_kwh": 6.0, "boards": [{"energy_kwh": 6.0}, {"energy_kwh": 2.0}]})
    hours = ask("report", "--by", "hour", events=events)["groups"]
    assert [each["power"][0]["energy_kwh"] for each in hours] == pytest.approx([3, 1.5, 1.5])


def test_three_runs_of_gpt3_drew_415_kwh_each(data):
    [power] = report(data / "power" / "mlperf-gpt3.csv")["power"]
    assert power["energy_kwh"] == pytest.approx(3 * 415, rel=0.01)
