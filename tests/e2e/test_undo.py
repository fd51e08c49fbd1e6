"""Imports, `undo`, corrections, `erase` and `export`, in a store, a daemon and through Kafka."""

import json
import re

import pytest
from harness import environment, eventually, finished_job, fleetpulse, lines, report
from routed_fleet import PRICES, node_states, past_runs, send, wait_until_it_chooses

NAME = "qzvyxkw"  # In no other word, and too irregular for compression to hide.
HEADER = "JobID|JobName|User|Account|State|Start|End|AllocTRES|NodeList\n"


def sacct(jobs=6):
    """An hour on 8 GPUs for each, every other one by NAME."""
    return HEADER + "".join(
        f"{job}|tune|{NAME if job % 2 else 'bo'}|nlp|COMPLETED|2026-03-01T1{job}:07:00|"
        f"2026-03-01T1{job + 1}:07:00|gres/gpu=8|gx{job}\n"
        for job in range(1, jobs + 1)
    )


@pytest.fixture
def march(tmp_path):
    (tmp_path / "march.txt").write_text(sacct())
    return tmp_path / "march.txt"


def ask(*args, **options):
    return json.loads(fleetpulse(*args, "--json", **options).stdout)


def hours(*source):
    return report(*source)["gpu_hours"]["allocated"]


def files_holding(folder, text):
    found = []
    for path in folder.rglob("*"):
        try:
            found += [path] if path.is_file() and text.encode() in path.read_bytes() else []
        except FileNotFoundError:
            continue  # A running daemon has replaced it.
    return found


def test_an_import_in_the_wrong_zone_is_stopped_listed_and_undone(store, march):
    at = ["--data-dir", store]
    wrong = ask("ingest", *at, "--cluster", "east", march)["import"]
    right = ["ingest", *at, "--cluster", "east", "--time-zone", "Asia/Kathmandu"]
    for source in (march, "-"):
        refusal = fleetpulse(*right, source, stdin=sacct(), status=1).stderr
        assert "5:45 hours later" in refusal and f"`fleetpulse undo {wrong}`" in refusal
    refusal = fleetpulse("ingest", *at, "--cluster", "west", march, status=1).stderr
    assert "give --cluster east" in refusal
    [listed] = ask("imports", *at)["imports"]
    assert (listed["id"], listed["source"], listed["clusters"]) == (wrong, "march.txt", ["east"])
    assert (listed["from"], listed["to"]) == ("2026-03-01T11:07:00Z", "2026-03-01T17:07:00Z")

    fleetpulse(*right, "--force", march)
    assert hours(*at) == 96
    assert "6 jobs in cluster 'east'" in fleetpulse("undo", wrong, *at).stdout
    assert hours(*at) == 96
    fleetpulse("undo", wrong, *at, "--yes")
    fleetpulse(*right[:2], store.with_name("fresh"), *right[3:], march)
    assert report(*at, "--by", "hour") == report(at[0], store.with_name("fresh"), "--by", "hour")
    assert "undone already" in fleetpulse("undo", wrong, *at, "--yes").stdout
    assert "undone 20" in fleetpulse("imports", *at).stdout
    assert "no import" in fleetpulse("undo", "typo", *at, status=1).stderr


def test_a_fact_that_also_came_another_way_stays(run, march):
    daemon = run()
    at = ["--url", daemon.url]
    assert ask("send", *at, "-", stdin=sacct(2))["import"] is None
    first, second = (ask("send", *at, march)["import"] for _ in range(2))
    fleetpulse("undo", first, *at, "--yes")
    assert hours(*at) == 48
    fleetpulse("undo", second, *at, "--yes")
    assert hours(*at) == 16
    assert f'"id":"{second}"' in daemon.log()


