"""A real broker and real daemons on loopback, and the processor time that they take."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PATIENCE_S = 900
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def seconds_until(check: Callable[[], object], pause_s: float = 0.2) -> float:
    began = time.monotonic()
    while not check():
        if time.monotonic() - began > PATIENCE_S:
            raise TimeoutError("gave up waiting")
        time.sleep(pause_s)
    return time.monotonic() - began


class Daemon:
    def __init__(self, command: list[str], log_file: Path) -> None:
        with log_file.open("w") as log:
            self.process = subprocess.Popen([*command, "--listen", "127.0.0.1:0"], stderr=log)
        self.url = ""

        def has_announced() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(log_file.read_text())
            found = re.search(r"listening on (\S+) ", log_file.read_text())
            self.url = found[1] if found else ""
            return bool(found)

        seconds_until(has_announced, pause_s=0.01)

    def text(self, target: str) -> str:
        with OPENER.open(self.url + target, timeout=PATIENCE_S) as response:
            return str(response.read().decode())

    def json(self, target: str) -> Any:
        return json.loads(self.text(target))

    def is_ready(self) -> bool:
        try:
            return bool(self.text("/readyz"))
        except urllib.error.HTTPError:
            return False

    def events_read(self) -> float:
        values = re.findall(r"^fleetpulse_events_total{.*} (\S+)$", self.text("/metrics"), re.M)
        return sum(map(float, values))

    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_resident_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Rig:
    def __init__(self, build: Path, folder: Path, brokers: str) -> None:
        self.build, self.folder, self.brokers = build, folder, brokers
        self.daemons: list[Daemon] = []

    def start(self, name: str, *options: str) -> Daemon:
        command = [str(self.build / "fleetpulse"), "run", "--brokers", self.brokers]
        command += ["--clock", "event", "--data-dir", str(self.folder / name), *options]
        self.daemons.append(Daemon(command, self.folder / f"{name}.log"))
        return self.daemons[-1]

    def produce(self, jobs: int, minutes: int, clusters: int = 1) -> int:
        """Publishes a steady fleet's events, one a message and keyed by job. Says how many."""
        generate = [str(self.build / "bench" / "ingest_bench"), str(jobs), str(minutes)]
        publish = ["kcat", "-P", "-b", self.brokers, "-t", "job-attempts", "-K", "\t", "-z", "lz4"]
        count = 0
        with (
            subprocess.Popen(generate, stdout=subprocess.PIPE) as source,
            subprocess.Popen(publish, stdin=subprocess.PIPE) as sink,
        ):
            assert source.stdout and sink.stdin
            for line in source.stdout:
                job = line.partition(b"pretrain-")[2][:6]
                cluster = b'"cluster-%d"' % (int(job) % clusters)
                sink.stdin.write(job + b"\t" + line.replace(b'"east"', cluster))
                count += 1
        return count


@contextlib.contextmanager
def new_rig(build: Path) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="fleetpulse-bench-") as folder:

        def broker(action: str) -> str:
            environment = os.environ | {"FLEETPULSE_KAFKA_DIR": f"{folder}/kafka"}
            command = [str(ROOT / "scripts" / "kafka"), action]
            return subprocess.check_output(command, env=environment, text=True)

        rig = Rig(build.resolve(), Path(folder), broker("start").split()[-1])
        try:
            yield rig
        finally:
            for daemon in rig.daemons:
                daemon.kill()
            broker("stop")
