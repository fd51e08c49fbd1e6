"""The check on who may include whom, which `make lint` runs."""

import subprocess
import sys

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("file", "text", "is_allowed"),
    [
        ("answers/power/a.cc", '#include "base/time.h"', True),
        ("state/fold/a.h", '#include "connectors/formats/decoder.h"', False),
        ("connectors/a.cc", '#include "models/site.h"', False),
        ("events/a.cc", '#include "tests/support/driver.h"', False),
        ("models/power/a.cc", "#include <thread>", False),
        ("models/power/a.cc", "auto now = std::chrono::system_clock::now();", False),
    ],
)
def test_an_include_against_the_layers_fails(tmp_path, file, text, is_allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text + "\n")
    command = [sys.executable, ROOT / "scripts" / "layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode == 0, file in done.stdout) == (is_allowed, not is_allowed)
