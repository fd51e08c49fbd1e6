"""The worked cases and the real traces give their known figures."""

import json

import pytest
from harness import EXAMPLES, assert_agrees, assert_promtool_accepts, lines, report

WORKED = sorted(path.stem for path in EXAMPLES.glob("*.jsonl"))
UNTIDY = json.loads((EXAMPLES / "untidy.json").read_text())

# To the digits with which they are published.
TRACE_TOLERANCE = 5e-4
TRACES = {
    "steps/bert-restart.jsonl": {
        "gpu_hours": {"allocated": 731.90, "lost": 5.337, "checkpoint": 2.002, "paused": 1.168},
        "goodput": pytest.approx(0.98794, abs=5e-6),
        "interruptions": {"all": 1},
    },
    "jobs/thetagpu.csv": {
        "attempts": 22_606,
        "gpu_hours": {"allocated": pytest.approx(60_851.43, abs=0.005)},
        "goodput": None,
        "interruptions": {"all": 7003, "infrastructure": 0},
    },
    "faults/infinitehbd.jsonl": {
        "faults": {"count": 584, "mttr_hours": pytest.approx(132.84, abs=0.005)},
    },
    "power/google-pdu.csv": {
        "power": [
            {
                "load_watts": 7_702_000,
                "stranded_watts": pytest.approx(262_958, abs=0.5),
                "tightest_board": "pdu10",
            }
        ],
    },
}


@pytest.mark.parametrize("name", WORKED)
def test_worked_case(name):
    expected = json.loads((EXAMPLES / f"{name}.expected.json").read_text())
    assert_agrees(report(EXAMPLES / f"{name}.jsonl"), expected)


@pytest.mark.parametrize("case", UNTIDY, ids=lambda case: case["name"])
def test_untidy_case(case):
    assert_agrees(report("-", stdin=lines(*case["events"])), case["expected"])


@pytest.mark.parametrize("trace", TRACES)
def test_real_trace_from_its_file(trace, data):
    assert_agrees(report(data / trace), TRACES[trace], TRACE_TOLERANCE)


@pytest.mark.parametrize("trace", TRACES)
def test_real_trace_through_kafka(trace, data, topics, run):
    sent = topics.send(data / trace)
    daemon = run("--config", topics.config)
    daemon.wait_for_events(sent)
    assert_agrees(report("--url", daemon.url), TRACES[trace], TRACE_TOLERANCE)
    assert_promtool_accepts(daemon.scrape())
