"""Works out which job this process belongs to, under the name that its scheduler's records use.

It reads variables and local files, and asks nothing of the network.
"""

import base64
import contextlib
import dataclasses
import json
import math
import os
import re
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

from fleetpulse._schema import Descriptors

NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
TOKEN_FILE = NAMESPACE_FILE.with_name("token")
HOSTS_FILE = Path("/etc/hosts")

# The innermost launcher first: torchrun or mpirun under srun inherits its task's SLURM_PROCID.
_RANK_VARIABLES = (
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "SLURM_PROCID",
    "JOB_COMPLETION_INDEX",
    "LWS_WORKER_INDEX",
    "VC_TASK_INDEX",
)
# Each begins with the host name of one of the job's pods, and maybe its subdomain.
_PEER_VARIABLES = ("PET_MASTER_ADDR", "PET_RDZV_ENDPOINT", "MASTER_ADDR")
_GENERATED_SUFFIX = r"-[bcdfghjklmnpqrstvwxz24-9]{5}$"

Environment = Mapping[str, str]


@dataclasses.dataclass(frozen=True)
class Identity:
    job: str
    cluster: str | None
    is_standalone: bool
    """No scheduler's records tell of this job's start and end."""
    resources: Descriptors


def find_rank(env: Environment) -> int:
    # Looked up, never imported: that would cost seconds in a program that does not use it.
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    for name in _RANK_VARIABLES:
        if (rank := _count(env, name)) is not None:
            return rank or _count(env, "LOCAL_RANK") or 0
    return _count(env, "NODE_RANK") or _count(env, "LOCAL_RANK") or 0


def identify(
    env: Environment, job: str | None, cluster: str | None, standalone: bool | None
) -> Identity:
    """What is given wins over FLEETPULSE_ variables, and those over what is found."""
    job = job or env.get("FLEETPULSE_JOB")
    cluster = cluster or env.get("FLEETPULSE_CLUSTER") or env.get("SLURM_CLUSTER_NAME")
    host = socket.gethostname()

    if slurm_job := env.get("SLURM_JOB_ID"):
        resources: Descriptors = {"gpus": _slurm_gpus(env), "nodes": env.get("SLURM_JOB_NODELIST")}
        return Identity(job or slurm_job, cluster, bool(standalone), resources)

    if env.get("KUBERNETES_SERVICE_HOST"):
        if not job or "/" not in job:
            subdomain, namespace = _pod_domain(env, host)
            job = job or _stated_owner(env) or _inferred_owner(env, host, subdomain)
            job = f"{namespace}/{job}"
        # Pods' records give the GPUs. Without them, a wrong guess at the name counts nothing twice.
        resources = _own_resources(env, env.get("NODE_NAME")) if standalone else {}
        return Identity(job, cluster, bool(standalone), resources)

    job = job or _launch_name(env, host)
    return Identity(job, cluster, standalone is not False, _own_resources(env, host))


def _count(env: Environment, name: str) -> int | None:
    text = env.get(name, "")
    return int(text) if text.isdecimal() else None


def _slurm_gpus(env: Environment) -> int | None:
    """The allocation's GPUs, whatever the job uses. A wrong count would override Slurm's own."""
    nodes = _count_hosts(env.get("SLURM_JOB_NODELIST", ""))
    on_node = len(re.findall(r"[^,]+", env.get("SLURM_JOB_GPUS", "")))
    # srun makes SLURM_GPUS_ON_NODE and SLURM_NTASKS its step's, which may be part of the job.
    if not on_node and _count(env, "SLURM_STEP_NUM_NODES") in (None, nodes):
        on_node = _count(env, "SLURM_GPUS_ON_NODE") or 0
    if nodes == 1 and on_node:
        return on_node
    # Only these two options can spread GPUs unevenly.
    if total := _typed_count(env.get("SLURM_GPUS", "")):
        return total
    per_task = _typed_count(env.get("SLURM_GPUS_PER_TASK", ""))
    if per_task and per_task * (_count(env, "SLURM_NTASKS") or 0) != on_node * nodes:
        return None
    return on_node * nodes or None


def _count_hosts(hostlist: str) -> int:
    """Of a list such as `gx[008-010,012],r[1-2]-n[09-10]`."""

    def count_in(brackets: str) -> int:
        ranges = re.findall(r"(\d+)(?:-(\d+))?", brackets)
        return sum(int(last or first) - int(first) + 1 for first, last in ranges)

    patterns = re.findall(r"(?:\[[^]]*]|[^,])+", hostlist)
    return sum(math.prod(map(count_in, re.findall(r"\[[^]]*]", each))) for each in patterns)


