"""A PyTorch training of 40 steps that saves every 10, and resumes from its last checkpoint.

usage: train.py FOLDER. A fresh start goes no further than step 25, and waits to be preempted.
FOLDER/record.jsonl gets its own account of what it did.
"""

import json
import sys
import time
from pathlib import Path

import fleetpulse
import torch

TOTAL_STEPS, SAVE_EVERY, FRESH_START_ENDS_AT = 40, 10, 25

folder = Path(sys.argv[1])
checkpoint = folder / "checkpoint.pt"


def note(what, step, **more):
    with (folder / "record.jsonl").open("a") as record:
        print(json.dumps({"what": what, "step": step, "time": time.time()} | more), file=record)


torch.set_num_threads(1)
torch.manual_seed(0)
inputs = torch.randn(64, 8)
targets = inputs @ torch.randn(8, 1)
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.5)
done = 0
if checkpoint.exists():
    saved = torch.load(checkpoint)
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    done = saved["step"]

reporter = fleetpulse.Reporter(interval_s=0.01, total_steps=TOTAL_STEPS, batch_size=len(inputs))
reporter.resumed(done)
note("resumed", done)
for step in range(done + 1, TOTAL_STEPS + 1):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    loss.backward()
    optimizer.step()
    time.sleep(0.15)  # Slurm's clock has whole seconds.
    reporter.progress(step)
    note("stepped", step, loss=loss.item())
    if step % SAVE_EVERY == 0:
        with reporter.checkpointing(step):
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save(state | {"step": step}, checkpoint)
        note("saved", step)
    if done == 0 and step == FRESH_START_ENDS_AT:
        reporter.close(timeout_s=90)
        note("waiting", step)
        time.sleep(600)
reporter.close(timeout_s=90)
time.sleep(1)  # Or Slurm could date the job's end before its last step.
