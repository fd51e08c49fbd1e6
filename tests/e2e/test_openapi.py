"""Holds the OpenAPI description and the event schema to what a running daemon does."""

import copy
import json
import os
import re
import subprocess
from urllib.parse import quote

import pytest
from harness import EXAMPLES, ROOT, Daemon, eventually, fleetpulse, lines
from jsonschema import Draft202012Validator

SAMPLES = ROOT / "tests" / "connectors" / "formats" / "samples"
HERE = ROOT / "tests" / "e2e"
START = 1767225600  # Of the simulated fleet.
END = START + 86_400

SITE = """
clock = "event"
backup_dir = "backups"
[hardware.h100]
cost_per_gpu_hour = 2.5
[clusters.lab]
racks = "racks.csv"
slice_gpus = 8
boards.b1.limit_watts = 100_000
boards.b2.limit_watts = 100_000
[[budgets]]
team = "research"
gpu_hours = 1000
period = "month"
"""
RACKS = """rack,board,kind,gpus,watts,nodes
r1,b1,compute,16,40000,lab[1-2]
r2,b2,compute,16,40000,lab[3-4]
s1,b1,service,,20000,
s2,b1,service,,20000,
"""


def lab_events():
    """What a day of the simulator lacks: a lemon, a hung job, maintenance and inference."""
    for day in range(2, 26):
        yield {"type": "gpu.fault", "time": END - 86_400 * day, "node": "lab4", "xid": 79}
        yield {"type": "gpu.repaired", "time": END - 86_400 * day + 7200, "node": "lab4"}
    yield {"type": "node.state", "time": END - 600, "node": "lab4", "state": "down"}
    work = {"type": "node.maintenance", "time": END, "kind": "firmware", "duration_s": 900}
    yield work | {"pod": "r2"}
    yield {"type": "job.started", "time": END - 3600, "job": "hung", "gpus": 8, "nodes": "lab1"}
    yield {"type": "job.submitted", "time": END - 60, "job": "next", "gpus": 8, "team": "research"}
    yield {"type": "node.state", "time": END - 60, "node": "lab1", "state": "drained"}
    short = {"time": END - 3000, "job": "hung", "duration_s": 5}
    yield {"type": "job.degraded", "gpus_down": 1} | short
    yield {"type": "job.error", "time": END - 30, "job": "hung", "error": "nccl_timeout"}
    yield {"type": "jobs.listed", "time": END, "jobs": [{"job": "hung", "state": "running"}]}
    part = {"statement_part": 0, "statement_parts": 2, "statement_text": "{"}
    yield {"type": "statement.closed", "time": END, "statement_month": "2025-12", "id": "a"} | part
    yield {"type": "feed.heard", "time": END, "feed_signs": "1-0-1-0-0"}
    for step in range(1, 20):
        now = END - 3600 + 60 * step
        yield {"type": "job.progress", "time": now, "job": "hung", "step": step}
        for board, watts in (("b1", 80_000 - step % 2 * 9000), ("b2", 40_000)):
            yield {"type": "power.reading", "time": now, "board": board, "watts": watts}
        for node in ("lab1", "lab2"):
            yield {"type": "gpu.sample", "time": now, "node": node, "gpu": "0", "util": 0}
        served = {"model": "llama2-70b", "hardware": "h100", "tp": 8, "output_tokens": 100}
        timing = {"prompt_tokens": 100 * step, "ttft_s": step / 50, "tpot_s": 0.03}
        yield {"type": "inference.sample", "time": now} | served | timing


@pytest.fixture(scope="module")
def simulated():
    return fleetpulse("simulate", "--gpus", 128, "--days", 1, "--seed", 7).stdout


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, simulated):
    folder = tmp_path_factory.mktemp("openapi")
    (folder / "racks.csv").write_text(RACKS)
    (folder / "site.toml").write_text(SITE)
    place = ["--config", folder / "site.toml", "--data-dir", folder / "store"]
    lab = lines(*(event | {"cluster": "lab"} for event in lab_events()))
    fleetpulse("ingest", *place, "-", *EXAMPLES.glob("*.jsonl"), stdin=simulated + lab)
    started = Daemon(["run", *place], folder / "daemon.log")
    try:
        started.wait_until_listening()
        started.json("/v1/events", "{broken")
        eventually(lambda: started.json("/v1/models")["throughput"]["serving"])
        yield started
    finally:
        started.kill()