def _typed_count(request: str) -> int:
    """Of `8`, `h100:8` or `a100:4,h100:4`."""
    return sum(map(int, re.findall(r"(?:^|[:,])(\d+)(?=,|$)", request)))


def _pod_domain(env: Environment, host: str) -> tuple[str | None, str]:
    """The pod's subdomain, which the kubelet writes beside its host name, and its namespace."""
    names = re.search(rf"\s{re.escape(host)}\.([^.\s]+)\.([^.\s]+)\.svc\.", _read(HOSTS_FILE))
    subdomain, namespace = names.groups() if names else (None, "default")
    return subdomain, env.get("POD_NAMESPACE") or _read(NAMESPACE_FILE).strip() or namespace


def _stated_owner(env: Environment) -> str | None:
    """From the variables that LeaderWorkerSet, KubeRay and Volcano give to each pod."""
    if leader := env.get("LWS_LEADER_ADDRESS"):
        return leader.partition(".")[0]
    for name, hosts in env.items():
        if re.fullmatch(r"VC_\w+_HOSTS", name) and (job := re.match(r"[^.,]+\.([^.,]+)", hosts)):
            return job[1]
    return env.get("RAY_CLUSTER_NAME")


def _inferred_owner(env: Environment, host: str, subdomain: str | None) -> str:
    """A pod cannot see its labels unaided, so this goes by how each controller names its pods."""
    index = env.get("JOB_COMPLETION_INDEX")
    if "(host network)" in _read(HOSTS_FILE).partition("\n")[0]:
        # The host name is the node's, and the hosts file has no subdomain.
        peer, subdomain = _peer(env)
        if not (pod := _pod_name(env) or peer):
            return _launch_name(env, host)
        host = re.sub(_GENERATED_SUFFIX, "", pod) if index else pod
    if index:
        is_of_jobset = subdomain and re.fullmatch(rf"{re.escape(subdomain)}-.+-\d+-\d+", host)
        return subdomain if subdomain and is_of_jobset else re.sub(r"-\d+$", "", host)
    if env.get("VC_TASK_INDEX"):
        return re.sub(r"-[^-]+-\d+$", "", host)
    kubeflow_role = r"-(master|worker|chief)-\d+$|-launcher(-\w{5})?$"
    return re.sub(f"{kubeflow_role}|{_GENERATED_SUFFIX}", "", host)


def _peer(env: Environment) -> tuple[str | None, str | None]:
    for name in _PEER_VARIABLES:
        if address := re.match(r"([a-z][\w-]*-\d+)(?:\.([^.:]+)|:|$)", env.get(name, "")):
            return address[1], address[2]
    return None, None


def _pod_name(env: Environment) -> str | None:
    """A service account's token names its pod. Only that name is taken, and no token is sent."""
    if name := env.get("POD_NAME"):
        return name
    with contextlib.suppress(ValueError, LookupError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode(_read(TOKEN_FILE).split(".")[1] + "=="))
        return str(claims["kubernetes.io"]["pod"]["name"])
    return None


def _launch_name(env: Environment, host: str) -> str:
    """A name that outlasts torchrun's restarts of its workers."""
    run_id = env.get("TORCHELASTIC_RUN_ID")
    if run_id and run_id != "none":
        return run_id
    return f"{host}-{os.getppid() if run_id else os.getpid()}"


def _own_resources(env: Environment, node: str | None) -> Descriptors:
    """Takes each of a launcher's processes to hold one GPU."""
    processes = _count(env, "WORLD_SIZE")
    devices = env.get("CUDA_VISIBLE_DEVICES", "").split(",")
    visible = [each for each in devices if re.match(r"\s*(\d|GPU-|MIG-)", each)]
    is_on_one_node = processes in (None, 1, _count(env, "LOCAL_WORLD_SIZE"))
    hardware = _cuda_device_name()
    return {
        "gpus": processes or len(visible) or (1 if hardware else None),
        "nodes": [node] if node and is_on_one_node else None,
        "hardware": hardware,
    }


def _cuda_device_name() -> str | None:
    """Only once the program has set CUDA up: doing that here would break its later forks."""
    cuda = sys.modules.get("torch.cuda")
    return str(cuda.get_device_name()) if cuda and cuda.is_initialized() else None


def _read(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text(errors="replace")
    return ""
