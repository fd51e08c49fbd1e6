"""The Grafana dashboards: their JSON, and their queries in a real Prometheus."""

import json
import math
import re
import subprocess
import time
from string import Template

import pytest
from harness import ROOT, Daemon, eventually, finished_job, lines
from monitoring import inference_samples, prometheus, rules_in

FOLDER = ROOT / "dashboards" / "grafana" / "json"
BOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}

each_board = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)


def panels(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def variables(board):
    return {variable["name"]: variable for variable in board["templating"]["list"]}


def expand(expr, board, **chosen):
    """`expr` as Grafana sends it, with each variable at its default unless it is chosen."""
    defaults = {
        name: variable.get("allValue") or variable["current"]["value"]
        for name, variable in variables(board).items()
        if name != "datasource"
    }
    return Template(expr).substitute(defaults | {"__rate_interval": "1m"} | chosen)


def test_the_json_is_what_the_generator_writes(tmp_path):
    subprocess.run([ROOT / "dashboards" / "generate", tmp_path], check=True)
    written = {path.stem: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    assert written == BOARDS, "run dashboards/generate"


@each_board
def test_a_board_is_read_only_and_lets_the_viewer_pick_its_source(board):
    assert board["editable"] is False
    by_name = variables(board)
    assert [name for name in by_name if by_name[name]["type"] == "datasource"] == ["datasource"]
    for variable in (by_name["job"], by_name["instance"]):
        assert (variable["multi"], variable["allValue"], variable["refresh"]) == (True, ".+", 2)
        assert variable["datasource"] == DATASOURCE


@each_board
def test_every_panel_explains_itself_and_is_not_green_without_data(board):
    for panel in panels(board):
        defaults = panel["fieldConfig"]["defaults"]
        assert all([panel["title"], panel["description"], defaults["unit"], panel["targets"]])
        assert panel["datasource"] == DATASOURCE
        assert defaults["thresholds"]["steps"][0]["color"] != "green"


@each_board
def test_every_query_is_scoped_and_takes_the_rate_of_counters(board):
    for expr in (target["expr"] for panel in panels(board) for target in panel["targets"]):
        selectors = re.findall(r"(rate\()?(\w+)\{(.*?)\}(\[\$__rate_interval\])?", expr)
        assert selectors, expr
        for rate, metric, matchers, interval in selectors:
            assert matchers.startswith('job=~"$job", instance=~"$instance"'), expr
            assert bool(rate) == bool(interval) == metric.endswith("_total"), expr


def trouble(now):
    """What a small fleet may not meet in a day: a lemon, a hung job and maintenance."""
    faults = [
        {"type": "gpu.fault", "time": now - 3600 * hour, "node": "n000000", "xid": 79}
        for hour in range(2, 22)
    ]
    repairs = [
        {"type": "gpu.repaired", "time": fault["time"] + 60, "node": "n000000"} for fault in faults
    ]
    start = {"type": "job.started", "time": now - 3600, "job": "hung", "gpus": 1, "nodes": "lab1"}
    steps = [
        {"type": "job.progress", "time": now - 3600 + 60 * step, "job": "hung", "step": step}
        for step in range(1, 20)
    ]
    work = {"type": "node.maintenance", "time": now, "node": "lab1", "kind": "firmware"}
    east = [*faults, *repairs, work | {"duration_s": 900}]
    return [each | {"cluster": "east"} for each in east] + [
        each | {"cluster": "lab"} for each in (start, *steps)
    ]


def score_a_prediction(demo):
    """Finishes a job, since the demo's own end only minutes apart. Says if any has been scored."""
    now = time.time()
    model = demo.json("/v1/jobs?cluster=east&limit=1")["jobs"][0]["descriptors"]
    job = finished_job(
        f"scored-{now}", started=now - 3600, time=now, cluster="east", throughput=1e4
    )
    stated = {key: model[key] for key in ("model", "hardware", "unit")}
    assert demo.json("/v1/events", lines(job | stated))["errors"] == []
    time.sleep(0.5)
    return demo.total("prediction_scored_attempts")


def score_a_latency(demo):
    """Sends samples that no model has seen. Says if any has been scored."""
    now = time.time()
    assert demo.json("/v1/events", lines(*inference_samples(now)))["errors"] == []
    time.sleep(3)  # A model is retrained once its samples have stopped for 2 s.
    return demo.total("inference_scored_samples")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Prometheus, scraping the demo as the replicas `a` and `b`."""
    folder = tmp_path_factory.mktemp("monitoring")
    (folder / "racks.csv").write_text("rack,board,kind,gpus,nodes\nr1,b1,compute,16,lab[1-2]\n")
    (folder / "site.toml").write_text(
        "[classes.pretraining]\ngoodput_target = 0.9\n"
        '[clusters.lab]\nracks = "racks.csv"\nslice_gpus = 8\nboards.b1.limit_watts = 100_000\n'
        '[[budgets]]\nteam = "research"\nweight = 2\n'
        '[[budgets]]\nteam = "product"\ngpu_hours = 10\nperiod = "year"\n'
    )
    command = ["demo", "--gpus", 1024, "--days", 1, "--config", folder / "site.toml"]
    demo = Daemon(command, folder / "demo.log")
    try:
        demo.wait_until_listening()
        assert demo.json("/v1/events", lines(*trouble(time.time())))["errors"] == []
        # Before any scrape, since a scrape may keep slow figures for a minute.
        eventually(
            lambda: "lab" in {each["cluster"] for each in demo.json("/v1/clusters")["clusters"]}
        )
        eventually(lambda: demo.json("/v1/maintenance")["by_kind"])
        eventually(lambda: demo.json("/v1/stragglers?cluster=lab")["jobs"])
        eventually(lambda: score_a_prediction(demo))
        # Training has the lowest priority, so on a busy machine it takes minutes.
        eventually(lambda: score_a_latency(demo), patience_s=400)
        with prometheus(folder, demo, ["a", "b"]) as scraping:
            eventually(
                lambda: scraping.query("count(fleetpulse_last_commit_timestamp_seconds) == 2")
            )
            yield scraping
    finally:
        demo.stop()


@each_board
def test_every_query_returns_data(server, board):
    empty = []
    for panel in panels(board):
        for target in panel["targets"]:
            values = server.query(expand(target["expr"], board)).values()
            if not values or not all(map(math.isfinite, values)):
                empty.append((panel["title"], target["legendFormat"]))
    assert empty == []


@each_board
def test_every_variable_has_choices(server, board):
    for variable in variables(board).values():
        if variable["type"] == "query":
            selector, label = re.fullmatch(
                r"label_values\((.*), (\w+)\)", variable["query"]
            ).groups()
            assert server.get(f"label/{label}/values", **{"match[]": expand(selector, board)})


@pytest.mark.parametrize("name", ["goodput", "reliability", "power", "budgets"])
def test_two_replicas_show_what_one_does(server, name):
    board, at = BOARDS[name], time.time() - 1  # The newest scrape may still be under way.
    for target in (target for panel in panels(board) for target in panel["targets"]):
        both, *alone = (
            server.query(expand(target["expr"], board, instance=instance), time=at)
            for instance in (".+", "a", "b")
        )
        assert any(both == pytest.approx(one, rel=1e-3) for one in alone), target["expr"]


def test_the_rules_read_metrics_that_exist_and_count_replicas_once(server):
    rules = rules_in("recording.yml") + rules_in("alerts.yml")
    read = {name for rule in rules for name in re.findall(r"(?<!:)\bfleetpulse_\w+", rule["expr"])}
    only_with_tls = {"fleetpulse_tls_certificate_expiry_timestamp_seconds"}
    only_with_collectors = {"fleetpulse_collector_up"}  # test_real_stack.py reads it.
    assert read - set(server.get("label/__name__/values")) == only_with_tls | only_with_collectors

    recorded = "sum(cluster_class_bucket:fleetpulse_gpu_seconds:sum24h)"
    scraped = 'sum(fleetpulse_gpu_seconds{window="24h", instance="a"})'
    assert eventually(lambda: server.query(recorded)) == pytest.approx(server.query(scraped), 0.01)
    groups = server.get("rules")["groups"]
    assert [rule for group in groups for rule in group["rules"] if rule["health"] == "err"] == []
