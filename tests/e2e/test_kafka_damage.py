"""A broker whose disk has changed a byte, or that has lost messages or its producers' state."""

import json
import shutil
import uuid

import pytest
from broker import Broker
from conftest import from_environment
from harness import Topics, eventually, finished_job, lines


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    from_environment("FLEETPULSE_TEST_BROKERS", "anything, to run tests that start a broker")
    started = Broker(tmp_path_factory.mktemp("broker"))
    yield started
    started.script("stop")


@pytest.fixture
def topics(broker, tmp_path):
    made = Topics(broker.address, uuid.uuid4().hex, tmp_path / "kafka.toml")
    made.name = made.jobs.removesuffix("-jobs")
    # Uncompressed, so that a test can find a name in the internal topics too.
    made.configure('properties = { "compression.codec" = "none" }\n')
    made.configure(f'[sharding]\nname = "{made.name}"\nshards = 1\n')
    broker.create(made.jobs, 1)
    return made


@pytest.fixture(params=[[], ["--sharded"]], ids=["replica", "sharded"])
def start(request, topics, run):
    return lambda: run("--config", topics.config, *request.param)


def publish(broker, topics, name, count=1, gpus=100):
    """One batch of jobs that each ran for an hour."""
    jobs = [finished_job(f"{name}{number}", gpus=gpus) for number in range(count)]
    broker.publish(topics.jobs, [(0, json.dumps(job)) for job in jobs], linger_ms=1000)


def gpu_hours(daemon):
    return daemon.json("/v1/report")["gpu_hours"]["allocated"] or 0


def losses(daemon):
    return [each["cause"] for each in reversed(daemon.json("/v1/rejected")["rejected"])]


def test_corrupt_batches_are_counted_named_and_passed_over(broker, topics, start):
    for name, count, gpus in [("a", 1, 101), ("b", 2, 100), ("c", 37, 102), ("d", 3, 100)]:
        publish(broker, topics, name, count, gpus)
    publish(broker, topics, "e", 5, 103)
    for sound in (b'"gpus": 101', b'"gpus": 102', b'"gpus": 103'):
        broker.corrupt(topics.jobs, 0, sound, b'"gpus": 9')
    daemon = start()
    eventually(lambda: len(losses(daemon)) == 3 and daemon.is_ready())
    for cause, offsets in zip(losses(daemon), ["0 to 0", "3 to 39", "43 to 47"], strict=True):
        assert f"partition 0 of the Kafka topic {topics.jobs}: offsets {offsets}" in cause

    publish(broker, topics, "f")
    eventually(lambda: gpu_hours(daemon) >= 600)
    assert gpu_hours(daemon) == 600
    assert daemon.total("kafka_messages_lost_total") == 43
    assert daemon.total("kafka_partitions_rewound_total") == 0


def test_messages_that_expired_unread_are_counted_and_named(broker, topics, start):
    publish(broker, topics, "a")
    daemon = start()
    eventually(lambda: gpu_hours(daemon) == 100)
    assert daemon.stop() == 0
    publish(broker, topics, "b", 4)
    broker.expire(topics.jobs, 0)
    publish(broker, topics, "c")
    daemon = start()
    [cause] = eventually(lambda: losses(daemon))
    assert "offsets 1 to 4 expired" in cause
    eventually(lambda: daemon.total("kafka_messages_lost_total") == 4)


def test_a_shard_is_never_restored_from_a_corrupt_changelog(broker, topics, run, store, tmp_path):
    def start():
        return run("--config", topics.config, "--sharded")

    publish(broker, topics, "precious")
    daemon = start()
    eventually(lambda: gpu_hours(daemon) == 100)
    assert daemon.stop() == 0
    for topic in ("changelog", "shared"):
        broker.corrupt(f"{topics.name}-{topic}", 0, b"precious0", b"q")
    copy = store.rename(tmp_path / "copy")

    daemon = start()
    eventually(lambda: f"{topics.name}-changelog: " in daemon.request("/readyz")[2])
    assert daemon.json("/v1/report")["missing_shards"] == [0]
    assert daemon.total("kafka_messages_lost_total") > 0
    daemon.stop()

    shutil.rmtree(store / "shards")
    (copy / "shards").rename(store / "shards")
    daemon = start()
    eventually(lambda: daemon.is_ready() and gpu_hours(daemon) == 100)


def test_a_member_whose_folder_is_deleted_restores_its_shards(broker, topics, run, store):
    publish(broker, topics, "a")
    daemon = run("--config", topics.config, "--sharded")
    eventually(lambda: gpu_hours(daemon) == 100)
    shutil.rmtree(store / "shards")
    publish(broker, topics, "b")
    eventually(lambda: daemon.log().count("took over shard 0") == 2 and gpu_hours(daemon) == 200)


def test_posts_go_on_after_their_topic_is_made_anew(broker, topics, run):
    daemon = run("--config", topics.config)
    for job in "abc":
        daemon.json("/v1/events", lines(finished_job(job)))
    broker.delete(topics.jobs)
    broker.create(topics.jobs, 1)
    for job in "def":
        eventually(lambda job=job: daemon.request("/v1/events", lines(finished_job(job)))[0] == 200)
    eventually(lambda: daemon.is_ready() and daemon.request("/v1/jobs/default/f")[0] == 200)
