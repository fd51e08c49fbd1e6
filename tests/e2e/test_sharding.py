"""Sharded members against a real broker, beside a single instance."""

import json
import lzma
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import (
    PATIENCE_S,
    ROOT,
    assert_agrees,
    eventually,
    finished_job,
    fleetpulse,
    lines,
    report,
)

SHARDS = 4
CLUSTERS = ["east", "west", "lab", "core", "dev"]  # Some in every shard.
QUESTIONS = [
    "/v1/report?by=job",
    "/v1/report?by=hour",
    "/v1/report?by=team&cluster=west",
    "/v1/jobs?limit=1000",
    "/v1/jobs/lab/2",
    "/v1/nodes",
    "/v1/power",
]


@pytest.fixture(scope="module")
def events():
    """Simulated clusters, in time order."""
    merged = []
    for seed, cluster in enumerate(CLUSTERS):
        text = fleetpulse("simulate", "--gpus", 64, "--days", 0.5, "--seed", seed).stdout
        merged += text.replace('"cluster":"east"', f'"cluster":"{cluster}"').splitlines(True)
    return sorted(merged, key=lambda line: json.loads(line)["time"])


class Fleet:
    def __init__(self, topics, launch, folder):
        self.topics, self.launch, self.folder = topics, launch, folder
        self.name = topics.jobs.removesuffix("-jobs")
        text = topics.config.read_text().replace("= 0.05", "= 0.5")
        topics.config.write_text(text + 'properties = { "session.timeout.ms" = "6000" }\n')
        topics.configure(f'[sharding]\nname = "{self.name}"\nshards = {SHARDS}\n')
        topics.configure("".join(f"[clusters.{name}]\ngpus = 64\n" for name in CLUSTERS))
        self.members = {}

    def start(self, name):
        options = ["--config", self.topics.config, "--data-dir", self.folder / name]
        # A frozen process is woken if its group is orphaned, so each has a group of its own.
        self.members[name] = self.launch("run", "--sharded", *options, process_group=0)
        return self.members[name]

    def single(self):
        options = ["--config", self.topics.config, "--data-dir", self.folder / "single"]
        return self.launch("run", *options)

    def send(self, events):
        self.topics.send("-", stdin="".join(events))

    def is_settled(self):
        """Every member is ready, and has its part of the shards."""
        urls = {member.url for member in self.members.values()}
        for member in self.members.values():
            shards = member.json("/v1/shards")["shards"]
            if not all(each["is_served"] for each in shards) or not member.is_ready():
                return False
            if {each["owner"] for each in shards} != urls:
                return False
        return True

    def assert_answers_as(self, single):
        def answers(daemon):
            return [daemon.request(question)[::2] for question in QUESTIONS]

        eventually(self.is_settled)
        for member in self.members.values():
            eventually(lambda member=member: answers(member) == answers(single))
        assert [status for status, _ in answers(single)] == [200] * len(QUESTIONS)


@pytest.fixture
def sharded(topics, launch, tmp_path):
    return Fleet(topics, launch, tmp_path)


def clusters_scraped(member):
    return set(re.findall(r'cluster="([^"]+)"', member.scrape()))


