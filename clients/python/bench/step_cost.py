#!/usr/bin/env python3
"""Measures what `Reporter.progress` adds to a step, beside an empty loop and a plain POST a step.

    step_cost.py build/fleetpulse

It starts a daemon of its own. CPU time is the whole process's, so it counts the sending thread.
"""

import contextlib
import http.client
import json
import logging
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import fleetpulse

ROUNDS = 5
# A thousand times as often as by default, so that every round holds many sends.
INTERVAL_S = 0.01


@contextlib.contextmanager
def daemon(program: str) -> Iterator[str]:
    """Yields its HOST:PORT."""
    with tempfile.TemporaryDirectory() as store:
        command = [program, "run", "--data-dir", store, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                for line in process.stderr or ():
                    if announcement := re.search(r"listening on http://(\S+) ", line):
                        yield announcement[1]
                        return
                sys.exit("the daemon did not start")
            finally:
                process.terminate()


def measure(name: str, on_step: Callable[[int], object], steps: int) -> float:
    """Prints the median round, and returns its wall time a step in microseconds."""
    wall_us, cpu_us = [], []
    for first in range(0, ROUNDS * steps, steps):
        wall, cpu = time.perf_counter(), time.process_time()
        for step in range(first, first + steps):
            on_step(step)
        wall_us.append((time.perf_counter() - wall) / steps * 1e6)
        cpu_us.append((time.process_time() - cpu) / steps * 1e6)
    print(f"{name:34}{statistics.median(wall_us):10.2f}{statistics.median(cpu_us):10.2f}")
    return statistics.median(wall_us)


def measure_reporter(name: str, address: str, rank: int = 0) -> float:
    reporter = fleetpulse.Reporter(f"http://{address}", job=name, rank=rank, interval_s=INTERVAL_S)
    reporter.resumed(0)
    cost_us = measure(name, reporter.progress, 500_000)
    reporter.close(timeout_s=0.5)
    return cost_us


def measure_plain_posts(address: str) -> float:
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:

        def post(step: int) -> None:
            event = {"type": "job.progress", "time": time.time(), "job": "plain", "step": step}
            connection.request("POST", "/v1/events", json.dumps(event).encode())
            if json.load(connection.getresponse()).get("accepted") != 1:
                sys.exit("the daemon refused an event")

        return measure("a POST on every step", post, 100)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    logging.getLogger("fleetpulse").setLevel(logging.ERROR)
    print(f"{'microseconds a step':34}{'wall':>10}{'CPU':>10}")
    with daemon(sys.argv[1]) as address, socket.create_server(("127.0.0.1", 0)) as hung:
        measure("an empty function", lambda step: None, 500_000)
        measure_reporter("reporter, on another rank", address, rank=1)
        reporter_us = measure_reporter("reporter", address)
        measure_reporter("reporter, while the daemon hangs", f"127.0.0.1:{hung.getsockname()[1]}")
        plain_us = measure_plain_posts(address)
    print(f"A POST on every step takes {plain_us / reporter_us:,.0f} times as long.")


if __name__ == "__main__":
    main()
