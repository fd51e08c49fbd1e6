"""Builds and runs the Kafka Streams application in streams/. As a script, it only builds it."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent / "streams"
HEAP_MB = 128
TRANSACTIONAL_HEAP_MB = 192
SURVIVOR_MB = 16
PATIENCE_S = 300
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def cache_folder() -> Path:
    """The one that scripts/common.sh names."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("FLEETPULSE_CACHE") or caches / "fleetpulse").resolve()


def build() -> str:
    """Compiles these sources unless an earlier run did, and returns the class path."""
    digest = hashlib.sha256()
    for source in [PROJECT / "pom.xml", *sorted(PROJECT.glob("src/**/*.java"))]:
        digest.update(source.name.encode() + source.read_bytes())
    folder = cache_folder() / f"streams-peer-{digest.hexdigest()[:12]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            print(f"building the Kafka Streams peer in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(PROJECT / "src", folder / "src")
            shutil.copy(PROJECT / "pom.xml", folder)
            goals = ["compiler:compile", "dependency:copy-dependencies"]
            command = ["mvn", "--batch-mode", "--quiet", *goals]
            subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
            (folder / ".complete").touch()
    return f"{folder}/target/classes:{folder}/target/dependency/*"


def heap_options(heap_mb: int, transactional: bool) -> list[str]:
    """A cached job lives until its next event, so survivor spaces that hold 10,000 of them spare
    the old generation. Uncommitted writes live longer, and need that to be larger."""
    young_mb = heap_mb // 2 if transactional else heap_mb * 3 // 4
    return [
        "-XX:+UseSerialGC",
        f"-Xms{heap_mb}m",
        f"-Xmx{heap_mb}m",
        f"-Xmn{young_mb}m",
        f"-XX:SurvivorRatio={max(1, young_mb // SURVIVOR_MB - 2)}",
        "-XX:TargetSurvivorRatio=95",
    ]


class StreamsPeer:
    """One run of the application. Another with the same folder and id takes up its state.

    The topic must exist. Without `transactional` stores, Streams discards its state after a crash
    and restores all of it from the changelogs.
    """

    def __init__(
        self,
        brokers: str,
        folder: Path,
        application_id: str,
        heap_mb: int | None = None,
        topic: str = "job-attempts",
        *,
        transactional: bool = False,
    ) -> None:
        heap_mb = heap_mb or (TRANSACTIONAL_HEAP_MB if transactional else HEAP_MB)
        folder.mkdir(parents=True, exist_ok=True)
        command = [
            "java",
            *heap_options(heap_mb, transactional),
            "-XX:-UsePerfData",
            "-XX:+ExitOnOutOfMemoryError",
            # RocksDB unpacks its library there, and a killed process leaves it behind.
            f"-Djava.io.tmpdir={folder}",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            f"--class-path={build()}",
            "fleetpulse.peer.Main",
            topic,
            f"bootstrap.servers={brokers}",
            f"application.id={application_id}",
            f"state.dir={folder / 'state'}",
            f"enable.transactional.statestores={json.dumps(transactional)}",
            # Uncommitted writes wait on the heap, where they take more room than is counted here.
            f"statestore.uncommitted.max.bytes={(heap_mb << 20) // 12}",
        ]
        # glibc would otherwise keep freed memory in an arena for each thread.
        environment = os.environ | {"MALLOC_ARENA_MAX": "2"}
        self.log_file = folder / f"{application_id}.log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        try:
            self.url = self._announced_url()
        except BaseException:
            self.kill()
            raise

    def json(self, target: str) -> Any:
        self._check_alive()
        with OPENER.open(self.url + target, timeout=PATIENCE_S) as response:
            return json.load(response)

    def events_read(self) -> int:
        """By this process, committed or not. Records restored from a changelog do not count."""
        return int(self.json("/status")["events_read"])

    def is_ready(self) -> bool:
        status = self.json("/status")
        return bool(status["state"] == "RUNNING" and status["is_queryable"])

    def gpu_hours(self) -> float:
        """Allocated over all time, up to the newest event. It reads every job."""
        return float(self.json("/totals")["gpu_hours"])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _check_alive(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError(f"the Kafka Streams peer exited:\n{self.log_file.read_text()}")

    def _announced_url(self) -> str:
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.search(r"listening on (\S+)\n", self.log_file.read_text())):
            self._check_alive()
            if time.monotonic() > deadline:
                raise TimeoutError("the Kafka Streams peer did not start")
            time.sleep(0.01)
        return found[1]


if __name__ == "__main__":
    build()
