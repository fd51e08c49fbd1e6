"""Seeded faults, against the real daemon and a real broker, must change no answer.

FLEETPULSE_KILLS=200 makes it the long run; FLEETPULSE_SEED picks another. `-s` prints the tally.
"""

import collections
import contextlib
import json
import os
import random
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import Daemon, Topics, eventually, finished_job, fleetpulse, lines

pytest.importorskip("confluent_kafka", reason="install python3-confluent-kafka")

from broker import Broker

KILLS = int(os.environ.get("FLEETPULSE_KILLS", "10"))
SEED = int(os.environ.get("FLEETPULSE_SEED", "1"))
QUESTIONS = [f"/v1/report?by={key}" for key in ("job", "hour", "team")] + [
    "/v1/incidents",
    "/v1/nodes",
    "/v1/power",
]


def cpu_s_of_thread(pid, name):
    """The CPU time of the threads so named, and whether one is at work now."""
    seconds, is_busy = 0, False
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):  # Threads come and go.
            head, _, tail = (task / "stat").read_text().rpartition(") ")
            if head.endswith(f"({name}"):
                fields = tail.split()
                seconds += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
                is_busy |= fields[0] in "RD"
    return seconds, is_busy


def files_being_written(pid):
    paths = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            if link.lstat().st_mode & stat.S_IWUSR:
                paths.append(link.readlink())
    return paths


def happens_within(seconds, check):
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


