"""The Prometheus rules, their runbook, and the way from a kernel's log to a pager."""

import json
import queue
import re
import subprocess
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import PATIENCE_S, eventually
from monitoring import SHIPPED, alertmanager, prometheus, rules_in, shipped

ALERTS = {rule["alert"]: rule for rule in rules_in("alerts.yml")}


@pytest.mark.parametrize(
    "command",
    [("check", "config", "--lint-fatal", "prometheus.yml"), ("test", "rules", "tests.yml")],
    ids=["configuration", "rule tests"],
)
def test_promtool_passes(command):
    done = subprocess.run(["promtool", *command], cwd=SHIPPED, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_says_how_bad_it_is_what_happened_and_what_to_do():
    for name, rule in ALERTS.items():
        assert "for" in rule, name
        assert rule["labels"]["severity"] in ("critical", "warning", "info"), name
        assert rule["annotations"].keys() >= {"summary", "description", "action"}, name


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    quiet, firing = set(), set()
    for case in shipped("tests.yml")["tests"]:
        quiet |= {each["alertname"] for each in case["alert_rule_test"] if not each["exp_alerts"]}
        for each in case["promql_expr_test"]:
            if each["exp_samples"]:
                firing.update(re.findall(r'alertname="(\w+)", alertstate="firing"', each["expr"]))
    assert quiet == firing == ALERTS.keys()


@pytest.fixture
def webhook():
    """Its URL, and a queue of the notifications that it is sent."""
    received = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", received
        server.shutdown()


def test_an_xid_in_kafka_reaches_a_webhook_once_from_two_replicas(topics, run, webhook, tmp_path):
    url, notifications = webhook
    faults = topics.jobs.replace("jobs", "faults")
    topics.configure(f'[clusters.east]\n[topics.{faults}]\ncluster = "east"\n')

    def log(text):
        line = f"{datetime.now(UTC).isoformat()} gx011 kernel: {text}\n"
        command = ["kcat", "-P", "-b", topics.brokers, "-t", faults]
        subprocess.run(command, input=line, text=True, check=True, timeout=PATIENCE_S)

    log("eth0: link up")
    daemon = run("--config", topics.config)
    with (
        alertmanager(tmp_path, url) as address,
        prometheus(tmp_path, daemon, ["a", "b"], [address]) as server,
    ):
        eventually(lambda: server.get("alertmanagers")["activeAlertmanagers"])
        assert notifications.empty()
        log("NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus.")
        [alert] = notifications.get(timeout=PATIENCE_S)["alerts"]

    assert alert["status"] == "firing"
    assert alert["labels"] == {
        "alertname": "FleetpulseFatalFault",
        "severity": "warning",
        "job": "fleetpulse",
        "cluster": "east",
        "category": "pcie",
    }
    assert alert["annotations"]["description"].startswith("east had a fatal pcie fault")