def closed(schema):
    """The same, but an object that the daemon writes may have no key that is not described."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    is_record = schema.get("type") in ("object", ["object", "null"]) and "properties" in schema
    shut = {"additionalProperties": False} if is_record else {}
    return shut | {key: closed(value) for key, value in schema.items()}


@pytest.fixture(scope="module")
def api(daemon):
    return closed(daemon.json("/openapi.json"))


def operations(api):
    return {
        (method.upper(), path): operation
        for path, methods in api["paths"].items()
        for method, operation in methods.items()
    }


def test_every_route_and_parameter_is_described(daemon, api):
    listed = re.findall(r"^ *([A-Z]+) +(/[^?\s]*)(\S*)", daemon.request("/routes")[2], re.MULTILINE)
    served = {(method, path): set(re.findall(r"\w+", query)) for method, path, query in listed}
    described = {
        route: {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
        for route, operation in operations(api).items()
    }
    assert described == served | {("GET", "/routes"): set()}, "describe it in openapi/"


def test_each_list_of_choices_is_the_daemons(daemon, api):
    checked = 0
    for (method, path), operation in operations(api).items():
        for parameter in operation.get("parameters", []):
            name = parameter["schema"].get("$ref", "").rpartition("/")[2]
            choices = api["components"]["schemas"].get(name, parameter["schema"]).get("enum")
            if choices:
                target = f"{path}?cluster=lab&{parameter['name']}=%23%23%23"
                listed = ", ".join(choices)
                problem = daemon.json(target, "" if method == "POST" else None, status=400)
                assert problem["detail"].endswith((f"of {listed}", f"are {listed}")), target
                checked += 1
    assert checked


def test_each_route_needs_the_right_that_is_described(run, api):
    tokens = {"read": "r" * 16, "write": "w" * 16}
    variables = {f"FLEETPULSE_{right.upper()}_TOKEN": token for right, token in tokens.items()}
    guarded = run(env=os.environ | variables)
    refusals = {"none": [None, None, None], "read": [401, None, None], "write": [401, 403, None]}
    for (method, path), operation in operations(api).items():
        [right] = operation["security"][0]["token"] if "security" in operation else ["none"]
        target, body = re.sub(r"{\w+}", "x", path), "" if method == "POST" else None
        statuses = [
            guarded.request(target, body, headers)[0]
            for headers in [{}, *({"Authorization": f"Bearer {each}"} for each in tokens.values())]
        ]
        assert [each if each in (401, 403) else None for each in statuses] == refusals[right], path
        assert set(map(str, statuses)) <= operation["responses"].keys(), path


def check_answer(daemon, api, path, target, body=None):
    operation = api["paths"][path]["get" if body is None else "post"]
    schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
    answer = daemon.json(target, None if body is None else json.dumps(body))
    Draft202012Validator(schema | {"components": api["components"]}).validate(answer)


@pytest.mark.parametrize(
    "target",
    [
        "/v1/report?by=run",
        "/v1/report?cluster=lab&detail=power",
        "/v1/jobs?limit=1000",
        "/v1/nodes?from=2025-12-01",
        "/v1/nodes?from=2025-12-01&node=lab4",
        "/v1/nodes?node=n2",
        "/v1/plan/spares?cluster=lab&gpus=16&domain=16&slice=8",
        "/v1/plan/checkpoint?gpus=1024&interval_s=600",
        "/v1/plan/power?cluster=lab&raise_watts=1500",
        "/v1/power?cluster=lab",
        "/v1/activity",
        "/v1/share",
        "/v1/queue",
        "/v1/waste",
        "/v1/pools",
        "/v1/advice",
        "/v1/statement?by=team,job&refund_infrastructure=true",
        "/v1/statement/closing?month=2026-01",
        "/v1/availability",
        "/v1/imports",
        "/v1/erase/preview?cluster=lab&job=hung",
        "/v1/export?cluster=lab",
    ],
)
def test_answers_that_random_requests_seldom_reach(daemon, api, target):
    check_answer(daemon, api, target.partition("?")[0], target)


def test_interrupted_jobs_and_predictions_from_history(daemon, api):
    for incident in daemon.json("/v1/incidents?limit=5")["incidents"]:
        job = f"{incident['cluster']}/{quote(incident['jobs'][0]['job'], safe='')}"
        for route in ("/v1/jobs", "/v1/timelines"):
            check_answer(daemon, api, route + "/{cluster}/{job}", f"{route}/{job}")
    requests = [job["descriptors"] for job in daemon.json("/v1/jobs?state=completed")["jobs"]]
    check_answer(daemon, api, "/v1/predict", "/v1/predict", requests)
    served = {"model": "llama2-70b", "prompt_tokens": 500, "max_ttft_s": 1}
    check_answer(daemon, api, "/v1/predict/inference", "/v1/predict/inference", served)


def test_an_empty_daemon_answers_as_described(run, api):
    empty = run()
    for (method, path), operation in operations(api).items():
        if method == "GET" and "application/json" in operation["responses"]["200"]["content"]:
            status = empty.request(path)[0]
            assert str(status) in operation["responses"], path
            if status == 200:
                check_answer(empty, api, path, path)


@pytest.fixture(scope="module")
def event_schema(daemon):
    schema = daemon.json("/event.schema.json")
    Draft202012Validator.check_schema(schema)
    return schema


@pytest.fixture(scope="module")
def specimens(simulated):
    """An event of each type and set of fields that the simulator and the readers write."""
    files = ["json/events.jsonl", "kubernetes/watch.jsonl", "prometheus/xid.json"]
    written = fleetpulse("decode", "-", *(SAMPLES / each for each in files), stdin=simulated).stdout
    events = [*map(json.loads, written.splitlines()), *lab_events()]
    events.append({"type": "history.changed", "time": END, "history_action": "undo", "id": "a"})
    return list({(event["type"], *event): event for event in events}.values())


def test_the_event_schema_and_the_daemon_agree_on_what_is_required(run, event_schema, specimens):
    by_type = {
        each["properties"]["type"]["const"]: each
        for name, each in event_schema["$defs"].items()
        if name.endswith("Event")
    }
    assert by_type.keys() == {event["type"] for event in specimens}
    cases = list(specimens)
    for event in {event["type"]: event for event in sorted(specimens, key=len)}.values():
        cases += [{key: event[key] for key in event if key != left_out} for left_out in event]
        cases += [event | {spoiled: [{}]} for spoiled in event]

    errors = run().json("/v1/events?format=json", lines(*cases))["errors"]
    rejected = {error["line"] for error in errors}
    assert min(rejected) > len(specimens)
    validator = Draft202012Validator(event_schema)
    for line, event in enumerate(cases, start=1):
        assert validator.is_valid(event) == (line not in rejected), event


def assert_schemathesis_passes(api, daemon, folder, *options):
    (folder / "openapi.json").write_text(json.dumps(api))
    command = [ROOT / "scripts" / "schemathesis", "--config-file", HERE / "schemathesis.toml"]
    done = subprocess.run(
        [*command, "run", "openapi.json", "--url", daemon.url, *options],
        cwd=folder,
        env=os.environ | {"NO_PROXY": "*"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert daemon.is_ready()


def test_schemathesis_finds_nothing_in_the_answers(api, daemon, tmp_path):
    assert_schemathesis_passes(api, daemon, tmp_path, "--exclude-path", "/v1/events")


def test_schemathesis_finds_nothing_in_taking_events(api, run, tmp_path):
    """On a daemon of its own, so that no answer above depends on when a training ends."""
    assert_schemathesis_passes(api, run(), tmp_path, "--include-path", "/v1/events")


def only_likely_events(api):
    """Narrows the route to what it should accept: sound events, dated in the past."""
    narrowed = copy.deepcopy(api)
    schemas = narrowed["components"]["schemas"]
    schemas["EventTime"] = {"type": "integer", "minimum": START, "maximum": END}
    operation = narrowed["paths"]["/v1/events"]["post"]
    del operation["parameters"]
    operation["requestBody"]["content"] = {"application/json": {"schema": schemas["Event"]}}
    return narrowed | {"paths": {"/v1/events": {"post": operation}}}


def test_events_that_fit_the_schema_are_accepted(api, run, tmp_path):
    daemon = run()
    options = ["--mode", "positive", "--max-examples", "200"]
    assert_schemathesis_passes(only_likely_events(api), daemon, tmp_path, *options)
    # JSON Schema cannot compare two fields, or check a hostlist.
    compared = ["started", "submitted", "watts", "parent", "nodes", "full_node_names"]
    compared += ["id", "cluster", "erase_to", "erase_user_digest"]  # With `history_action`.
    for rejection in daemon.json("/v1/rejected?limit=1000")["rejected"]:
        assert rejection["field"] in compared, rejection
    assert daemon.total("events_total") > 100
