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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PATIENCE_S = 1800
COMMIT_INTERVAL_S = 10
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def seconds_until(check: Callable[[], object], pause_s: float = 0.2) -> float:
    began = time.monotonic()
    while not check():
        if time.monotonic() - began > PATIENCE_S:
            raise TimeoutError("gave up waiting")
        time.sleep(pause_s)
    return time.monotonic() - began


def cpu_s_of(pid: int, thread: str | None = None) -> float:
    """Of a whole process, or of its threads with that name."""
    stats = (
        [Path(f"/proc/{pid}/stat")] if thread is None else Path(f"/proc/{pid}").glob("task/*/stat")
    )
    ticks = 0
    for stat in stats:
        name, _, fields = stat.read_text().partition("(")[2].rpartition(")")
        if thread in (None, name):
            ticks += sum(map(int, fields.split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def peak_resident_mb_of(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@dataclass
class Usage:
    """What a process took, from its start to its end."""

    cpu_s: float
    peak_resident_mb: float


def usage_at_exit(process: subprocess.Popen[Any]) -> Usage:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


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

    def text(self, target: str, body: str | None = None) -> str:
        data = None if body is None else body.encode()
        with OPENER.open(self.url + target, data, timeout=PATIENCE_S) as response:
            return str(response.read().decode())

    def json(self, target: str, body: str | None = None) -> Any:
        return json.loads(self.text(target, body))

    def is_ready(self) -> bool:
        try:
            return bool(self.text("/readyz"))
        except urllib.error.HTTPError:
            return False

    def events_read(self) -> float:
        values = re.findall(r"^fleetpulse_events_total{.*} (\S+)$", self.text("/metrics"), re.M)
        return sum(map(float, values))

    def cpu_s(self) -> float:
        return cpu_s_of(self.process.pid)

    def stop(self) -> Usage:
        self.process.terminate()
        return usage_at_exit(self.process)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def wait_until_idle(daemon: Daemon) -> None:
    """Or training, compaction and a scrape's slow parts would be timed with what comes next."""

    def is_idle() -> bool:
        before_s = daemon.cpu_s()
        time.sleep(2)
        return daemon.cpu_s() - before_s < 0.3

    seconds_until(is_idle)


def counts_from(publisher: subprocess.Popen[bytes]) -> dict[str, int]:
    output, _ = publisher.communicate()
    if publisher.returncode != 0:
        raise subprocess.CalledProcessError(publisher.returncode, publisher.args)
    return dict(json.loads(output.splitlines()[-1]))


class Rig:
    """`size` scales the fleets and files: at 1 they are as large as the targets say."""

    def __init__(self, build: Path, folder: Path, brokers: str, size: float) -> None:
        self.build, self.folder, self.brokers, self.size = build, folder, brokers, size
        self.daemons: list[Daemon] = []

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.size))

    def tool(self, name: str) -> str:
        return str(self.build / "bench" / name)

    def start(
        self, name: str, *options: str, topics: str | None = "", program: str = "fleetpulse"
    ) -> Daemon:
        """A daemon on the store of that name, reading the topics with that prefix, if any."""
        config = self.folder / f"{name}.toml"
        kafka = (
            f'[kafka]\nbrokers = "{self.brokers}"\njobs_topic = "{topics}job-attempts"\n'
            f'faults_topic = "{topics}gpu-faults"\npower_topic = "{topics}switchboard-power"\n'
        )
        config.write_text("" if topics is None else kafka)
        command = [str(self.build / program), "run", "--config", str(config), "--clock", "event"]
        command += ["--data-dir", str(self.folder / name), *options]
        self.daemons.append(Daemon(command, self.folder / f"{name}.log"))
        return self.daemons[-1]

    def publisher(self, topics: str, **options: object) -> subprocess.Popen[bytes]:
        """Starts fleet_events, whose options these are."""
        command = [self.tool("fleet_events"), "--brokers", self.brokers, "--topic-prefix", topics]
        command += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    def publish(self, topics: str, **options: object) -> dict[str, int]:
        """Says how many `events` and `job_events` it published."""
        return counts_from(self.publisher(topics, **options))

    def catch_up(self, name: str, topics: str) -> Daemon:
        """Starts a daemon, and waits until it has read all that there is."""
        daemon = self.start(name, topics=topics)
        seconds_until(daemon.is_ready)
        return daemon

    def stored_report(self, name: str) -> Any:
        command = [str(self.build / "fleetpulse"), "report", "--json", "--data-dir"]
        return json.loads(subprocess.check_output([*command, str(self.folder / name)]))

    def produce(self, jobs: int, minutes: int, clusters: int = 1) -> int:
        """Publishes a steady fleet's events, one a message and keyed by job. Says how many."""
        generate = [self.tool("ingest_bench"), str(jobs), str(minutes)]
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
def new_rig(build: Path, size: float = 1) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="fleetpulse-bench-") as folder:

        def broker(action: str) -> str:
            environment = os.environ | {"FLEETPULSE_KAFKA_DIR": f"{folder}/kafka"}
            command = [str(ROOT / "scripts" / "kafka"), action]
            return subprocess.check_output(command, env=environment, text=True)

        rig = Rig(build.resolve(), Path(folder), broker("start").split()[-1], size)
        try:
            yield rig
        finally:
            for daemon in rig.daemons:
                daemon.kill()
            broker("stop")
