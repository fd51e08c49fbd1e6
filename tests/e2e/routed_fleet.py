"""An invented fleet on which one workload is cheapest on H100s and another on A100s."""

import time

from harness import eventually, finished_job, lines

PRICES = """
currency = "EUR"
[hardware.a100]
cost_per_gpu_hour = 2
aliases = ["NVIDIA-A100-SXM4-80GB"]
[hardware.h100]
cost_per_gpu_hour = 3
aliases = ["NVIDIA-H100-80GB-HBM3"]
"""
RATES = {"lm": {"a100": 100, "h100": 300}, "vision": {"a100": 100, "h100": 110}}


def node_states(cluster, hardware_by_node, gpus=4):
    state = {"type": "node.state", "time": time.time() - 9000, "cluster": cluster, "state": "up"}
    return [
        state | {"node": node, "hardware": hardware, "gpus": gpus}
        for node, hardware in hardware_by_node.items()
    ]


def past_runs(cluster, prefix=""):
    now = int(time.time())
    ran = {"cluster": cluster, "gpus": 1, "started": now - 8000, "time": now - 4400}
    return [
        finished_job(f"{name}-{hardware}-{number}", workload=prefix + name, **ran)
        | {"hardware": hardware, "throughput": rate}
        for name, rates in RATES.items()
        for hardware, rate in rates.items()
        for number in range(3)
    ]


def send(daemon, *events):
    assert daemon.json("/v1/events", lines(*events))["errors"] == []


def wait_until_it_chooses(daemon, cluster, workload, hardware):
    request = {"cluster": cluster, "workload": workload, "gpus": 1, "dry_run": True}
    body = lines(request | {"candidates": ["a100", "h100"]})
    eventually(lambda: f'"hardware":["{hardware}"]' in daemon.request("/v1/route", body)[2])


def uptake(daemon, mode="apply"):
    groups = daemon.json("/v1/advice")["groups"]
    return next((group for group in groups if group["mode"] == mode), {})
