import os
import uuid
from pathlib import Path

import pytest

# The program reads these, and no test may depend on the machine.
os.environ["TZ"] = "UTC"
os.environ.pop("SLURM_CLUSTER_NAME", None)
os.environ.pop("FLEETPULSE_URL", None)

pytest.register_assert_rewrite("harness", "servers", "real_kubernetes", "real_slurm")

from harness import Daemon, Topics, fleetpulse  # noqa: E402
from real_kubernetes import kubernetes_cluster  # noqa: E402
from real_slurm import slurm_cluster  # noqa: E402


def from_environment(name, purpose):
    if not os.environ.get(name):
        pytest.skip(f"set {name} to {purpose}")
    return os.environ[name]


@pytest.fixture
def data():
    return Path(from_environment("FLEETPULSE_DATA", "the folder of real traces"))


@pytest.fixture
def topics(tmp_path):
    brokers = from_environment("FLEETPULSE_TEST_BROKERS", "what `scripts/kafka start` prints")
    return Topics(brokers, uuid.uuid4().hex, tmp_path / "kafka.toml")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def launch(tmp_path):
    """Starts commands that serve, and ends whichever are left."""
    started = []

    def start(*args, **popen_options):
        daemon = Daemon(args, tmp_path / f"daemon-{len(started)}.log", **popen_options)
        started.append(daemon)
        daemon.wait_until_listening()
        return daemon

    yield start
    for daemon in started:
        daemon.kill()
        print(daemon.log())


@pytest.fixture
def run(launch, store):
    """Starts a daemon on this test's store."""
    return lambda *args, **options: launch("run", "--data-dir", store, *args, **options)


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """A file of simulated events."""
    path = tmp_path_factory.mktemp("fleet") / "events.jsonl"
    path.write_text(fleetpulse("simulate", "--gpus", 512, "--days", 2, "--seed", 7).stdout)
    return path


@pytest.fixture(scope="module")
def shared_slurm():
    with slurm_cluster() as cluster:
        yield cluster


@pytest.fixture
def slurm(shared_slurm):
    """A real Slurm with idle nodes. Its accounting keeps the jobs of this file's earlier tests."""
    shared_slurm.reset()
    return shared_slurm


@pytest.fixture(scope="module")
def shared_kubernetes():
    with kubernetes_cluster() as cluster:
        yield cluster


@pytest.fixture
def kubernetes(shared_kubernetes):
    """A real Kubernetes control plane with no nodes or pods."""
    shared_kubernetes.reset()
    return shared_kubernetes