def test_posts_of_one_name_are_one_import_and_its_undo_survives_a_kill(run):
    daemon = run()
    for job in "ab":
        assert daemon.json("/v1/events?import=q1", lines(finished_job(job)))["import"] == "q1"
    daemon.json("/v1/events", sacct())
    shifted = "/v1/events?import=q2&time_zone=Europe/Paris"
    assert "wrong time zone" in daemon.json(shifted, sacct(), status=409)["detail"]
    daemon.json("/v1/events?import=a%0Ab", "", status=400)
    fleetpulse("undo", "q1", "--url", daemon.url, "--yes")
    daemon.kill()

    daemon = run()
    assert hours("--url", daemon.url) == 48
    assert daemon.json("/v1/events?import=q1", lines(finished_job("a")))["import"] == "q1.2"
    assert daemon.json(shifted + "&force=true", sacct())["accepted"] > 0
    assert ask("undo", "q1", "--url", daemon.url, "--yes")["import"] == "q1.2"
    assert hours("--url", daemon.url) == 96


def test_corrections_win_in_any_order():
    reading = {"type": "power.reading", "time": 1772362800, "board": "b", "limit_watts": 9000}
    wrong = [finished_job("a", gpus=800), reading | {"watts": 8000}]
    right = [finished_job("a", revision=1), reading | {"watts": 800, "revision": 1}]
    expected = report("-", stdin=lines(finished_job("a"), reading | {"watts": 800}))
    for events in (wrong + right, right + wrong):
        assert report("-", stdin=lines(*events)) == expected


def test_erased_facts_come_back_only_with_a_higher_revision(store, march):
    at = ["--data-dir", store, "--cluster", "east"]
    fleetpulse("ingest", *at, march)
    assert ask("erase", *at, "--job", 1)["gpu_hours"] == 8
    fleetpulse("erase", *at, "--job", "", "--yes", status=2)
    fleetpulse("erase", *at, "--job", 99, "--yes", status=1)
    assert hours(*at) == 48
    fleetpulse("erase", *at, "--job", 1, "--yes")
    fleetpulse("erase", *at, "--from", "2026-03-01T16:30:00Z", "--yes")
    assert hours(*at) == 32
    assert ask("ingest", *at, march)["skipped"] == 2
    assert hours(*at) == 32
    fleetpulse("erase", *at, "--yes")
    assert ask("imports", "--data-dir", store)["imports"][0]["clusters"] == []
    fleetpulse("ingest", *at, "--revision", 1, march)
    assert hours(*at) == 48


def test_the_advice_against_doubling_a_live_feed_works(run, march):
    at = ["--url", run().url, "--cluster", "east"]
    fleetpulse("send", *at, "-", stdin=sacct())
    right = ["send", *at, "--time-zone", "Europe/Paris", march]
    refusal = fleetpulse(*right, status=1).stderr
    assert "`fleetpulse erase --cluster east --from TIME --to TIME`" in refusal
    revision = re.search(r"--revision \d+", refusal)[0]
    erased = fleetpulse("erase", *at, "--from", "2026-03-01", "--to", "2026-03-02", "--yes")
    assert revision in erased.stdout
    fleetpulse(*right, *revision.split())
    assert hours(*at) == 48


@pytest.mark.parametrize("only", [[], ["--job", "a"]])
def test_a_job_whose_end_is_erased_does_not_run_on(store, only):
    def minute(number):
        return 1772359200 + 60 * number

    events = lines(
        {"type": "job.started", "time": minute(0), "job": "a", "gpus": 8},
        {"type": "job.ended", "time": minute(60), "job": "a", "state": "completed"},
        finished_job("later", started=minute(540), time=minute(600)),
    )
    at = ["--data-dir", store, "--cluster", "east"]
    fleetpulse("ingest", *at, "-", stdin=events)
    fleetpulse("erase", *at, *only, "--from", minute(45), "--to", minute(90), "--yes")
    fleetpulse("ingest", *at, "-", stdin=events)
    assert hours(*at) == pytest.approx(14, abs=1e-3)


def test_samples_are_undone_erased_and_exported(store):
    def samples(node):
        sample = {"type": "gpu.sample", "node": node, "gpu": 0, "util": 1, "watts": 500}
        return lines(*(sample | {"time": 1772359200 + 60 * minute} for minute in range(61)))

    def busy():
        return report(*at)["activity"]["busy_gpu_hours"]

    at = ["--data-dir", store, "--cluster", "east"]
    fleetpulse("ingest", *at, "-", stdin=lines(finished_job("a", gpus=2, nodes="n[1-2]")))
    first, _ = (ask("ingest", *at, "-", stdin=samples(node))["import"] for node in ("n1", "n2"))
    assert sum(each["gpu_samples"] for each in ask("imports", *at[:2])["imports"]) == 122
    assert busy() == 2
    assert report("-", stdin=fleetpulse("export", *at).stdout) == report(*at[:2])
    assert "61 events of 1 node" in fleetpulse("undo", first, *at[:2], "--yes").stdout
    assert busy() == 1
    fleetpulse("erase", *at, "--node", "n2", "--yes")
    assert ask("ingest", *at, "-", stdin=samples("n2"))["skipped"] == 61
    assert busy() is None


