"""Retention, backups, and the stores of earlier releases."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest
from harness import (
    PROGRAM,
    ROOT,
    assert_agrees,
    eventually,
    finished_job,
    fleetpulse,
    lines,
    report,
)

STORES = ROOT / "tests" / "stores"
QUESTIONS = ["/v1/report?by=class", "/v1/report?by=day", "/v1/jobs/east/2", "/v1/rejected"]
INFERENCE_SAMPLE = {
    "type": "inference.sample",
    "time": 1767225600,
    "model": "m",
    "hardware": "h100",
}
INFERENCE_SAMPLE |= {"prompt_tokens": 100, "output_tokens": 10, "ttft_s": 0.1, "tpot_s": 0.02}


@pytest.fixture(scope="module")
def old_events():
    return fleetpulse("simulate", "--gpus", 64, "--days", 3, "--seed", 3).stdout


def seal_history(store, events, run, config):
    """Loads the events, and gives a daemon that has sealed their first day."""
    fleetpulse("ingest", "--data-dir", store, "-", stdin=events)
    config.write_text('clock = "event"\nretention_days = 1\ncommit_interval_s = 3600\n')
    daemon = run("--config", config)
    first_progress = next(line for line in events.splitlines() if '"job.progress"' in line)
    eventually(lambda: daemon.json("/v1/events", first_progress)["rejected"])
    return daemon


def test_retention_seals_old_jobs_and_changes_no_figure(store, old_events, run, tmp_path):
    expected = report("-", "--by", "job", stdin=old_events)
    daemon = seal_history(store, old_events, run, tmp_path / "site.toml")
    assert daemon.json("/v1/rejected")["rejected"][0]["reason"] == "sealed"
    assert_agrees(daemon.json("/v1/report?by=job"), expected)
    assert daemon.stop() == 0
    assert "Kept what retention has sealed of" in fleetpulse("rebuild", "--data-dir", store).stdout
    assert_agrees(report("--data-dir", store, "--by", "job"), expected)


def test_a_restored_daemon_catches_up_from_kafka(fleet, topics, run, store, tmp_path):
    events = fleet.read_text().splitlines(keepends=True)
    half = len(events) // 2
    topics.config.write_text('backup_dir = "backups"\n' + topics.config.read_text())
    daemon = run("--config", topics.config)
    topics.send("-", stdin="".join(events[:half]))
    daemon.wait_for_events(half // 2)
    assert "Took and verified backup 1" in fleetpulse("backup", "--url", daemon.url).stdout
    assert "--url" in fleetpulse("backup", "--data-dir", store, "--to", tmp_path, status=1).stderr
    daemon.wait_for_events(half)
    eventually(lambda: report("--data-dir", store) == daemon.json("/v1/report"))
    assert [each["id"] for each in daemon.json("/v1/backup?keep=1", "")["backups"]] == [2]
    topics.send("-", stdin="".join(events[half:]))
    daemon.kill()

    shutil.rmtree(store)
    fleetpulse("restore", "--config", topics.config, "--data-dir", store)
    daemon = run("--config", topics.config)
    eventually(daemon.is_ready)
    assert report("--url", daemon.url, "--by", "job") == report(fleet, "--by", "job")
    assert daemon.total("events_total") == len(events) - half


def test_a_daemon_without_a_backup_folder_says_so(run):
    assert "backup_dir" in run().json("/v1/backup", "", status=409)["detail"]


@pytest.mark.skipif("FLEETPULSE_WRITE_STORE" not in os.environ, reason="only for a new format")
def test_write_a_store_of_this_format(store, old_events, run, tmp_path):
    """It has sealed and running jobs, a model, a rejection, and a body still in its journal."""
    daemon = seal_history(store, old_events + lines(INFERENCE_SAMPLE), run, tmp_path / "site.toml")
    assert daemon.stop() == 0
    fleetpulse("train", "--data-dir", store)
    daemon = run("--config", tmp_path / "site.toml")
    daemon.json(
        "/v1/events", lines(finished_job("in-journal", time=1767400000, started=1767390000))
    )
    expected = {question: daemon.json(question) for question in QUESTIONS}
    daemon.kill()

    name = f"format-{(store / 'format-version').read_text().strip()}"
    (STORES / f"{name}.json").write_text(json.dumps(expected) + "\n")
    with tarfile.open(STORES / f"{name}.tar.xz", "w:xz") as archive:
        for file in sorted(store.rglob("*")):
            if file.is_file() and not file.name.startswith("LOG"):
                entry = tarfile.TarInfo(str(file.relative_to(store)))
                entry.size = file.stat().st_size
                with file.open("rb") as content:
                    archive.addfile(entry, content)


def assert_opens_whole(run, name):
    daemon = run("--clock", "event")
    for question, answer in json.loads((STORES / f"{name}.json").read_text()).items():
        assert_agrees(daemon.json(question), answer)
    assert "Ignoring" not in daemon.log()
    assert daemon.stop() == 0


@pytest.mark.parametrize("archive", sorted(STORES.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_released_store_opens_whole(archive, store, run):
    shutil.unpack_archive(archive, store)
    for _ in ("as it was written", "rebuilt"):
        assert_opens_whole(run, archive.name.removesuffix(".tar.xz"))
        fleetpulse("rebuild", "--data-dir", store)


@pytest.mark.parametrize(
    "line", ["migrating", "recomputing", "10%", "50%", "90%", "recomputed all"]
)
def test_a_migration_shows_its_progress_and_survives_a_kill(line, store, run):
    shutil.unpack_archive(STORES / "format-1.tar.xz", store)
    command = [PROGRAM, "rebuild", "--data-dir", store]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as migration:
        assert any(line in logged for logged in migration.stderr)
        migration.kill()
    assert_opens_whole(run, "format-1")


def test_backing_up_and_restoring_an_older_store_keeps_its_format(store, run, tmp_path):
    """So there is a way back to the older release."""
    old, backups = tmp_path / "old", tmp_path / "backups"
    shutil.unpack_archive(STORES / "format-1.tar.xz", old)
    fleetpulse("backup", "--data-dir", old, "--to", backups)
    fleetpulse("restore", "--from", backups, "--data-dir", store)
    assert [(each / "format-version").read_text() for each in (old, store)] == ["1\n"] * 2
    assert sorted(os.listdir(store / "models")) == sorted(os.listdir(old / "models"))
    assert_opens_whole(run, "format-1")


def test_an_older_store_takes_this_format_once_it_is_written(store):
    shutil.unpack_archive(STORES / "format-1.tar.xz", store)
    report("--data-dir", store)
    assert (store / "format-version").read_text() == "1\n"
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(finished_job("a")))
    assert (store / "format-version").read_text() == "2\n"


def test_this_format_has_a_store_checked_in(store):
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(finished_job("a")))
    assert (STORES / f"format-{(store / 'format-version').read_text().strip()}.tar.xz").exists()
