"""What Slurm and Kubernetes emit, all the way to a report."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE_S, PROGRAM, ROOT, assert_agrees, fleetpulse, lines, report

# What sinfo, squeue and sacct printed on a one-node Slurm 22.05, with its times moved.
POLL = ROOT / "tests/connectors/formats/samples/sacct/poll.txt"
HEADER = "JobIDRaw|Cluster|State|Eligible|Start|End|NodeList|AllocTRES\n"


def hour(number):
    return f"2026-03-02T{number:02}:00:00"


def row(state, start, end, gpus=8):
    times = f"{hour(start)}|{hour(start)}|{hour(end) if end else 'Unknown'}"
    return f"7|aster|{state}|{times}|gx1|gres/gpu={gpus}\n"


def record(state, start, end, gpus=8):
    job = {"jobid": 7, "cluster": "aster", "nodes": "gx1", "tres_alloc": f"gres/gpu={gpus}"}
    times = {"@eligible": hour(1), "@start": hour(start)} | ({"@end": hour(end)} if end else {})
    return job | times | {"state": state}


def figures(attempts, allocated, interruptions, infrastructure):
    return {
        "attempts": attempts,
        "gpu_hours": {"allocated": float(allocated)},
        "interruptions": {"all": interruptions, "infrastructure": infrastructure},
    }


def test_sacct_over_the_live_feed_counts_nothing_twice(tmp_path):
    attempts = [("NODE_FAIL", 1, 3), ("REQUEUED", 4, 5), ("RESIZING", 6, 8), ("COMPLETED", 8, 9, 4)]
    live, polls = tmp_path / "jobcomp", tmp_path / "sacct"
    starts = [record(None, start, None) for start in (1, 4, 6)]
    live.write_text(
        lines(*starts, *(record(*each) for each in attempts)).replace("REQUEUED", "PENDING")
    )
    polls.write_text(
        HEADER + row("RUNNING", 4, None) + 2 * (HEADER + "".join(row(*each) for each in attempts))
    )

    for files in ([live], [polls], [live, polls], [polls, live]):
        assert_agrees(report(*files), figures(4, 44, 1, 1))


def test_a_real_poll_is_read_whole_and_twice_is_once():
    once = report("--cluster", "aster", "-", stdin=POLL.read_text())
    assert_agrees(once, {"attempts": 6, "interruptions": {"all": 2, "infrastructure": 1}})
    assert report("--cluster", "aster", "-", stdin=2 * POLL.read_text()) == once


def test_fixed_width_sacct_is_refused_with_the_command_to_run():
    table = "JobID    JobName  Partition      State\n1    a    train CANCELLED+\n"
    assert "sacct --allusers" in fleetpulse("decode", "-", stdin=table, status=3).stderr


def pod(name, restart, start, end=None, code=0):
    state = {"running": {"startedAt": hour(start) + "Z"}}
    if end:
        state = {"terminated": {"exitCode": code, "finishedAt": end + "Z"}}
    labels = {"jobset-name": "lm", "restart-attempt": str(restart)}
    return {
        "kind": "Pod",
        "metadata": {
            "name": f"{name}-{restart}",
            "labels": {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()},
        },
        "spec": {
            "nodeName": name,
            "containers": [{"name": "train", "resources": {"limits": {"nvidia.com/gpu": "8"}}}],
        },
        "status": {
            "startTime": hour(start) + "Z",
            "containerStatuses": [{"name": "train", "state": state}],
        },
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_restarted_jobset_is_two_attempts_and_one_interruption_in_any_order(seed):
    snapshots = [pod("a", 0, 1, hour(3), 1), pod("b", 0, 1, "2026-03-02T03:00:36", 143)]
    for name in "ab":
        snapshots += [pod(name, 0, 1), pod(name, 1, 4), pod(name, 1, 4, hour(5))]
    snapshots *= 2
    random.Random(seed).shuffle(snapshots)
    assert_agrees(report("-", stdin=lines(*snapshots)), figures(2, 48.08, 1, 0))
