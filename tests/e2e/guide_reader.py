"""Follows a page of docs/guides as its reader would. A fenced block is one of these:

- `console`: each `$ command` is run, and must print what is shown below it. `...` stands for lines,
  or a part of one, that are left out. A command that ends in `&` is the daemon.
- one whose first line is a comment that names a file, such as `# site.toml`: that file is written.
- one whose first line begins `# Not run by the tests`, and says why.
"""

import os
import re
import shlex
import subprocess
import time
from pathlib import Path

from harness import PATIENCE_S, PROGRAM, ROOT
from servers import free_port

GUIDES = ROOT / "docs" / "guides"

# What may differ between a page and a run of it, besides spacing. Fixed inputs are in March 2026.
TIMES = r"(?!2026-03)\d{4}-\d\d-\d\d[ T][\d:]+Z?"
FRACTIONS = rf"{TIMES}|[\d.]+ (s|min|h)\b|\d+\.\d+(e-\d+)?"
NUMBERS = rf"{FRACTIONS}|(?<![\w-])\d[\d,]*"
IMPORT_ID = r"\d{8}-[0-9a-f]{8}"

# These change nothing, so they are repeated until the daemon has caught up.
QUESTION = (
    r"^\s*(curl|amtool|fleetpulse statement(?!.*--close)"
    r"|fleetpulse (activity|doctor|imports|incidents|jobs?|notices|pools|predict))\b"
)


class Reader:
    """Works in `folder`. `replacements` turn the page's addresses into those of the test's servers,
    and `env` points Slurm's and Kubernetes' commands at them. `stand_ins` has commands to run in
    place of lines that cannot be run."""

    def __init__(self, folder, launch):
        self.folder, self._launch = folder, launch
        self.daemon, self.address = None, f"127.0.0.1:{free_port()}"
        self.replacements = dict.fromkeys(["127.0.0.1:9840", "127.0.0.1:9841"], self.address)
        self.stand_ins = {}
        self.env = {
            "PATH": f"{Path(PROGRAM).resolve().parent}:{os.environ['PATH']}",
            "HOME": str(folder),
            "TZ": "UTC",
        }

    def follow(self, name, varying=TIMES):
        page = (GUIDES / name).read_text()
        for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.M | re.S):
            if language == "console":
                for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                    command = re.match(r".*<<'?END'?\n(?s:.*?)^END\n|(.*[\\|]\n)*.*\n", step, re.M)
                    self._check(command[0].strip(), step[command.end() :], varying)
            elif file := re.match(r"# (\w+\.\w+)\n", block):
                (self.folder / file[1]).write_text(self._localised(block))
            else:
                assert block.startswith("# Not run by the tests"), block
                for line in self.stand_ins.keys() & block.splitlines():
                    self._check(self.stand_ins[line], "", varying)

    def _localised(self, text):
        for theirs, ours in self.replacements.items():
            text = text.replace(theirs, ours)
        for address in re.findall(r"https?://([\w.:-]+)", text):
            assert any(address in ours for ours in self.replacements.values()), address
        return text

    def _check(self, command, shown, varying):
        deadline = time.monotonic() + (PATIENCE_S if re.search(QUESTION, command, re.M) else 0)
        while True:
            status, output = self._run(self._localised(command))
            ids = (re.findall(IMPORT_ID, text) for text in (shown, output))
            self.replacements = dict(zip(*ids, strict=False)) | self.replacements
            expected = "".join(
                r"(.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
                for line in _lines(self._localised(shown), varying)
            )
            if status == 0 and re.fullmatch(expected, "\n".join([*_lines(output, varying), ""])):
                return
            assert time.monotonic() < deadline, f"$ {command}\n{output}(exit status {status})"
            time.sleep(0.3)

    def _run(self, command):
        if command.endswith(" &"):
            words = shlex.split(command.replace(f"--listen {self.address}", ""))[1:-1]
            self.daemon = self._launch(*words, listen=self.address, cwd=self.folder, env=self.env)
            return 0, ""
        # Variables carry over from one command to the next.
        script = f"set -ae -o pipefail\n{command}\nenv -0 >.variables"
        done = subprocess.run(
            ["bash", "-c", script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_S,
            cwd=self.folder,
            env=self.env,
        )
        if done.returncode == 0:
            variables = (self.folder / ".variables").read_text().split("\0")[:-1]
            self.env = dict(each.split("=", 1) for each in variables)
        return done.returncode, done.stdout


def _lines(text, varying):
    lines = (re.sub(varying, "#", line.rstrip(" █")).split() for line in text.splitlines())
    return [" ".join(words) for words in lines if words]
