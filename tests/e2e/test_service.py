"""The daemon as a service: notifications, reloads, logs and the environment."""

import json
import os
import re
import signal
import socket
import uuid
from datetime import datetime

import pytest
from harness import (
    PATIENCE_S,
    assert_promtool_accepts,
    environment,
    eventually,
    finished_job,
    fleetpulse,
    lines,
)

SITE = """
[hardware.h100]
cost_per_gpu_hour = {price}
[clusters.default]
boards.msb = {{ limit_watts = {limit_watts} }}
"""
REQUEST = '{"workload": "w", "gpus": 8, "candidates": ["h100"]}'


def reading(watts):
    return {"type": "power.reading", "time": 1772362800, "board": "msb", "watts": watts}


class Systemd:
    """The other end of NOTIFY_SOCKET."""

    def __init__(self, listener, name):
        self.listener, self.name = listener, name
        listener.settimeout(PATIENCE_S)
        listener.bind(name.replace("@", "\0"))

    def until(self, beginning):
        """The messages up to the next one that begins so."""
        messages = [self.listener.recv(4096).decode()]
        while not messages[-1].startswith(beginning):
            assert len(messages) < 1000, messages
            messages.append(self.listener.recv(4096).decode())
        return messages


@pytest.fixture(params=["path", "abstract"])
def systemd(request, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("run") / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        yield Systemd(listener, path if request.param == "path" else f"@{uuid.uuid4().hex}")


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "fleetpulse.toml"
    path.write_text(SITE.format(price=2, limit_watts=1000))
    return path


def hourly_cost(daemon):
    return daemon.json("/v1/predict", REQUEST)["options"][0]["cost_per_hour"]


def limit_watts(daemon):
    return daemon.json("/v1/power")["clusters"][0]["now"]["limit_watts"]


def test_systemd_is_told_of_each_stage(systemd, run):
    daemon = run(env=environment(NOTIFY_SOCKET=systemd.name, WATCHDOG_USEC=60_000_000))
    starting = systemd.until("READY=1")
    assert starting[0] == "STATUS=opening the store"
    assert starting[1].startswith("EXTEND_TIMEOUT_USEC=")
    assert systemd.until("STATUS=")[-1] == f"STATUS=serving on {daemon.url}"
    assert systemd.until("WATCHDOG=1") == systemd.until("WATCHDOG=1") == ["WATCHDOG=1"]
    daemon.process.send_signal(signal.SIGHUP)
    assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", systemd.until("RELOADING")[-1])
    assert systemd.until("READY=1") == ["READY=1"]
    assert daemon.stop() == 0
    systemd.until("STOPPING=1")


def test_a_reload_changes_prices_and_topology_and_names_what_it_cannot(config, run):
    daemon = run("--config", config, "--clock", "event")
    daemon.json("/v1/events", lines(reading(900)))
    assert (hourly_cost(daemon), limit_watts(daemon)) == (16, 1000)

    config.write_text(SITE.format(price=3, limit_watts=2000))
    assert "restart" not in daemon.reload()  # The command line's options still hold.
    assert hourly_cost(daemon) == 24
    eventually(lambda: limit_watts(daemon) == 2000)

    changes = 'time_zone = "Asia/Tokyo"\nrules.stall_factor = 9\n'
    config.write_text(changes + SITE.format(price=4, limit_watts=2000))
    assert "need a restart: time_zone, [rules]\n" in daemon.reload()
    assert hourly_cost(daemon) == 32
    assert daemon.total("config_changes_awaiting_restart") == 2
    assert daemon.json("/v1/report?from=2026-03-01")["from"] == "2026-03-01T00:00:00Z"


def test_a_reload_changes_what_each_team_was_owed(config, run):
    def write_budgets(weight_of_a):
        budgets = f'budgets = [{{team = "a", weight = {weight_of_a}}}, {{team = "b", weight = 1}}]'
        config.write_text(budgets + "\nclusters.default.gpus = 8")

    def owed():
        teams = daemon.json("/v1/share")["teams"]
        return {team["team"]: team["owed_gpu_hours"] for team in teams}["a"]

    write_budgets(1)
    daemon = run("--config", config, "--clock", "event")
    waiting = {"type": "job.submitted", "job": "2", "time": 1772359200, "team": "b", "gpus": 8}
    daemon.json("/v1/events", lines(finished_job("1", team="a"), waiting))
    assert owed() == pytest.approx(4)
    write_budgets(3)
    daemon.reload()
    eventually(lambda: owed() == pytest.approx(6))


def test_a_bad_file_leaves_every_old_setting_in_force(config, run):
    daemon = run("--config", config)
    loaded_at = daemon.total("config_last_reload_success_timestamp_seconds")
    dearer = SITE.format(price=3, limit_watts=1000)
    for mistake, words in [("lsiten = 1", ":1: lsiten"), ('read_token_file = "x"', "No such file")]:
        config.write_text(mistake + dearer)
        assert words in daemon.reload()
        assert hourly_cost(daemon) == 16
        assert "\nfleetpulse_config_last_reload_successful 0\n" in daemon.scrape()
        assert daemon.total("config_last_reload_success_timestamp_seconds") == loaded_at
    config.write_text(dearer)
    daemon.reload()
    assert (hourly_cost(daemon), daemon.total("config_last_reload_successful")) == (24, 1)
    assert_promtool_accepts(daemon.scrape())


def test_a_new_alias_reaches_the_predictors_history(config, run):
    daemon = run("--config", config)
    runs = [finished_job(f"{n}", workload="w", hardware="big", throughput=500) for n in range(5)]
    daemon.json("/v1/events", lines(*runs))
    assert daemon.json("/v1/predict", REQUEST)["options"][0]["history_runs"] == 0
    config.write_text('hardware.h100.aliases = ["big"]')
    daemon.reload()
    assert daemon.json("/v1/predict", REQUEST)["options"][0]["history_runs"] == 5
    eventually(lambda: daemon.total("model_rows") == 5)


def test_bodies_bound_for_kafka_are_screened_by_the_reloaded_limits(topics, run):
    topics.configure(SITE.format(price=2, limit_watts=1000))
    daemon = run("--config", topics.config)
    assert daemon.json("/v1/events", lines(reading(5000)))["rejected"] == 1
    topics.config.write_text(topics.config.read_text().replace("= 1000", "= 9000"))
    assert "restart" not in daemon.reload()
    eventually(lambda: daemon.json("/v1/events", lines(reading(5000)))["accepted"] == 1)


def test_variables_override_the_file_and_options_override_both(config, launch, store):
    config.write_text('data_dir = "elsewhere"')
    env = environment(FLEETPULSE_DATA_DIR=store, FLEETPULSE_LISTEN="localhost:0")
    daemon = launch("run", "--config", config, env=env)
    assert f"its store in {store}," in daemon.log()
    assert "from the environment: FLEETPULSE_DATA_DIR, FLEETPULSE_LISTEN" in daemon.log()
    checked = json.loads(fleetpulse("check-config", "--json", config, env=env).stdout)
    assert (checked["data_dir"], checked["listen"]) == (str(store), "localhost:0")


def test_a_json_log_is_json_to_its_last_word(config, run, store):
    env = environment(FLEETPULSE_LOG_FORMAT="json")
    daemon = run("--config", config, env=env)
    config.write_text('"two\\nlines" = 1')
    daemon.reload()
    second = fleetpulse("run", "--data-dir", store, "--listen", "127.0.0.1:0", env=env, status=1)
    records = [json.loads(line) for line in (daemon.log() + second.stderr).splitlines()]
    assert {tuple(record) for record in records} == {("time", "level", "message")}
    assert all(datetime.fromisoformat(record["time"]).tzinfo for record in records)
    reload, failure = (record["message"] for record in records if record["level"] == "error")
    assert "two\nlines" in reload
    assert str(store) in failure


@pytest.mark.parametrize(("inode_offset", "beginning"), [(0, "<6>"), (1, r"\S+Z info ")])
def test_a_log_that_goes_to_the_journal_has_priorities_and_no_times(
    inode_offset, beginning, run, tmp_path
):
    log = tmp_path / "daemon-0.log"
    log.touch()
    stream = os.stat(log)
    daemon = run(env=environment(JOURNAL_STREAM=f"{stream.st_dev}:{stream.st_ino + inode_offset}"))
    assert re.search(f"^{beginning}fleetpulse .* is listening", daemon.log(), re.MULTILINE)
