import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from stand_in import StandIn

import fleetpulse

pytest_plugins = ["e2e.conftest"]
pytest.register_assert_rewrite("support")

LAUNCHERS = "SLURM_|KUBERNETES_|TORCHELASTIC_|OMPI_|PMI_|CUDA_|POD_|NODE_|JOB_|LOCAL_|RANK|WORLD_"
SETTINGS = "FLEETPULSE_(URL|KAFKA_|JOB|CLUSTER|TOKEN|CA_FILE)"


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """The tests may themselves run under Slurm or Kubernetes, or where a daemon is set up."""
    for name in list(os.environ):
        if re.match(f"{LAUNCHERS}|{SETTINGS}", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", str(Path(fleetpulse.__file__).parents[1]))


@pytest.fixture
def python():
    """Starts Python programs with pipes, and ends whichever are left."""
    started = []

    def start(*args, **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, *map(str, args)]
        started.append(subprocess.Popen(command, env=os.environ | variables, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def dead_url():
    """A port that is held, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def hung_url():
    """A port that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def stand_in():
    with StandIn() as server:
        yield server
