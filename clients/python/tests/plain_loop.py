"""A training loop that saves every 10 steps. With a second argument it hangs after that step."""

import sys
import time
from pathlib import Path

import fleetpulse

checkpoint = Path(sys.argv[1])
done = int(checkpoint.read_text()) if checkpoint.exists() else 0

reporter = fleetpulse.Reporter(interval_s=0.01, total_steps=30, batch_size=32)
reporter.resumed(done)
for step in range(done + 1, 31):
    time.sleep(0.01)
    reporter.progress(step)
    if step % 10 == 0:
        with reporter.checkpointing(step):
            time.sleep(0.01)
            checkpoint.write_text(str(step))
    if sys.argv[2:] == [str(step)]:
        sys.stdin.read()
reporter.close(timeout_s=90)
