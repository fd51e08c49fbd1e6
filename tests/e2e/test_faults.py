"""Faults of the daemon's own machine: its disk, its files and its clock."""

import errno
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from harness import PROGRAM, eventually, finished_job, fleetpulse, lines, report


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 320 MiB, mounted in a namespace that ends with the test."""
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=320m tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path / "disk"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine does not let a test mount a file system of its own")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}/disk")


def fill(disk):
    with (disk / "filler").open("wb", buffering=0) as filler, pytest.raises(OSError) as error:
        for _ in range(321):
            filler.write(bytes(1 << 20))
    assert error.value.errno == errno.ENOSPC
    return disk / "filler"


def says_disk_is_full(daemon):
    status, _, text = daemon.request("/readyz")
    return status == 503 and "disk is full" in text


def test_on_a_full_disk_it_refuses_bodies_serves_and_resumes(small_disk, launch):
    daemon = launch("run", "--data-dir", small_disk / "store")
    daemon.json("/v1/events", lines(finished_job("a")))
    filler = fill(small_disk)
    eventually(lambda: says_disk_is_full(daemon))
    refusal = daemon.json("/v1/events", lines(finished_job("b")), status=503)
    assert "disk is full" in refusal["detail"]
    assert daemon.json("/v1/report")["attempts"] == 1
    assert daemon.total("ready") == 0

    filler.unlink()
    eventually(daemon.is_ready)
    daemon.json("/v1/events", lines(finished_job("b")))
    daemon.kill()
    assert report("--data-dir", small_disk / "store")["attempts"] == 2
    assert daemon.log().count("is full") == daemon.log().count("has room again") == 1


def test_on_a_full_disk_events_wait_in_kafka(small_disk, launch, topics, fleet):
    events = fleet.read_text().splitlines(keepends=True)
    daemon = launch("run", "--config", topics.config, "--data-dir", small_disk / "store")
    read = topics.send("-", stdin="".join(events[:1000]))
    daemon.wait_for_events(read)
    filler = fill(small_disk)
    eventually(lambda: says_disk_is_full(daemon))
    unread = topics.send("-", stdin="".join(events[1000:]))
    eventually(lambda: daemon.total("consumer_lag_messages") == unread)
    assert daemon.total("events_total") == read

    filler.unlink()
    daemon.wait_for_events(read + unread)
    assert report("--url", daemon.url, "--by", "job") == report(fleet, "--by", "job")


def test_starting_on_a_full_disk_fails_clearly_and_harms_nothing(small_disk):
    store = small_disk / "store"
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(finished_job("a")))
    filler = fill(small_disk)
    done = fleetpulse("run", "--data-dir", store, "--listen", "127.0.0.1:0", status=1)
    assert "disk is full" in done.stderr
    filler.unlink()
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(finished_job("b")))
    assert report("--data-dir", store)["attempts"] == 2


def replace_with_a_copy(store):
    store.rename(store.with_name("aside"))
    shutil.copytree(store.with_name("aside"), store)


def delete_the_log(store):
    max(store.glob("rocksdb/*.log")).unlink()


@pytest.mark.parametrize("mishap", [shutil.rmtree, replace_with_a_copy, delete_the_log])
def test_a_daemon_whose_store_is_gone_acknowledges_nothing(store, run, mishap):
    daemon = run()
    daemon.json("/v1/events", lines(finished_job("a")))
    mishap(store)
    refusal = daemon.json("/v1/events", lines(finished_job("b")), status=503)
    assert "deleted, moved or replaced" in refusal["detail"]
    assert daemon.json("/readyz", status=503)["detail"] == refusal["detail"]
    assert daemon.stop() == 1
    assert "everything that was read stored" not in daemon.log()


def test_an_idle_daemon_misses_its_store_and_goes_on_once_that_is_back(store, run):
    daemon = run()
    daemon.json("/v1/events", lines(finished_job("a")))
    aside = store.rename(store.with_name("aside"))
    eventually(lambda: not daemon.is_ready())
    aside.rename(store)
    eventually(daemon.is_ready)
    daemon.json("/v1/events", lines(finished_job("b")))
    assert daemon.stop() == 0
    assert report("--data-dir", store)["attempts"] == 2


def test_a_store_that_cannot_be_written_is_not_said_to_be_in_use(store):
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(finished_job("a")))
    for path in store.rglob("*"):
        path.chmod(0o555)
    without_privileges = ["unshare", "--user"] if os.geteuid() == 0 else []
    command = [*without_privileges, PROGRAM, "ingest", "--data-dir", store, "-"]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    if done.stderr.startswith("unshare"):
        pytest.skip("this machine does not let root give up its right to write")
    assert f"cannot write to the store in {store}: Permission denied" in done.stderr


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x10
    path.write_bytes(data)


def assert_refused_untouched(store, message):
    before = files_in(store)
    commands = [["run", "--listen", "127.0.0.1:0"], ["ingest", "-"], ["report"], ["rebuild"]]
    for command in [*commands, ["train"], ["predict"], ["models"]]:
        assert message in fleetpulse(*command, "--data-dir", store, status=1).stderr, command
    assert files_in(store) == before


def test_a_newer_store_is_refused_untouched(store):
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(finished_job("a")))
    (store / "format-version").write_text("999\n")
    assert_refused_untouched(store, "from a newer fleetpulse")


def test_a_store_that_has_lost_acknowledged_events_is_refused_untouched(store, run):
    daemon = run()
    for job in "abc":
        daemon.json("/v1/events", lines(finished_job(job)))
    daemon.kill()
    damage(max(store.glob("rocksdb/*.log")))
    assert_refused_untouched(store, "the store is damaged")


def test_a_damaged_model_is_passed_over_and_replaced(store, run):
    jobs = [
        finished_job(f"{name}-{number}", model="m", hardware=name, throughput=rate + number)
        for name, rate in (("a100", 100), ("h100", 250))
        for number in range(10)
    ]
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(*jobs))
    fleetpulse("train", "--data-dir", store)
    (model,) = store.glob("models/throughput-*.model")
    damage(model)
    daemon = run()
    assert "checksum does not match" in daemon.log()
    eventually(lambda: daemon.total("model_rows") == len(jobs))
    request = json.dumps({"model": "m", "gpus": 8, "objective": "time"})
    assert daemon.json("/v1/predict", request)["options"][0]["hardware"] == "h100"


def test_the_clock_stepping_leaves_no_trace(run, tmp_path):
    """Without Kafka, since libfaketime cannot adjust the timed waits of its client."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("install libfaketime")
    offset = tmp_path / "clock-offset"

    def step_to(seconds):
        (tmp_path / "next-offset").write_text(f"{seconds:+}\n")
        (tmp_path / "next-offset").replace(offset)

    step_to(0)
    faked = {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    config = tmp_path / "site.toml"
    config.write_text("retention_days = 90\n")
    daemon = run("--config", config, env=os.environ | faked)
    now = int(time.time())
    last_week = {"started": now - 7 * 86400, "time": now - 6 * 86400}
    marks = [
        {"type": "job.progress", "job": "revised", "time": last_week["started"] + n, "step": n}
        for n in range(1, 20)
    ]
    sent = ""
    for number, seconds in enumerate((3600, 400 * 86400, -3 * 86400, 0)):
        step_to(seconds)
        eventually(lambda by=seconds: abs(daemon.total("as_of_timestamp_seconds") - now - by) < 900)
        # A clock that is ahead must not make retention seal the job that is revised, even when
        # it has dated a poll.
        assert daemon.json("/v1/events", "NODELIST|STATE\ngx1|idle\n")["accepted"] == 1
        polled_at = daemon.total("as_of_timestamp_seconds")
        eventually(lambda at=polled_at: daemon.total("as_of_timestamp_seconds") > at + 1)
        batch = lines(
            finished_job(f"job-{number}", **last_week),
            finished_job("revised", team=f"team-{9 - number}", **last_week),
            *marks,
        )
        assert daemon.json("/v1/events", batch)["errors"] == []
        sent += batch
    span = ["--from", last_week["started"], "--to", last_week["time"], "--by", "team"]
    actual, expected = report("--url", daemon.url, *span), report("-", *span, stdin=sent)
    for each in (actual, *actual["groups"], expected, *expected["groups"]):
        del each["as_of"]
    assert actual.pop("clusters_without_fault_feed") == []  # only the daemon had the polls
    del expected["clusters_without_fault_feed"]
    assert actual == expected
    assert daemon.stop() == 0


def test_retention_seals_as_the_daemon_runs_and_a_crash_unseals_nothing(run, tmp_path):
    config = tmp_path / "site.toml"
    config.write_text('retention_days = 2\nclock = "event"\ncommit_interval_s = 0.05\n')
    marks = [
        {"type": "job.progress", "job": "old", "time": 1772359200 + 60 * step, "step": step}
        for step in range(1, 50)
    ]
    recent = finished_job("new", started=1773359200, time=1773362800)
    events = lines(*marks, finished_job("old"), recent)
    daemon = run("--config", config)
    daemon.json("/v1/events", events)
    eventually(lambda: daemon.json("/v1/events", lines(marks[0]))["rejected"])
    sealed_by = time.time()
    eventually(lambda: daemon.total("last_commit_timestamp_seconds") > sealed_by)
    daemon.kill()
    restarted = run("--clock", "event")
    assert restarted.json("/v1/events", lines(marks[0]))["errors"][0]["reason"] == "sealed"
    assert restarted.json("/v1/report") == report("-", stdin=events)