def test_erasing_a_user_says_what_stays_and_refuses_a_stranger(store):
    at = ["--data-dir", store]
    jobs = [finished_job("ada-7", user="ada", team="ada-lab"), finished_job("b", user="ada-boost")]
    fleetpulse("ingest", *at, "-", stdin=lines(*jobs))
    assert "no stored job" in fleetpulse("erase", *at, "--user", "adda", "--yes", status=1).stderr
    assert ask("imports", *at)["erasures"] == []
    for _ in range(2):
        said = fleetpulse("erase", *at, "--user", "ada", "--yes").stdout
        assert "The name stays in job ada-7, team ada-lab." in said
    users = {group["key"] for group in report(*at, "--by", "user")["groups"]}
    assert users == {"erased", "ada-boost"}


@pytest.mark.parametrize("through_daemon", [False, True])
def test_an_erased_user_leaves_the_advice(run, store, tmp_path, through_daemon):
    def route(user):
        request = {"cluster": "east", "workload": "lm", "gpus": 1, "user": user}
        daemon.json("/v1/route", lines(request | {"candidates": ["a100", "h100"]}))

    (tmp_path / "site.toml").write_text(PRICES)
    daemon = run("--config", tmp_path / "site.toml")
    nodes = node_states("east", {"a": "a100", "h": "h100"})
    send(daemon, *nodes, *past_runs("east"), finished_job("a", cluster="east", user=NAME))
    wait_until_it_chooses(daemon, "east", "lm", "h100")
    route(NAME)
    route("bo")
    advice = store / "advice.jsonl"
    assert NAME in advice.read_text()
    if through_daemon:
        fleetpulse("erase", "--url", daemon.url, "--user", NAME, "--yes")
        eventually(lambda: NAME not in advice.read_text())
        wait_until_it_chooses(daemon, "east", "lm", "h100")
        route(NAME)
    else:
        daemon.stop()
        fleetpulse("erase", "--data-dir", store, "--user", NAME, "--yes")
    users = [json.loads(line)["user"] for line in advice.read_text().splitlines() if line]
    assert users == ["erased", "bo"] + ["erased"] * through_daemon


@pytest.mark.parametrize("through_daemon", [False, True])
def test_an_erased_user_leaves_every_file(store, march, run, tmp_path, through_daemon):
    config = tmp_path / "site.toml"
    config.write_text("[hardware.h100]\ncost_per_gpu_hour = 2\n")
    at = ["--config", config, "--data-dir", store]
    rated = {"user": NAME, "workload": f"{NAME}-sweep", "hardware": "h100", "throughput": 5}
    more = lines(finished_job("r", team="nlp", **rated), finished_job("bad", user=NAME, gpus=-1))
    fleetpulse("ingest", *at, "-", stdin=more, status=3)
    fleetpulse("train", *at)
    fleetpulse("statement", *at, "--month", "2026-03", "--close")
    fleetpulse("ingest", *at, march)
    models = list(store.glob("models/*.model"))
    by_team = report(*at, "--by", "team")
    assert models and files_holding(store, NAME)
    if through_daemon:
        daemon = run("--config", config, "--clock", "event")
        at = ["--url", daemon.url]

    fleetpulse("erase", *at, "--user", NAME, "--yes")
    assert files_holding(store, NAME) == []
    assert report(*at, "--by", "team") == by_team
    closed = ask("statement", *at, "--month", "2026-03", "--by", "user")
    assert [(line["user"], line["cost"]) for line in closed["lines"]] == [("erased", 16)]
    if through_daemon:
        eventually(lambda: (store / "models" / "resets").exists())
        daemon.json("/v1/events", sacct())
        daemon.json("/v1/events", more)
        assert NAME not in daemon.log()
    else:
        assert not any(model.exists() for model in models)
        fleetpulse("ingest", *at, march)
    assert files_holding(store, NAME) == []
    assert NAME not in fleetpulse("export", *at).stdout


