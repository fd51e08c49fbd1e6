"""Three sharded members beside a single instance: processor time an event, and takeover time.

python3 bench/sharding.py BUILD_FOLDER
"""

import sys
import time
from pathlib import Path

from rig import COMMIT_INTERVAL_S, Daemon, new_rig, seconds_until

JOBS = 10_000
MINUTES = 400
CLUSTERS = 24


def is_settled(members: list[Daemon]) -> bool:
    if not all(member.is_ready() for member in members):
        return False
    shards = members[0].json("/v1/shards")["shards"]
    owners = {each["owner"] for each in shards if each["is_served"]}
    return all(each["is_served"] for each in shards) and owners == {each.url for each in members}


def wait_until_read(daemons: list[Daemon], events: int) -> None:
    seconds_until(lambda: sum(each.events_read() for each in daemons) >= events, pause_s=3)


def report_s(daemon: Daemon) -> float:
    return seconds_until(lambda: daemon.json("/v1/report?by=team"))


def main() -> None:
    with new_rig(Path(sys.argv[1])) as rig:
        members = [rig.start(name, "--sharded") for name in "abc"]
        seconds_until(lambda: is_settled(members))
        # Both sides read the stream as it comes, since a backlog costs less for each event.
        single = rig.start("single")
        events = rig.produce(JOBS, MINUTES, CLUSTERS)
        wait_until_read(members, events)
        wait_until_read([single], events)
        time.sleep(COMMIT_INTERVAL_S + 1)
        sharded_s, single_s = sum(each.cpu_s() for each in members), single.cpu_s()
        expected = single.json("/v1/report?by=team")
        seconds_until(lambda: members[0].json("/v1/report?by=team") == expected)

        print(f"{events:,} events of {JOBS:,} jobs in {CLUSTERS} clusters; the reports agree")
        print(f"single:  {single_s / events * 1e6:5.1f} CPU-µs an event")
        print(f"sharded: {sharded_s / events * 1e6:5.1f}, {sharded_s / single_s:.1f} times as much")
        print(f"a report by team: {report_s(single):.2f} s single, {report_s(members[0]):.2f} s")
        single.kill()

        members.pop().kill()
        print(f"takeover after kill -9: {seconds_until(lambda: is_settled(members)):.1f} s")
        members.pop().process.terminate()
        print(f"takeover after SIGTERM: {seconds_until(lambda: is_settled(members)):.1f} s")
        seconds_until(lambda: members[0].json("/v1/report?by=team") == expected)


if __name__ == "__main__":
    main()
