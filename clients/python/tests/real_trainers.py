"""Kills and resumes a tiny real model under each real trainer, on CPU.

PyTorch is too large for CI, so pytest collects this file only when it is named. docs/python.md has
the command.
"""

from pathlib import Path

import harness
import pytest
from support import job_when, seconds_between_steps

MODEL = Path(__file__).with_name("tiny_model.py")


@pytest.mark.parametrize("trainer", ["huggingface", "lightning", "pytorch_lightning"])
def test_the_steps_past_the_checkpoint_are_lost(trainer, run, python, tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "PATIENCE_S", 300)
    daemon = run()
    variables = {
        "FLEETPULSE_URL": daemon.url,
        "FLEETPULSE_JOB": "tiny",
        "CUDA_VISIBLE_DEVICES": "0",  # Counts the CPU as one GPU.
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
    }
    first = python(MODEL, trainer, tmp_path / "saved", 17, **variables)
    harness.eventually(lambda: first.poll() is not None or daemon.json("/v1/jobs")["jobs"])
    assert first.poll() is None, first.stderr.read()
    before = job_when(daemon, "default/tiny", lambda job: job["step"] == 17)
    first.kill()

    second = python(MODEL, trainer, tmp_path / "saved", **variables)
    _, err = second.communicate(timeout=300)
    assert second.returncode == 0, err
    assert "fleetpulse:" not in err
    job = job_when(daemon, "default/tiny", lambda job: job["end_state"] == "completed")
    seconds = {bucket: hours * 3600 for bucket, hours in job["ledger"]["gpu_hours"].items()}
    print(trainer, {bucket: round(s, 3) for bucket, s in seconds.items() if s}, job["descriptors"])

    spent_before = before["ledger"]["gpu_hours"]
    blocked_s = (spent_before["checkpoint"] + spent_before["paused"]) * 3600
    redone_s = seconds_between_steps(before, 10, 17) - blocked_s
    assert seconds["lost"] == pytest.approx(redone_s, abs=0.005)
    assert min(seconds[bucket] for bucket in ("lost", "productive", "checkpoint", "paused")) > 0
    assert [interruption["kind"] for interruption in job["interruptions"]] == ["restart"]
    described = {"batch_size": 8, "total_steps": 30, "params": 30_592}
    harness.assert_agrees(job, {"step": 30, "descriptors": described})
