"""How often running jobs finish between the `p10` and `p90` that their `progress` gave.

    fleetpulse simulate --gpus 1024 --days 3 | python3 bench/score_finishes.py build/fleetpulse

It asks every six hours, from the events until then. A job that is queued again is left out, since
the finish does not count waits.
"""

import json
import subprocess
import sys
from collections import Counter
from datetime import datetime
from typing import Any

ASKING_INTERVAL_S = 6 * 3600


def running_jobs(program: str, lines: list[str]) -> Any:
    command = [program, "jobs", "--json", "--state", "running", "--limit", "1000", "-"]
    return json.loads(subprocess.check_output(command, input="".join(lines), text=True))["jobs"]


def main() -> None:
    lines = list(sys.stdin)
    events = [json.loads(line) for line in lines]
    last_starts, last_steps, finishes = {}, {}, {}
    for event in events:
        if event["type"] == "job.started":
            last_starts[event["job"]] = event["time"]
        elif event["type"] == "job.progress":
            last_steps[event["job"]] = event["time"]
        elif event["type"] == "job.ended" and event["state"] == "completed":
            finishes[event["job"]] = last_steps.get(event["job"])

    outcomes: Counter[str] = Counter()
    asked_at = events[0]["time"]
    for count, event in enumerate(events):
        if event["time"] < asked_at + ASKING_INTERVAL_S:
            continue
        asked_at = event["time"]
        for job in running_jobs(sys.argv[1], lines[:count]):
            finish, actual = job["finish"], finishes.get(job["job"])
            is_last_attempt = last_starts[job["job"]] <= asked_at
            if actual and actual > asked_at and is_last_attempt and finish["basis"] == "progress":
                early, late = (
                    datetime.fromisoformat(finish[p]).timestamp() for p in ("p10", "p90")
                )
                outcomes[
                    "before" if actual < early else "after" if actual > late else "within"
                ] += 1
    for outcome, count in outcomes.most_common():
        print(f"{outcome} the interval: {count}, {count / outcomes.total():.1%}")


if __name__ == "__main__":
    main()
