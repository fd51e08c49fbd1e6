"""One mistake gets one message, and the counts stay true."""

import json

import pytest
from harness import fleetpulse

UNKNOWN = "a,b,c\n" + "".join(f"x{n},{n},2026-03-01 10:00\n" for n in range(2000))


@pytest.mark.parametrize("command", ["decode", "report", "backtest"])
def test_unknown_headings_are_one_message(command):
    message, more = fleetpulse(command, "-", stdin=UNKNOWN, status=3).stderr.splitlines()
    assert message.startswith("stdin:1: ")
    assert '"a", "b", "c"' in message
    assert "--map time=c" in message
    assert "1,999 more" in more


def test_like_rejections_are_summed_up_and_hide_no_other(tmp_path):
    rows = [f"job.started,1772359200,j{n},many-{n}" for n in range(500)]
    table = "\n".join(["type,time,job,gpus", *rows, "job.started,1772359200,,8"])
    done = fleetpulse("ingest", "--json", "--data-dir", tmp_path, "-", stdin=table, status=3)
    assert json.loads(done.stdout)["rejected"] == 501
    *first, other, more = done.stderr.splitlines()
    assert [line.split(":")[1] for line in first] == ["2", "3", "4", "5", "6"]
    assert other == "stdin:502: job is missing"
    assert "495 more" in more


def test_a_line_of_a_command_that_passes_for_a_row_is_not_quoted():
    table = (
        "JobIDRaw|State|Start|End|AllocTRES|SubmitLine\n"
        '2|COMPLETED|1772359200|1772362800|gres/gpu=8|sbatch --wrap "cat x\n'
        'mysql -phunter2 | a | b | c | d | e"\n'
    )
    complaint = fleetpulse("decode", "-", stdin=table, status=3).stderr
    assert "JobIDRaw" in complaint
    assert "hunter2" not in complaint
