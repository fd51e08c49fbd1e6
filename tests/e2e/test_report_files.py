"""`report --csv` and `--html`, and progress on a terminal. test_page.py opens the HTML."""

import csv
import os
import pty
import select
import subprocess

import pytest
from harness import PATIENCE_S, PROGRAM, finished_job, fleetpulse, lines, report


def csv_rows(*args, stdin=""):
    printed = fleetpulse("report", "--csv", *args, stdin=stdin).stdout
    return list(csv.DictReader(printed.splitlines()))


def test_csv_has_a_row_for_each_group_with_the_figures_of_the_json(fleet):
    groups = report(fleet, "--by", "hardware")["groups"]
    rows = csv_rows(fleet, "--by", "hardware")
    assert [row["hardware"] for row in rows] == [group["key"] for group in groups]
    for row, group in zip(rows, groups, strict=True):
        for bucket, hours in group["gpu_hours"].items():
            assert float(row[f"{bucket}_gpu_hours"]) == hours
        causes = [int(count) for name, count in row.items() if name.startswith("cause_")]
        assert sum(causes) == int(row["interruptions_all"]) == group["interruptions"]["all"]


def test_csv_without_groups_is_one_row_in_which_the_unknown_is_empty():
    (row,) = csv_rows("-", stdin=lines(finished_job("a")))
    assert (row["allocated_gpu_hours"], row["goodput"], row["stranded_watts"]) == ("8", "", "")


def test_no_name_becomes_a_formula_or_a_second_cell():
    formulas = ["=cmd()", "+1", "-1", "@SUM(A1)"]
    others = ["<script>", 'a,"b";=c', "née-1"]
    rows = csv_rows("-", "--by", "job", stdin=lines(*map(finished_job, formulas + others)))
    assert {row["job"] for row in rows} == {f"'{name}" for name in formulas} | set(others)


def test_csv_says_on_stderr_why_it_is_empty():
    done = fleetpulse("report", "--csv", "--cluster", "x", "-", stdin=lines(finished_job("a")))
    assert "no cluster 'x' is known" in done.stderr


def test_html_is_the_same_from_files_and_from_a_daemon(run):
    events = lines(finished_job("a"))
    daemon = run("--clock", "event")
    daemon.json("/v1/events", events)
    html = fleetpulse("report", "--html", "-", "-", stdin=events).stdout
    assert html.startswith("<!doctype html>")
    assert html == fleetpulse("report", "--html", "-", "--url", daemon.url).stdout


def test_html_of_one_cluster_names_no_other():
    events = lines(finished_job("a", cluster="east"), finished_job("b", cluster="skunkworks"))
    html = fleetpulse("report", "--html", "-", "--cluster", "east", "-", stdin=events).stdout
    assert '"cluster":"east"' in html
    assert "skunkworks" not in html


def test_html_does_not_overwrite_events_that_were_meant_as_input(tmp_path):
    events = tmp_path / "monday.jsonl"
    events.write_text(lines(finished_job("a")))
    assert "will not replace" in fleetpulse("report", "--html", events, "-", status=2).stderr
    assert events.read_text() == lines(finished_job("a"))


@pytest.mark.parametrize("path", ["/dev/full", "missing/report.html"])
def test_html_that_cannot_be_written_is_a_failure(tmp_path, path):
    done = fleetpulse("report", "--html", tmp_path / path, "-", status=1)
    assert f"cannot write {tmp_path / path}: No s" in done.stderr


def test_a_long_read_shows_progress_on_a_terminal_and_then_erases_it():
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [PROGRAM, "report", "--json", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        for _ in range(PATIENCE_S * 10):
            process.stdin.write(lines(finished_job("a")).encode())
            process.stdin.flush()
            if select.select([screen], [], [], 0.1)[0]:
                break
    os.set_blocking(screen, False)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b" MB of stdin" in shown
    assert shown.endswith(b"\r\x1b[K")
