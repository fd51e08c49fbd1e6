"""Runs each folder of tests/cases, whose README describes them."""

import json
import math
import shutil
import subprocess

import pytest
from harness import PATIENCE_S, PROGRAM, ROOT

CASES = sorted(file.parent for file in (ROOT / "tests" / "cases").glob("*/case.json"))


def look_up(value, path):
    for key in path.split("."):
        value = value[int(key)] if isinstance(value, list) else value[key]
    return value


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_case(folder, tmp_path):
    case = json.loads((folder / "case.json").read_text())
    done = subprocess.run(
        [PROGRAM, *case["command"]],
        cwd=shutil.copytree(folder, tmp_path / "case"),
        input="",
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )
    statuses = case.get("exit", range(4) if "expect_message" in case else [0])
    assert done.returncode in statuses, done.stderr
    assert len(done.stderr.splitlines()) <= case.get("max_message_lines", math.inf), done.stderr

    lines = [json.loads(line) for line in done.stdout.splitlines()]
    answer = lines[0] if len(lines) == 1 else lines
    for path, expected in case.get("expect", {}).items():
        actual = look_up(answer, path)
        if isinstance(expected, dict) and expected.keys() & {"min", "max"}:
            assert expected.get("min", actual) <= actual <= expected.get("max", actual), path
        else:
            assert actual == pytest.approx(expected, rel=1e-3, abs=1e-6), path

    notes = answer.get("notes") if isinstance(answer, dict) else None
    for words in case.get("expect_message", []):
        assert words.lower() in f"{done.stderr} {notes}".lower()
