"""What each command prints, and how it exits."""

import itertools
import json
import os
import re
import shlex
import signal
import subprocess
from unittest.mock import ANY

import pytest
from harness import (
    EXAMPLES,
    PROGRAM,
    assert_promtool_accepts,
    environment,
    eventually,
    finished_job,
    fleetpulse,
    lines,
    report,
)

CASE = EXAMPLES / "checkpoint-recovery.jsonl"
ONE_BAD_LINE = lines(finished_job("a"), finished_job("b", gpus=-1), finished_job("c"))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "Usage"),
        (["reprot"], "did you mean 'report'?"),
        (["report", CASE, "--clutser", "x"], "did you mean '--cluster'?"),
        (["report"], "one of FILE"),
        (["report", CASE, "--data-dir", "x"], "one of FILE"),
        (["report", CASE, "--by", "teem"], "did you mean 'team'?"),
        (["report", CASE, "--from", "yesterday"], "--from: 'yesterday' is not a time"),
        (["report", CASE, "--from", "2026-03-02", "--to", "2026-03-01"], "before it begins"),
        (["report", CASE, "--config", "missing.toml"], "missing.toml"),
        (["send", CASE], "one of --brokers and --url"),
        (["predict"], "one of --data-dir and --url"),
        (["ingest"], "FILE"),
        (["send", CASE, "--slurm"], "give it to `run`, `collect`, `ingest`"),
        (["collect", "--set", "interval_s=1"], "need --slurm"),
        (["run", "--listen", "9840"], "HOST:PORT"),
        (["run", "--listen", "127.0.0.1:0", "--clock", "sundial"], "wall, event"),
        (["simulate", "--gpus", "1"], "gpus"),
        (["simulate", "--days", "0"], "--days"),
        (["check-config"], "--config"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(args, words):
    done = fleetpulse(*args, status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_version_and_help_go_to_stdout():
    assert re.fullmatch(r"fleetpulse \d+\.\d+\.\d+\n", fleetpulse("--version").stdout)
    assert "--by" in fleetpulse("report", "--help").stdout


def test_a_file_that_cannot_be_read_fails_before_anything_is_stored(tmp_path, store):
    for path, words in ((tmp_path / "missing", "No such file"), (tmp_path, "Is a directory")):
        done = fleetpulse("ingest", "--data-dir", store, CASE, path, status=1)
        assert f"cannot read {path}: {words}" in done.stderr
    assert not store.exists()


@pytest.mark.parametrize("command", ["report", "predict", "train", "rebuild"])
def test_a_missing_store_fails_and_is_not_created(command, store):
    assert str(store) in fleetpulse(command, "--data-dir", store, status=1).stderr
    assert not store.exists()


def test_output_that_cannot_be_written_fails():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "report", CASE], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"cannot write" in done.stderr


def test_rejected_input_exits_3_with_its_line_and_the_rest_counts(store):
    done = fleetpulse("ingest", "--data-dir", store, "--json", "-", stdin=ONE_BAD_LINE, status=3)
    assert re.fullmatch(r"stdin:2: .*gpus.*\n", done.stderr)
    assert json.loads(done.stdout) == {"accepted": 2, "rejected": 1, "skipped": 0, "import": ANY}
    assert report("--data-dir", store)["attempts"] == 2
    assert "2 attempts" in fleetpulse("report", "-", stdin=ONE_BAD_LINE, status=3).stdout


def test_send_gives_the_files_own_line_for_what_the_daemon_rejects(run, tmp_path):
    config = tmp_path / "site.toml"
    config.write_text("[clusters.east]\nboards.msb = { limit_watts = 1000 }\n")
    daemon = run("--config", config)
    readings = "type,time,board,watts\npower.reading,1772359200,msb,900\n\n"
    readings += "power.reading,1772359260,msb,9000\n"
    done = fleetpulse("send", "--url", daemon.url, "--cluster=east", "-", stdin=readings, status=3)
    assert done.stderr.startswith("stdin:4: ")
    assert done.stdout == "Sent 1 event and rejected 1.\n"


def test_send_passes_on_lines_from_a_pipe_that_stays_open(run):
    daemon = run()
    command = [PROGRAM, "send", "--url", daemon.url, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as sender:
        sender.stdin.write(lines(finished_job("a")))
        sender.stdin.flush()
        daemon.wait_for_events(1)
    assert sender.returncode == 0


def test_report_is_the_same_from_files_a_store_and_a_daemon(fleet, store, run):
    daemon = run("--clock", "event")
    fleetpulse("send", "--url", daemon.url, fleet)
    for options in (["--by", "team"], ["--json", "--by", "day", "--from", "2026-01-01T05:30"]):
        from_file = fleetpulse("report", fleet, *options).stdout
        assert fleetpulse("report", "--url", daemon.url, *options).stdout == from_file
        assert fleetpulse("report", "--data-dir", store, *options).stdout == from_file


@pytest.mark.parametrize(
    "key", ["cluster", "hardware", "class", "team", "user", "run", "job", "hour", "day"]
)
def test_groups_add_up_to_the_whole(key, fleet):
    whole = report(fleet, "--by", key)
    parts = [group["gpu_hours"]["allocated"] for group in whole["groups"]]
    assert sum(parts) == pytest.approx(whole["gpu_hours"]["allocated"])


def test_the_table_leads_with_goodput_and_mtbi():
    head = fleetpulse("report", CASE).stdout.splitlines()[2:4]
    assert head[0].split() == ["Goodput", "70.4%"]
    assert "142 GPU-hours (95% interval 25.5 to 5,609)" in head[1]


def test_the_table_says_what_is_unknown():
    assert "did you mean 'default'?" in fleetpulse("report", CASE, "--cluster", "defualt").stdout
    assert "no job 'nobody'" in fleetpulse("report", CASE, "--job", "nobody").stdout
    assert "no events" in fleetpulse("report", "-").stdout
    assert "no fault feed" in fleetpulse("report", "-", stdin=lines(finished_job("a"))).stdout


@pytest.mark.parametrize("args", [["ingest", CASE], ["train"], ["rebuild"]])
def test_a_store_that_a_daemon_holds_points_to_send(args, run, store):
    run()
    stderr = fleetpulse(*args, "--data-dir", store, status=1).stderr
    assert "daemon" in stderr
    assert "fleetpulse send" in stderr


def test_rebuild_changes_no_figure(fleet, store):
    fleetpulse("ingest", "--data-dir", store, fleet)
    before = report("--data-dir", store, "--by", "job")
    fleetpulse("rebuild", "--data-dir", store)
    assert report("--data-dir", store, "--by", "job") == before


def test_predict_answers_line_for_line_from_a_store_or_a_daemon(store, run):
    rates = {"h100": 400, "a100": 100}
    history = [
        finished_job(f"{hardware}-{index}", workload="w", hardware=hardware, throughput=rate)
        for hardware, rate in rates.items()
        for index in range(5)
    ]
    fleetpulse("ingest", "--data-dir", store, "-", stdin=lines(*history))
    assert json.loads(fleetpulse("train", "--data-dir", store, "--json").stdout)["rows"] == 10
    good = lines({"workload": "w", "gpus": 8, "objective": "time"})
    requests = good + lines({"gpus": "many"}) + good
    for source in (["--data-dir", store], ["--url", run().url]):
        done = fleetpulse("predict", *source, "--json", stdin=requests, status=3)
        first, error, last = map(json.loads, done.stdout.splitlines())
        assert [option["hardware"] for option in first["options"]] == list(rates)
        assert (error["line"], error["field"], last) == (2, "gpus", first)
        assert "80% interval" in fleetpulse("predict", *source, stdin=good).stdout


def test_simulate_depends_on_its_seed_alone():
    def events(seed):
        return fleetpulse("simulate", "--gpus", 128, "--days", 0.2, "--seed", seed).stdout

    assert events(1) == events(1) != events(2)


def test_check_config_names_the_nearest_key(tmp_path):
    config = tmp_path / "site.toml"
    config.write_text("[hardware.h100]\ncost_per_gpu_hour = 2.5\n")
    assert "1 hardware type" in fleetpulse("check-config", config).stdout
    config.write_text("[hardware.h100]\ncost_per_gpu_huor = 2.5\n")
    assert "cost_per_gpu_hour" in fleetpulse("check-config", "--config", config, status=2).stderr


def test_all_that_the_demo_suggests_works_and_it_cleans_up(launch, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    demo = launch("demo", "--gpus", 1024, "--days", 1, env=os.environ | {"TMPDIR": str(scratch)})
    printed = eventually(lambda: "is simulated" in demo.log() and demo.log())
    assert "Goodput" in printed
    answers = {}
    for _, url, *body in map(shlex.split, re.findall(r"^  (curl .*)", printed, re.MULTILINE)):
        target = url.removeprefix(demo.url)
        status, _, answers[target] = demo.request(target, body[-1] if body else None)
        assert status == 200, url
    assert_promtool_accepts(answers["/metrics"])
    options = json.loads(answers["/v1/predict"])["options"]
    assert options[0]["throughput_per_cost"] > options[1]["throughput_per_cost"] > 0
    demo.wait_for_events(1)
    assert demo.stop(signal.SIGINT) == 0
    assert list(scratch.iterdir()) == []


def test_the_demo_ends_after_its_duration():
    args = ["--gpus", 64, "--days", 0.1, "--listen", "127.0.0.1:0", "--duration", 0]
    assert "is simulated" in fleetpulse("demo", *args).stdout


def test_a_job_on_a_node_ends_its_fault_in_every_figure_and_any_order():
    fault = {"type": "gpu.fault", "node": "n1", "xid": 79, "time": "2026-03-01T09:00:00Z"}
    up = {"type": "node.state", "node": "n1", "state": "up", "time": "2026-03-20T09:00:00Z"}
    job = finished_job("at-ten", nodes="n1")
    for events in [(fault, job), *itertools.permutations([fault, job, up])]:
        faults = report("-", stdin=lines(*events))["faults"]
        answer = fleetpulse("availability", "--json", "-", stdin=lines(*events)).stdout
        [outage] = json.loads(answer)["outages"]
        assert (faults["repairs"], faults["mttr_hours"], outage["hours"]) == (1, 1, 1)
    events = lines(fault, job, up)
    for bound, repairs in (("--to", 1), ("--from", 0)):
        assert report("-", bound, "2026-03-02", stdin=events)["faults"]["repairs"] == repairs


def test_an_unknown_failure_rate_is_left_out():
    up = {"type": "node.state", "node": "n1", "state": "up", "time": "2026-03-20T09:00:00Z"}
    assert "0 down; 0 failures\n" in fleetpulse("nodes", "-", stdin=lines(up)).stdout


def test_the_environment_names_the_daemon_for_a_command_with_nothing_else(run, tmp_path):
    daemon = run("--clock", "event")

    def ask(*args, **options):
        return fleetpulse(*args, env=environment(FLEETPULSE_URL=daemon.url), **options)

    ask("send", CASE)
    eventually(lambda: daemon.json("/v1/report")["attempts"] == 2)
    for command in (
        ["plan", "checkpoint", "--gpus", 64],
        ["undo", CASE.name],
        ["erase", "--cluster", "default"],
    ):
        assert ask(*command).stdout == fleetpulse(*command, "--url", daemon.url).stdout
    assert "throughput model" in ask("models").stdout
    assert "llm-7b" in ask("export").stdout
    assert '"line":1' in ask("predict", "--json", stdin="{", status=3).stdout
    assert "backup_dir" in ask("backup", status=1).stderr
    assert "too much work for a daemon" in ask("replay", "--policy", "fairshare", status=2).stderr

    # What has its own input, even an empty one, is not redirected.
    ask("erase", "--cluster", "default", "--data-dir", "", "--yes", status=2)
    (tmp_path / "site.toml").write_text('data_dir = "elsewhere"\nbackup_dir = "backups"')
    assert "elsewhere" in ask("backup", "--config", tmp_path / "site.toml", status=1).stderr
    daemon.stop()
    ask("plan", "checkpoint", "--gpus", 64, "--mtbi-gpu-hours", 50000)
    ask("plan", "spares", "--gpus", 64)
