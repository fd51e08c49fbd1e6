"""The commands and routes about reliability, as their users meet them."""

import json
import os
import subprocess

import pytest
from harness import ROOT, assert_promtool_accepts, environment, eventually, fleetpulse

QUESTIONS = ["incidents", "nodes", "mtbi", "stragglers", "spares", "maintenance"]
EXAMPLE = ["--gpus", 32768, "--domain", 72, "--slice", 64, "--spare-racks", 0.02]


def ask(*args):
    return json.loads(fleetpulse(*args, "--json").stdout)


def test_spares_are_planned_without_events():
    plan = ask("plan", "spares", *EXAMPLE)
    assert (plan["racks"], plan["provisioned_gpus"], plan["outside_gpus"]) == (523, 37656, 4888)
    overheads = [plan[key] for key in plan if "overhead" in key]
    assert overheads == pytest.approx([0.13, 0.15, 0.11], abs=0.005)
    assert plan["observed"] is None
    assert "37,656" in fleetpulse("plan", "spares", *EXAMPLE).stdout


def test_checkpoints_are_planned_without_events():
    given = ["plan", "checkpoint", "--gpus", 16384, "--mtbi-gpu-hours", 50677, "--write-s", 300]
    assert round(ask(*given)["interval_s"]) == 2389
    assert "2,389 s" in fleetpulse(*given).stdout


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ("spares --gpus 128 --domain 64 --slice 72", "does not fit in a domain of 64"),
        ("spares --gpus 128 --spare-racks nan", "spare-racks"),
        ("spares", "gpus"),
        ("checkpoint --gpus 128", "a failure rate is needed"),
        ("checkpoint --mtbi-gpu-hours 50000", "needs the size of the job"),
    ],
)
def test_an_impossible_plan_is_refused_by_name(args, complaint):
    assert complaint in fleetpulse("plan", *args.split(), status=2).stderr


def test_real_outages_need_more_spares_than_independent_ones_would(data):
    trace = data / "faults/infinitehbd.jsonl"
    seen = ask("plan", "spares", "--nodes", 400, trace)["observed"]
    assert 28 <= seen["spare_nodes"] <= 35
    assert seen["spare_nodes_if_independent"] == 17
    assert seen["mean_nodes_down"] == pytest.approx(9.3, abs=0.1)


def test_a_daemon_answers_as_the_files_do_and_exports_what_alerts_need(run, fleet):
    daemon = run("--clock", "event")
    for question in QUESTIONS:
        assert daemon.json(f"/v1/{question}")["as_of"] is None
    fleetpulse("send", "--url", daemon.url, fleet)
    expected = ask("incidents", fleet)
    assert expected["count"] > 0
    eventually(lambda: daemon.json("/v1/incidents") == expected)
    for question in [*QUESTIONS, "plan checkpoint", "nodes --node n000001"]:
        assert fleetpulse(*question.split(), "--url", daemon.url).stdout.strip()
    assert daemon.json("/v1/nodes?node=nowhere", status=404)["field"] == "node"
    assert_promtool_accepts(daemon.scrape())
    eventually(lambda: daemon.total("capacity_gpus") == 512)


@pytest.mark.parametrize(
    ("hostlist", "command"),
    [(None, ""), ("n[1-2]", "update nodename=n[1-2] state=drain reason=lemon\n")],
)
def test_the_docs_drain_only_lemons(tmp_path, hostlist, command):
    page = (ROOT / "docs" / "reliability.md").read_text()
    one_liner = page.split("## Lemon nodes\n\n")[1].split("\n\n")[0]
    answer = json.dumps({"clusters": [{"hostlist": hostlist}]})
    for name, script in {"fleetpulse": f"echo '{answer}'", "scontrol": 'echo "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    env = environment(PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert subprocess.check_output(["sh", "-c", one_liner], env=env, text=True) == command
