"""What the client's tests share."""

import json
from datetime import datetime

from harness import PATIENCE_S, eventually, finished_job, lines

PRICES = "[hardware]\na100 = { cost_per_gpu_hour = 1 }\nh100 = { cost_per_gpu_hour = 4 }\n"

# One workload, twice as fast on the hardware that costs four times as much.
HISTORY = lines(
    *(
        finished_job(
            f"run-{n}",
            started=1772359200 + 7200 * n,
            time=1772362800 + 7200 * n,
            workload="ranker",
            hardware=("a100", "h100")[n % 2],
            throughput=(100, 200)[n % 2] + n % 3,
            batch_size=64,
        )
        for n in range(20)
    )
)


def wait_for_model(daemon):
    def knows_the_history():
        options = daemon.json("/v1/predict", '{"workload": "ranker"}')["options"]
        return [option["history_runs"] for option in options] == [10, 10]

    eventually(knows_the_history)


def job_when(daemon, name, condition):
    """The job CLUSTER/ID, once the daemon knows it and it meets the condition."""

    def check():
        status, _, text = daemon.request(f"/v1/jobs/{name}")
        return status == 200 and condition(job := json.loads(text)) and job

    return eventually(check)


def seconds_between_steps(job, first, last):
    """From when the job first reported one step to when it first reported another."""
    times = {point["step"]: point["time"] for point in reversed(job["throughput_history"])}
    began, ended = (datetime.fromisoformat(times[n].replace("Z", "+00:00")) for n in (first, last))
    return (ended - began).total_seconds()


def finish(process, status=0):
    """Waits for a program, and returns what it wrote to stdout and to stderr."""
    out, err = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == status, err
    return out, err