def test_joins_leaves_kills_a_wiped_disk_and_a_frozen_member_change_no_figure(sharded, events):
    parts = iter([events[n * len(events) // 9 : (n + 1) * len(events) // 9] for n in range(9)])
    members = sharded.members

    def under_load(*steps):
        sharded.send(next(parts))
        for step in steps:
            step()
        eventually(sharded.is_settled)

    under_load(lambda: sharded.start("a"))
    under_load(lambda: sharded.start("b"), lambda: sharded.start("c"))

    sharded.send(next(parts))
    members.pop("a").kill()
    lacking = members["b"].json("/v1/report")
    assert 0 < len(lacking["missing_shards"]) < SHARDS
    under_load(lambda: sharded.start("a"))

    under_load(
        lambda: members.pop("b").kill(),
        lambda: shutil.rmtree(sharded.folder / "b"),
        lambda: sharded.start("b"),
    )

    sharded.send(next(parts))
    frozen = members.pop("c")
    frozen.process.send_signal(signal.SIGSTOP)
    under_load()
    members["c"] = frozen
    under_load(lambda: frozen.process.send_signal(signal.SIGCONT))

    sharded.send(next(parts))
    assert members.pop("a").stop() == 0

    single = sharded.single()
    single.wait_for_events(len(events))
    sharded.assert_answers_as(single)
    assert "missing_shards" not in members["b"].json("/v1/report")
    scraped = [clusters_scraped(member) for member in members.values()]
    assert sorted(cluster for each in scraped for cluster in each) == sorted(CLUSTERS)


def test_any_member_takes_events_lists_rejections_and_predicts_for_all(sharded):
    first, second = sharded.start("a"), sharded.start("b")
    eventually(sharded.is_settled)
    ran = [
        finished_job(f"{n}", cluster=cluster, workload=cluster, hardware="h100", throughput=100 + n)
        for n, cluster in enumerate(CLUSTERS)
    ]
    assert first.json("/v1/events", lines(*ran, {"type": "job.ended"}))["rejected"] == 1
    command = ["kcat", "-P", "-b", sharded.topics.brokers, "-t", sharded.topics.jobs]
    subprocess.run(command, input="{not json", text=True, check=True, timeout=PATIENCE_S)

    def knows_every_workload(member):
        requests = json.dumps([{"workload": cluster, "gpus": 8} for cluster in CLUSTERS])
        answers = member.json("/v1/predict", requests)
        return all(each["options"] and each["options"][0]["history_runs"] == 1 for each in answers)

    for member in (first, second):
        eventually(lambda member=member: knows_every_workload(member))
        eventually(lambda member=member: len(member.json("/v1/rejected")["rejected"]) == 2)
        assert report("--url", member.url)["attempts"] == len(CLUSTERS)

    # Nobody is asked: the rows have reached it.
    second.kill()
    assert knows_every_workload(first)


def test_an_event_that_names_no_cluster_joins_one_that_the_shards_know(sharded):
    member = sharded.start("a")
    eventually(sharded.is_settled)
    job = finished_job("7", cluster="west", nodes="n1", state="failed")
    up = {"type": "node.state", "cluster": "west", "node": "n1", "state": "up", "time": 1772359200}
    member.json("/v1/events", lines(job, up))
    fault = {"type": "gpu.fault", "node": "n1.example.com", "xid": 79, "time": job["time"] - 30}

    def is_blamed():
        member.json("/v1/events", lines(fault))
        return member.json("/v1/report")["interruptions"]["infrastructure"] == 1

    eventually(is_blamed)


def test_a_single_instances_store_moves_to_shards_with_its_history(sharded, events):
    third = len(events) // 3
    options = ["--config", sharded.topics.config, "--data-dir", sharded.folder / "single"]
    fleetpulse("ingest", *options, "-", stdin="".join(events[:third]))  # Never in Kafka.
    sharded.send(events[third : 2 * third])
    single = sharded.single()
    single.wait_for_events(third)
    assert single.stop() == 0
    assert "fleetpulse shard" in fleetpulse("run", "--sharded", *options, status=2).stderr

    assert "into 4 shards" in fleetpulse("shard", *options).stdout
    assert "already holds state" in fleetpulse("shard", *options, status=1).stderr
    sharded.send(events[2 * third :])
    member = sharded.start("a")
    single = sharded.single()
    single.wait_for_events(len(events) - 2 * third)
    sharded.assert_answers_as(single)
    assert member.total("events_total") == len(events) - 2 * third


def test_members_that_forward_to_each_other_at_once_all_answer(sharded):
    members = [sharded.start("a"), sharded.start("b")]
    eventually(sharded.is_settled)
    asked = [(member, f"/v1/report?cluster={name}") for name in CLUSTERS for member in members]
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda each: each[0].request(each[1])[0], asked * 10)) == {200}
    for member in members:
        member.process.terminate()
    assert [member.process.wait(PATIENCE_S) for member in members] == [0, 0]


def test_a_damaged_copy_is_restored_and_a_copy_of_another_changelog_is_left_alone(sharded):
    sharded.send([lines(finished_job("kept", cluster="lab"))])
    member = sharded.start("a")
    eventually(lambda: sharded.is_settled() and member.json("/v1/report")["attempts"])
    assert member.stop() == 0
    copy = sharded.folder / "a" / "shards" / "0"
    next(copy.glob("rocksdb/MANIFEST-*")).write_bytes(b"rot")
    member = sharded.start("a")
    eventually(sharded.is_settled)
    assert member.json("/v1/report")["attempts"] == 1
    assert member.total("events_total") == 0
    assert member.stop() == 0

    config = sharded.topics.config
    config.write_text(
        config.read_text().replace(f'name = "{sharded.name}', f'name = "x{sharded.name}')
    )
    member = sharded.start("a")
    eventually(lambda: "may hold the only copy" in member.log())
    assert not member.is_ready()
    assert report("--data-dir", copy)["attempts"] == 1


def test_shards_apply_retention_and_list_what_it_refuses(sharded):
    config = sharded.topics.config
    config.write_text("retention_days = 1\n" + config.read_text())
    marks = [
        {
            "type": "job.progress",
            "cluster": "east",
            "job": "j",
            "time": 1772359200 + 600 * step,
            "step": step,
            "gpus": 8,
        }
        for step in range(600)
    ]
    sharded.send([lines(*marks)])
    member = sharded.start("a")
    eventually(lambda: sharded.is_settled() and member.total("events_total") == len(marks))

    def is_refused():
        member.json("/v1/events", lines(marks[0]))
        return [each["reason"] for each in member.json("/v1/rejected")["rejected"]]

    assert set(eventually(is_refused)) == {"sealed"}
    assert_agrees(member.json("/v1/report"), report("-", "--config", config, stdin=lines(*marks)))


def test_kept_totals_are_in_the_changelog(sharded):
    config = sharded.topics.config
    config.write_text("history_days = 40\n" + config.read_text())
    later = {"started": 1780000000, "time": 1780003600}
    jobs = [finished_job("old", cluster=name) for name in CLUSTERS]
    sharded.send([lines(*jobs, *(finished_job("new", cluster=name, **later) for name in CLUSTERS))])
    member = sharded.start("a")
    eventually(lambda: sharded.is_settled() and member.total("events_total") == 2 * len(CLUSTERS))
    eventually(lambda: [job["job"] for job in member.json("/v1/jobs")["jobs"]] == ["new"] * 5)
    assert sharded.members.pop("a").stop() == 0

    member = sharded.start("b")
    eventually(sharded.is_settled)
    assert len(member.json("/v1/jobs")["jobs"]) == len(CLUSTERS)
    assert member.json("/v1/report")["gpu_hours"]["allocated"] == 16 * len(CLUSTERS)


def test_a_changelog_of_format_1_opens_whole(sharded):
    config = sharded.topics.config
    text = config.read_text().replace(f"shards = {SHARDS}", "shards = 1")
    config.write_text(text[: text.index("[clusters.")])
    sharded.start("makes the topics")
    eventually(sharded.is_settled)
    assert sharded.members.pop("makes the topics").stop() == 0
    stores = ROOT / "tests" / "stores"
    records = lzma.decompress((stores / "changelog" / "format-1.xz").read_bytes())
    command = ["kcat", "-P", "-b", sharded.topics.brokers, "-t", f"{sharded.name}-changelog"]
    command += ["-K", "<value>", "-D", "<record>"]
    subprocess.run(command, input=records, check=True, timeout=PATIENCE_S)

    for name, migrates in ("first", True), ("second", False):
        member = sharded.start(name)
        eventually(sharded.is_settled)
        assert ("recomputed all" in member.log()) == migrates
        for question, answer in json.loads((stores / "format-1.json").read_text()).items():
            assert_agrees(member.json(question), answer)
        assert sharded.members.pop(name).stop() == 0


def test_an_internal_topic_of_the_wrong_shape_is_explained(sharded):
    command = ["kcat", "-P", "-b", sharded.topics.brokers, "-t", f"{sharded.name}-events"]
    subprocess.run(command, input="made by use", text=True, check=True, timeout=PATIENCE_S)
    options = ["--config", sharded.topics.config, "--data-dir", sharded.folder / "a"]
    done = fleetpulse("run", "--sharded", "--listen", "127.0.0.1:0", *options, status=1)
    assert "-events has 3 partitions" in done.stderr
    assert f"--create --topic {sharded.name}-events --partitions {SHARDS}" in done.stderr
