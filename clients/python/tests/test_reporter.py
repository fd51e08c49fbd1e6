"""The reporter's promises to a training loop, while the other end misbehaves."""

import copy
import pickle
import random
import sys
import threading

import pytest
from harness import PATIENCE_S, eventually
from support import finish

from fleetpulse import Reporter, _sender
from fleetpulse._training import Training


def steps_of(events):
    return [event["step"] for event in events]


def test_progress_is_thinned_to_the_latest_and_precedes_a_checkpoint(stand_in):
    with Reporter(stand_in.url, interval_s=3600) as reporter:
        reporter.resumed(0)
        for step in range(1, 10_001):
            reporter.progress(step)
            if step == 4000:
                reporter.checkpointed(step)
    assert steps_of(stand_in.of_type("progress")) == [4000, 10_000]
    assert steps_of(stand_in.of_type("checkpoint")) == [4000]


def test_progress_carries_the_time_when_its_step_was_first_told(stand_in, monkeypatch):
    with Reporter(stand_in.url, interval_s=3600) as reporter:
        reporter.resumed(0)
        for now in (1772359200.5, 1772359209.0):
            with monkeypatch.context() as patch:
                patch.setattr("time.time", lambda now=now: now)
                reporter.progress(1)
    assert [event["time"] for event in stand_in.of_type("progress")] == [1772359200500]


def test_other_ranks_start_no_thread_and_say_nothing(stand_in, monkeypatch, caplog):
    monkeypatch.setenv("RANK", "3")
    before = set(threading.enumerate())
    with Reporter(stand_in.url) as reporter, reporter.checkpointing(1):
        reporter.resumed(0)
        assert set(threading.enumerate()) <= before
    assert (stand_in.requests, caplog.messages) == ([], [])


def test_a_long_outage_costs_the_oldest_progress_and_no_checkpoint(stand_in, monkeypatch, caplog):
    monkeypatch.setattr(_sender, "BUFFER_EVENTS", 20)
    monkeypatch.setattr(_sender, "_BATCH_EVENTS", 1)
    working, stand_in.answer = stand_in.answer, (503, {"detail": "too many bodies are waiting"})
    reporter = Reporter(stand_in.url)
    reporter.resumed(0)
    eventually(lambda: len(stand_in.requests) >= 2)
    reporter.checkpointed(0)
    for step in range(1, 101):
        reporter.progress(step)
        reporter._session._send_progress()
    eventually(lambda: len(caplog.messages) == 2)
    stand_in.answer = working
    eventually(lambda: stand_in.events)
    reporter.close(timeout_s=PATIENCE_S)

    assert steps_of(stand_in.of_type("progress")) == list(range(81, 101))
    assert [len(stand_in.of_type(kind)) for kind in ("started", "resumed", "checkpoint")] == [1] * 3
    outage, overflow = caplog.messages
    assert "too many bodies" in outage
    assert "buffer is full" in overflow


@pytest.mark.parametrize("variable", ["FLEETPULSE_URL", "FLEETPULSE_KAFKA_BROKERS"])
def test_a_server_that_hangs_holds_up_neither_training_nor_exit(variable, hung_url, python):
    address = hung_url if variable.endswith("URL") else hung_url.removeprefix("http://")
    program = """
import fleetpulse
fleetpulse._sinks._TIMEOUT_S = 3600
fleetpulse._reporter._CLOSE_TIMEOUT_S = 0.1
reporter = fleetpulse.Reporter()
for step in range(30_000):
    reporter.progress(step)
    reporter.checkpointed(step)
"""
    _, err = finish(python("-c", program, **{variable: address}))
    assert "events were not sent" in err
    assert "nothing will be reported" not in err