def test_an_erased_user_leaves_the_notices(run, store):
    daemon = run("--clock", "event")
    daemon.json("/v1/events", lines(finished_job("first", time=1772360000)))
    eventually(lambda: (store / "notices.jsonl").exists())
    failed = finished_job("a", user=NAME, state="node_fail", nodes="n1", node="n1")
    daemon.json("/v1/events", lines(failed, finished_job("later", time=1772363400)))
    eventually(lambda: NAME in daemon.request("/v1/notices")[2])
    fleetpulse("erase", "--url", daemon.url, "--user", NAME, "--yes")
    eventually(lambda: not files_holding(store, NAME))
    assert "erased" in {notice["user"] for notice in daemon.json("/v1/notices")["notices"]}


def test_an_export_gives_the_same_report(store, run):
    simulated = fleetpulse("simulate", "--gpus", 64, "--days", 0.5, "--seed", 3).stdout
    fleetpulse("ingest", "--data-dir", store, "-", stdin=simulated + lines(finished_job("a")))
    exported = fleetpulse("export", "--data-dir", store).stdout
    assert report("-", "--by", "job", stdin=exported) == report("--data-dir", store, "--by", "job")
    served = fleetpulse("export", "--url", run().url).stdout
    assert [*map(json.loads, served.splitlines())] == [*map(json.loads, exported.splitlines())]


def test_undo_and_erase_need_the_right_to_write(run, march):
    reader, writer = "r" * 16, "w" * 16
    daemon = run(env=environment(FLEETPULSE_READ_TOKEN=reader, FLEETPULSE_WRITE_TOKEN=writer))
    at = ["--url", daemon.url]
    sent = ask("send", *at, march, env=environment(FLEETPULSE_TOKEN=writer))["import"]
    reading = environment(FLEETPULSE_TOKEN=reader)
    for command in (["undo", sent], ["erase", "--user", NAME]):
        fleetpulse(*command, *at, "--yes", env=reading, status=1)
        assert ask(*command, *at, env=reading)["jobs"] > 0


def test_replicas_shards_and_a_refilled_store_agree(topics, launch, tmp_path, march):
    name = topics.jobs.removesuffix("-jobs")
    topics.configure(f'[sharding]\nname = "{name}"\nshards = 2\n')

    def start(folder, *more):
        return launch("run", "--config", topics.config, "--data-dir", tmp_path / folder, *more)

    def by_user(daemon):
        status, _, text = daemon.request("/v1/report?by=user")
        groups = json.loads(text)["groups"] if status == 200 else []
        return {group["key"]: group["gpu_hours"]["allocated"] for group in groups}

    send = ["send", "--config", topics.config, march, "--cluster"]
    replica, member = start("replica"), start("member", "--sharded")
    ids = [ask(*send, cluster)["import"] for cluster in ("east", "west", "lab", "core")]
    for daemon in (replica, member):
        eventually(lambda daemon=daemon: by_user(daemon) == {NAME: 96, "bo": 96})
    watched = environment(FLEETPULSE_URL=member.url)
    assert "--force" in fleetpulse(*send, "north", env=watched, status=1).stderr

    fleetpulse("undo", ids[0], "--url", replica.url, "--yes")
    fleetpulse("undo", ids[1], "--url", member.url, "--yes")
    fleetpulse("erase", "--cluster", "lab", "--job", 2, "--url", member.url, "--yes")
    fleetpulse("erase", "--user", NAME, "--url", member.url, "--yes")
    listed = member.json("/v1/imports")
    for daemon in (replica, member, start("refilled")):
        eventually(lambda daemon=daemon: by_user(daemon) == {"erased": 48, "bo": 40})
        eventually(lambda daemon=daemon: daemon.json("/v1/imports") == listed)
    for folder in ("replica", "member", "refilled"):
        eventually(lambda folder=folder: not files_holding(tmp_path / folder, NAME))