class Chaos:
    """Feeds a daemon while faults befall it.

    Reading an event twice changes no figure, so junk goes with every batch: each piece is listed
    once for each time that its reading was committed.
    """

    def __init__(self, folder, broker):
        self.folder, self.broker = folder, broker
        self.random = random.Random(SEED)
        self.topics = Topics(broker.address, "chaos", folder / "chaos.toml")
        self.topic, self.partitions = self.topics.jobs, 2
        self.store, self.backups = folder / "store", folder / "backups"
        config = self.topics.config
        config.write_text(f'backup_dir = "{self.backups}"\n' + config.read_text())
        broker.create(self.topic, self.partitions)
        self.tally = collections.Counter()
        self.daemon = None
        self.junk_sent = 0
        self.expiries = 0  # Each is one entry among the rejections.
        self.start_up_s = 0.2

    def spawn(self, store=None):
        args = ["run", "--config", self.topics.config, "--data-dir", store or self.store]
        self.daemon = Daemon(args, self.folder / "daemon.log")

    def start(self, store=None):
        began = time.monotonic()
        self.spawn(store)
        self.daemon.wait_until_listening()
        self.start_up_s = time.monotonic() - began

    def kill(self, during):
        assert self.daemon.process.poll() is None, self.daemon.log()
        self.daemon.kill()
        self.tally[f"kill -9 {during}"] += 1

    def send(self, events):
        """Scatters them over the partitions, so that they are read out of order."""
        messages = [(self.random.randrange(self.partitions), event) for event in events]
        messages += [(partition, "junk") for partition in range(self.partitions)]
        self.broker.publish(self.topic, messages)
        self.junk_sent += self.partitions

    def settle(self):
        """Waits until all that was sent is committed."""
        self.send([])
        listed = self.junk_sent + self.expiries
        eventually(lambda: self.daemon.json("/v1/rejected")["total"] >= listed)
        read_by = time.time()
        eventually(lambda: self.daemon.total("last_commit_timestamp_seconds") > read_by)
        assert self.daemon.json("/v1/rejected")["total"] == listed

    def events_that_must_not_count(self):
        count = self.random.randrange(1, 50)
        return [(0, lines(finished_job(f"ghost-{n}"))) for n in range(count)]

    # Each of these starts the daemon and kills it. The tally says what it was seen to be doing.

    def kill_while_starting(self):
        self.spawn()
        time.sleep(self.random.uniform(0, self.start_up_s))
        self.kill("at random" if "listening on" in self.daemon.log() else "during start-up")

    def kill_at_random(self):
        self.start()
        time.sleep(self.random.uniform(0, 1))
        self.kill("at random")

    def kill_while_compacting(self):
        """Each start adds a table, and RocksDB compacts when it has four."""
        self.spawn()
        pid = self.daemon.process.pid

        def is_compacting():
            return cpu_s_of_thread(pid, "rocksdb:low")[1] and any(
                path.suffix == ".sst" for path in files_being_written(pid)
            )

        seen = happens_within(self.start_up_s + 0.5, is_compacting)
        self.kill("during compaction" if seen else "at random")

    def kill_while_training(self):
        """Training begins two seconds after new samples stop coming."""
        self.start()
        pid = self.daemon.process.pid
        time.sleep(2)
        enough_s = cpu_s_of_thread(pid, "training")[0] + self.random.uniform(0.02, 0.1)

        def is_training():
            seconds, is_busy = cpu_s_of_thread(pid, "training")
            return is_busy and seconds >= enough_s

        self.kill("during training" if happens_within(3, is_training) else "at random")

    def kill_while_backing_up(self):
        self.start()
        pid = self.daemon.process.pid

        def is_backing_up():
            return any(path.is_relative_to(self.backups) for path in files_being_written(pid))

        with ThreadPoolExecutor(1) as pool:
            request = pool.submit(self.daemon.request, "/v1/backup", "")
            if happens_within(5, lambda: is_backing_up() or request.done()):
                time.sleep(self.random.uniform(0, 0.03))
            self.kill("during a backup" if is_backing_up() else "at random")

    # Each of these finds the daemon running, and leaves it so.

    def broker_restarted(self):
        self.broker.restart()

    def broker_paused(self):
        # The long run outlasts the consumer's socket timeout.
        self.broker.pause(self.random.uniform(0.5, min(KILLS / 10, 20) + 0.5))

    def partition_added(self):
        self.partitions += 1
        self.broker.grow(self.topic, self.partitions)

    def topic_recreated(self):
        self.settle()  # What was unread would be gone with the topic.
        self.broker.delete(self.topic)
        self.broker.create(self.topic, self.partitions)

    def transaction_aborted(self):
        self.broker.publish(self.topic, self.events_that_must_not_count(), abort=True)

    def offsets_expired(self):
        self.settle()
        self.daemon.stop()
        unread = self.events_that_must_not_count()
        self.broker.publish(self.topic, unread)
        self.broker.expire(self.topic, 0)
        self.expiries += 1
        self.start()
        self.settle()
        assert self.daemon.total("kafka_messages_lost_total") == len(unread)
        assert f"{len(unread)} messages are gone" in self.daemon.log()

    def second_daemon_refused(self):
        args = ["--config", self.topics.config, "--data-dir", self.store, "--listen", "127.0.0.1:0"]
        assert "in use by another fleetpulse" in fleetpulse("run", *args, status=1).stderr

    def run(self, events):
        kills = [
            self.kill_while_starting,
            self.kill_at_random,
            self.kill_while_compacting,
            self.kill_while_training,
            self.kill_while_backing_up,
        ] * (KILLS // 5)
        faults = [
            self.broker_restarted,
            self.broker_paused,
            self.partition_added,
            self.topic_recreated,
            self.transaction_aborted,
            self.offsets_expired,
            self.second_daemon_refused,
        ] * (1 + KILLS // 100)
        steps = self.random.sample(kills + faults, len(kills + faults))
        size = len(events) // len(steps) + 1
        for number, step in enumerate(steps):
            batch = events[number * size : (number + 1) * size]
            if step in kills:
                self.send(batch)
                step()
                continue
            self.start()
            self.send(batch[: size // 2])
            step()
            self.send(batch[size // 2 :])
            self.settle()  # The daemon that met the fault must itself go on.
            assert self.daemon.stop() == 0
            self.tally[step.__name__.replace("_", " ")] += 1


@pytest.fixture
def chaos(tmp_path):
    if "FLEETPULSE_TEST_BROKERS" not in os.environ and "FLEETPULSE_KILLS" not in os.environ:
        pytest.skip("this starts a broker of its own; set FLEETPULSE_KILLS=10 to run it")
    broker = Broker(tmp_path / "kafka")
    with contextlib.ExitStack() as ending:
        ending.callback(broker.script, "stop")
        chaos = Chaos(tmp_path, broker)
        yield chaos
        if chaos.daemon:
            chaos.daemon.kill()


def test_faults_change_no_answer(chaos, launch, tmp_path):
    fleet = tmp_path / "fleet.jsonl"
    days = 2 + KILLS // 20
    fleet.write_text(fleetpulse("simulate", "--gpus", 512, "--days", days, "--seed", SEED).stdout)
    events = fleet.read_text().splitlines()
    fleetpulse("ingest", "--data-dir", tmp_path / "calm", fleet)
    calm = launch("run", "--data-dir", tmp_path / "calm", "--clock", "event")
    expected = {question: calm.json(question) for question in QUESTIONS}
    assert calm.stop() == 0

    def assert_undisturbed(store):
        chaos.start(store)
        chaos.settle()
        for question in QUESTIONS:
            assert chaos.daemon.json(question) == expected[question], question
        assert "Ignoring the saved" not in chaos.daemon.log()

    chaos.run(events)
    assert_undisturbed(chaos.store)

    # Backups that were cut short do not spoil the next.
    chaos.daemon.json("/v1/backup", "")
    assert chaos.daemon.stop() == 0
    fleetpulse("restore", "--config", chaos.topics.config, "--data-dir", tmp_path / "restored")
    assert_undisturbed(tmp_path / "restored")

    print(f"\nseed {SEED}, {len(events)} events, {chaos.junk_sent} pieces of junk")
    for fault, count in sorted(chaos.tally.items()):
        print(f"{count:5} {fault}")


def test_kills_while_retention_is_at_work_change_no_answer(run, store, tmp_path):
    fleet = tmp_path / "fleet.jsonl"
    fleet.write_text(fleetpulse("simulate", "--gpus", 512, "--days", 6, "--seed", SEED).stdout)
    fleetpulse("ingest", "--data-dir", store, fleet)

    def answers():
        daemon = run("--clock", "event")
        reports = {question: daemon.json(question) for question in QUESTIONS[:4]}
        assert daemon.stop() == 0
        return reports

    expected = answers()
    config = tmp_path / "site.toml"
    config.write_text('retention_days = 1\nclock = "event"\ncommit_interval_s = 0.05\n')
    moments = random.Random(SEED)
    for _ in range(KILLS // 2):
        daemon = run("--config", config)
        started = time.time()
        eventually(lambda at=started, of=daemon: of.total("last_commit_timestamp_seconds") > at)
        time.sleep(moments.uniform(0, 0.3))
        daemon.kill()
    assert answers() == expected
    assert json.loads(fleetpulse("rebuild", "--data-dir", store, "--json").stdout)["sealed_jobs"]
    assert answers() == expected
