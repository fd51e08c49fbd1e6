"""Runs the real program, and talks to it as its users do."""

import json
import os
import re
import signal
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "tests" / "examples"
PROGRAM = os.environ.get("FLEETPULSE_BIN", str(ROOT / "build" / "fleetpulse"))
PATIENCE_S = 90

# Loopback is never reached through a proxy.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def environment(**variables):
    """This process's, with more."""
    return os.environ | {name: str(value) for name, value in variables.items()}


def fleetpulse(*args, stdin="", status=0, env=None):
    """Runs a command to its end, and checks its exit status."""
    command = [PROGRAM, *map(str, args)]
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=PATIENCE_S, env=env
    )
    assert done.returncode == status, done.stderr
    return done


def report(*args, stdin=""):
    return json.loads(fleetpulse("report", "--json", *args, stdin=stdin).stdout)


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def finished_job(job, **fields):
    """One event for a whole attempt: an hour on 8 GPUs."""
    attempt = {"started": 1772359200, "time": 1772362800, "state": "completed", "gpus": 8}
    return {"type": "job.ended", "job": job} | attempt | fields


def eventually(check, patience_s=PATIENCE_S):
    """Calls `check` until it returns something true, and returns that."""
    deadline = time.monotonic() + patience_s
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def assert_agrees(actual, expected, tolerance=1e-5, path=""):
    """`actual` has all that `expected` has. Counts by cause or category must have no more."""
    if isinstance(expected, dict) and not path.endswith(("by_cause", "by_category")):
        for key, value in expected.items():
            assert_agrees(actual[key], value, tolerance, f"{path}/{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_agrees(*pair, tolerance, f"{path}/{index}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=tolerance, abs=1e-6), path
    else:
        assert actual == expected, path


def assert_promtool_accepts(scrape):
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=scrape, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


class Daemon:
    """A command that serves, on a free loopback port. Its stdout and stderr go to `log_file`."""

    def __init__(self, args, log_file, listen="127.0.0.1:0", **popen_options):
        self._log_file = log_file
        with log_file.open("w") as log:
            self.process = subprocess.Popen(
                [PROGRAM, *map(str, args), "--listen", listen],
                stdout=log,
                stderr=log,
                **popen_options,
            )
        self.url = None
        self.opener = OPENER
        self.headers = {}  # Sent with every request.

    def wait_until_listening(self):
        def announcement():
            assert self.process.poll() is None, self.log()
            return re.search(r"listening on (https?://\S+) ", self.log())

        self.url = eventually(announcement)[1]

    def log(self):
        return self._log_file.read_text()

    def trust(self, ca_file):
        context = ssl.create_default_context(cafile=ca_file)
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )

    def reload(self):
        """Sends SIGHUP, and returns what is logged until the reload has ended."""
        before = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: re.search("reloaded the|reload failed", self.log()[before:]))
        return self.log()[before:]

    def request(self, target, body=None, headers=None):
        """The status, headers and text of the response. With a body, it is a POST."""
        data = body.encode() if isinstance(body, str) else body
        request = urllib.request.Request(self.url + target, data, self.headers | (headers or {}))
        try:
            response = self.opener.open(request, timeout=PATIENCE_S)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.headers, response.read().decode()

    def json(self, target, body=None, headers=None, status=200):
        actual, response_headers, text = self.request(target, body, headers)
        assert actual == status, text
        kind = "application/json" if status == 200 else "application/problem+json"
        assert response_headers["Content-Type"] == kind
        return json.loads(text)

    def scrape(self):
        return self.request("/metrics")[2]

    def total(self, metric):
        """The sum of a metric's series."""
        values = re.findall(rf"^fleetpulse_{metric}(?:{{.*}})? (\S+)$", self.scrape(), re.MULTILINE)
        return sum(map(float, values))

    def is_ready(self):
        return self.request("/readyz")[0] == 200

    def wait_for_events(self, count):
        eventually(lambda: self.total("events_total") >= count)

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)

    def kill(self):
        self.stop(signal.SIGKILL)


class Topics:
    """A configuration whose three topics no other test uses."""

    def __init__(self, brokers, prefix, config):
        self.brokers, self.config = brokers, config
        self.jobs = f"{prefix}-jobs"
        config.write_text(
            f'clock = "event"\ncommit_interval_s = 0.05\n[kafka]\nbrokers = "{brokers}"\n'
            + "".join(f'{feed}_topic = "{prefix}-{feed}"\n' for feed in ("jobs", "faults", "power"))
        )

    def configure(self, tables):
        self.config.write_text(self.config.read_text() + tables)

    def send(self, *files, stdin=""):
        """Returns how many events were sent."""
        done = fleetpulse("send", "--config", self.config, "--json", *files, stdin=stdin)
        return json.loads(done.stdout)["accepted"]