def test_a_signal_handler_may_checkpoint_and_close_in_the_middle_of_a_call(stand_in, python):
    program = """
import itertools, signal, fleetpulse
reporter = fleetpulse.Reporter()
def on_notice(*_):
    reporter.checkpointed(7)
    reporter.close(timeout_s=90)
    raise SystemExit
signal.signal(signal.SIGALRM, on_notice)
signal.setitimer(signal.ITIMER_REAL, 0.02)
for step in itertools.count():
    reporter.progress(step)
    reporter.paused(duration_s=0)
"""
    assert finish(python("-c", program, FLEETPULSE_URL=stand_in.url)) == ("", "")
    assert steps_of(stand_in.of_type("checkpoint")) == [7]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "FLEETPULSE_URL"),
        ({"url": "pulse:9840"}, "not a URL"),
        ({"url": 9840}, "int"),
        ({"url": "{dead}", "interval_s": 0}, "interval_s"),
        ({"url": "{secure}", "ca_file": "/no/such.pem"}, "/no/such.pem"),
        ({"brokers": "{address}"}, "confluent-kafka"),
    ],
)
def test_bad_settings_are_a_warning(settings, cause, dead_url, caplog, monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    address = dead_url.removeprefix("http://")
    places = {"{dead}": dead_url, "{secure}": f"https://{address}", "{address}": address}
    with Reporter(**{name: places.get(value, value) for name, value in settings.items()}) as off:
        off.progress(1)
    assert "nothing will be reported" in caplog.messages[0]
    assert cause in caplog.messages[0]


def test_bad_arguments_raise_nothing_and_spoil_no_later_event(stand_in, caplog):
    circular = {}
    circular["self"] = circular
    with Reporter(stand_in.url, tokne="hunter2") as reporter:
        reporter.resumed(0, features=circular)
        for _ in range(3):
            reporter.progress(None)
        reporter.paused(10)
        with reporter.checkpointing("last"):
            pass
        reporter.progress(7.0, throughput=float("nan"))
    [progress] = stand_in.of_type("progress")
    assert (progress["step"], "throughput" in progress) == (7, False)
    assert steps_of(stand_in.of_type("resumed")) == [0]
    assert caplog.text.count("Reporter.progress did nothing") == 1
    assert "'tokne'" in caplog.text
    assert "hunter2" not in caplog.text + str(stand_in.events)


def test_a_save_that_raises_is_no_checkpoint(stand_in):
    with (
        pytest.raises(OSError, match="disk full"),
        Reporter(stand_in.url) as reporter,
        reporter.checkpointing(5),
    ):
        raise OSError("disk full")
    assert stand_in.of_type("checkpoint") == []
    assert stand_in.of_type("paused")[0]["reason"] == "failed checkpoint"
    assert [(end["state"], end["reason"]) for end in stand_in.of_type("ended")] == [
        ("failed", "OSError")
    ]


def test_a_copy_is_silent_and_holds_no_token(stand_in):
    with Reporter(stand_in.url, token="hunter2") as reporter:
        assert b"hunter2" not in pickle.dumps(reporter)
        assert "hunter2" not in repr(reporter)
        with copy.deepcopy(reporter) as twin:
            twin.resumed(5)
    assert [event["type"] for event in stand_in.events] == ["job.started", "job.ended"]


def test_retries_leave_the_trainers_random_numbers_alone(dead_url, caplog):
    state = random.getstate()
    with Reporter(dead_url):
        eventually(lambda: caplog.messages)
    assert random.getstate() == state


def test_none_leaves_a_found_descriptor_to_the_scheduler(stand_in, monkeypatch):
    for name, value in {"JOB_ID": "7", "GPUS": "8", "JOB_NODELIST": "gx01"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with Reporter(stand_in.url, gpus=None) as reporter:
        reporter.resumed(0)
    assert {(event["type"], event.get("gpus")) for event in stand_in.events} == {
        ("job.resumed", None)
    }
    assert stand_in.events[0]["nodes"] == "gx01"


@pytest.mark.parametrize(
    ("ending", "status", "state"),
    [
        ("reporter.progress(10)", 0, "completed"),
        ("pass", 0, "cancelled"),
        ("1 / 0", 1, "failed"),
        ("raise MemoryError", 1, "oom"),
        ("with reporter: raise SystemExit(2)", 2, "failed"),
    ],
)
def test_exit_sends_the_last_step_and_how_the_job_ended(ending, status, state, stand_in, python):
    program = f"""
import fleetpulse
reporter = fleetpulse.Reporter(total_steps=10)
reporter.resumed(0)
reporter.progress(4)
{ending}
"""
    finish(python("-c", program, FLEETPULSE_URL=stand_in.url), status)
    assert [end["state"] for end in stand_in.of_type("ended")] == [state]
    assert steps_of(stand_in.of_type("progress")) == [10 if state == "completed" else 4]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_of_multiprocessing_reports_to_its_end(method, stand_in, python, tmp_path):
    (tmp_path / "train.py").write_text(f"""
import multiprocessing, fleetpulse
def train():
    reporter = fleetpulse.Reporter(total_steps=10)
    reporter.resumed(0)
    reporter.progress(4)
    1 / 0
if __name__ == "__main__":
    multiprocessing.get_context("{method}").Process(target=train).start()
""")
    finish(python(tmp_path / "train.py", FLEETPULSE_URL=stand_in.url))
    assert steps_of(stand_in.of_type("progress")) == [4]
    # Newer Pythons have swallowed the exception by the time that the child ends.
    assert [end["state"] for end in stand_in.of_type("ended")] in (["failed"], ["cancelled"])


def test_the_next_training_of_a_sweep_does_not_undo_the_last(run, monkeypatch):
    daemon = run()
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setattr(Training, "_one_has_finished", False)
    now = 1772359200
    monkeypatch.setattr("time.time", lambda: now)
    for _ in range(2):
        training = Training({"url": daemon.url, "gpus": 1})
        training.begin(0, 0, {"total_steps": 100})
        now += 3600
        training.reporter.progress(100)
        training.end()
        now += 120
    daemon.json("/v1/events", f'{{"type":"job.ended","job":7,"time":{now},"state":"completed"}}')
    ledger = daemon.json("/v1/jobs/default/7")["ledger"]
    assert (ledger["gpu_hours"]["lost"], ledger["interruptions"]["all"]) == (0, 0)
    assert ledger["gpu_hours"]["productive"] >= 2
