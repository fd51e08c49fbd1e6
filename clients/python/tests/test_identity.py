"""Which job, rank and GPUs each launcher's variables mean."""

import base64
import json
import os

import pytest

from fleetpulse import _identity
from fleetpulse._identity import find_rank, identify


def variables(text):
    return dict(pair.split("=") for pair in text.split())


@pytest.mark.parametrize(
    ("env", "rank"),
    [
        ("", 0),
        ("SLURM_PROCID=5", 5),
        ("SLURM_PROCID=0 RANK=3 LOCAL_RANK=3", 3),
        ("SLURM_PROCID=1 RANK=0 LOCAL_RANK=0", 0),
        ("SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=2", 2),
        ("SLURM_PROCID=0 LOCAL_RANK=1", 1),
        ("RANK=0 LOCAL_RANK=1", 1),
        ("JOB_COMPLETION_INDEX=4", 4),
        ("NODE_RANK=1 LOCAL_RANK=0", 1),
        ("RANK= LOCAL_RANK=-1", 0),
    ],
)
def test_the_innermost_launcher_gives_the_rank(env, rank):
    assert find_rank(variables(env)) == rank


@pytest.mark.parametrize(
    ("env", "gpus"),
    [
        ("JOB_NODELIST=gx[01-02] GPUS_ON_NODE=8", 16),
        ("JOB_NODELIST=gx[008-010,012],r[1-2]-n[09-10],solo GPUS_ON_NODE=1", 9),
        ("JOB_NODELIST=gx[01-02] STEP_NUM_NODES=1 GPUS_ON_NODE=1", None),
        ("JOB_NODELIST=gx[01-02] JOB_GPUS=0,1,2,3 GPUS_ON_NODE=1", 8),
        ("JOB_NODELIST=gx01 GPUS_ON_NODE=4 GPUS=2", 4),
        ("JOB_NODELIST=a,b GPUS_ON_NODE=1 GPUS=h100:9", 9),
        ("JOB_NODELIST=a,b GPUS=a100:4,2080:2", 6),
        ("JOB_NODELIST=a,b GPUS_ON_NODE=2 GPUS_PER_TASK=1 NTASKS=4", 4),
        ("JOB_NODELIST=a,b GPUS_ON_NODE=2 GPUS_PER_TASK=1 NTASKS=3", None),
        ("JOB_NODELIST=a,b", None),
    ],
)
def test_slurms_gpus_are_the_allocations(env, gpus):
    slurm = {f"SLURM_{name}": value for name, value in variables(env).items()}
    identity = identify(slurm | variables("SLURM_JOB_ID=7 WORLD_SIZE=3"), None, None, None)
    assert (identity.job, identity.resources["gpus"], identity.is_standalone) == ("7", gpus, False)


@pytest.mark.parametrize(
    ("host", "subdomain", "env", "job"),
    [
        ("lm-7b-gpu-workers-0-0", "lm-7b", "JOB_COMPLETION_INDEX=0", "nlp/lm-7b"),
        ("sweep-lr-3-0", None, "JOB_COMPLETION_INDEX=0", "nlp/sweep-lr-3"),
        ("lm-0", "lm", "JOB_COMPLETION_INDEX=0", "nlp/lm"),
        ("lm-7b-master-0", None, "", "nlp/lm-7b"),
        ("lm-7b-k2x9z", None, "", "nlp/lm-7b"),
        ("lm-train", None, "", "nlp/lm-train"),
        ("lm-1-3", "lm", "LWS_LEADER_ADDRESS=lm-1.lm.nlp", "nlp/lm-1"),
        ("lm-gpu-worker-b7kq2", None, "RAY_CLUSTER_NAME=lm", "nlp/lm"),
        ("lm-big-rank-0", "lm", "VC_BIG_RANK_HOSTS=lm-big-rank-0.lm,lm-big-rank-1.lm", "nlp/lm"),
        ("lm-7b-trainer-0", None, "VC_TASK_INDEX=0", "nlp/lm-7b"),
        ("lm-train", None, "FLEETPULSE_JOB=lm", "nlp/lm"),
        ("lm-train", None, "FLEETPULSE_JOB=vision/vit", "vision/vit"),
        ("lm-train", None, "POD_NAMESPACE=rl", "rl/lm-train"),
    ],
)
def test_a_pods_job_is_its_controllers(host, subdomain, env, job, tmp_path, monkeypatch):
    names = f"{host}.{subdomain}.nlp.svc.cluster.local\t{host}" if subdomain else host
    for constant, text in (("HOSTS_FILE", f"10.0.0.7\t{names}\n"), ("NAMESPACE_FILE", "nlp")):
        (tmp_path / constant).write_text(text)
        monkeypatch.setattr(_identity, constant, tmp_path / constant)
    monkeypatch.setattr("socket.gethostname", lambda: host)
    identity = identify(
        variables(f"KUBERNETES_SERVICE_HOST=k WORLD_SIZE=8 {env}"), None, None, None
    )
    assert (identity.job, identity.is_standalone, identity.resources) == (job, False, {})


@pytest.mark.parametrize(
    ("pod", "env", "job"),
    [
        ("lm-7b-worker-3", "", "lm-7b"),
        ("sweep-3-0-k2x9z", "JOB_COMPLETION_INDEX=0", "sweep-3"),
        ("lm-node-0-1-k2x9z", "JOB_COMPLETION_INDEX=1 PET_MASTER_ADDR=lm-node-0-0.lm", "lm"),
        (None, "POD_NAME=lm-7b-k2x9z", "lm-7b"),
        (None, "MASTER_ADDR=lm-master-0", "lm"),
        (None, "MASTER_ADDR=10.0.0.7", f"gpu-node-17-{os.getpid()}"),
    ],
)
def test_on_the_hosts_network_a_pod_is_not_its_node(pod, env, job, tmp_path, monkeypatch):
    claims = json.dumps({"kubernetes.io": {"pod": {"name": pod}}}).encode()
    files = {
        "HOSTS_FILE": "# Kubernetes-managed hosts file (host network).\n",
        "NAMESPACE_FILE": "nlp",
        "TOKEN_FILE": f"a.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.b" if pod else "",
    }
    for constant, text in files.items():
        (tmp_path / constant).write_text(text)
        monkeypatch.setattr(_identity, constant, tmp_path / constant)
    monkeypatch.setattr("socket.gethostname", lambda: "gpu-node-17")
    identity = identify(variables(f"KUBERNETES_SERVICE_HOST=k {env}"), None, None, None)
    assert identity.job == f"nlp/{job}"


@pytest.mark.parametrize(
    ("env", "job", "gpus", "nodes"),
    [
        ("TORCHELASTIC_RUN_ID=lm WORLD_SIZE=16 LOCAL_WORLD_SIZE=8", "lm", 16, None),
        ("TORCHELASTIC_RUN_ID=none WORLD_SIZE=4 LOCAL_WORLD_SIZE=4", "gx01-{parent}", 4, ["gx01"]),
        ("CUDA_VISIBLE_DEVICES=2,GPU-8932f937", "gx01-{own}", 2, ["gx01"]),
        ("CUDA_VISIBLE_DEVICES=-1", "gx01-{own}", None, ["gx01"]),
    ],
)
def test_without_a_scheduler_the_job_stands_alone(env, job, gpus, nodes, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "gx01")
    identity = identify(variables(env), None, None, None)
    assert identity.job == job.format(own=os.getpid(), parent=os.getppid())
    assert identity.is_standalone
    assert (identity.resources["gpus"], identity.resources["nodes"]) == (gpus, nodes)


def test_arguments_win_over_variables_and_those_over_slurm():
    env = variables("SLURM_JOB_ID=7 SLURM_CLUSTER_NAME=a FLEETPULSE_JOB=8 FLEETPULSE_CLUSTER=b")
    found, given = identify(env, None, None, None), identify(env, "9", "c", True)
    assert (found.job, found.cluster) == ("8", "b")
    assert (given.job, given.cluster, given.is_standalone) == ("9", "c", True)


def test_slurms_name_for_the_cluster_counts_outside_a_job_too():
    assert identify(variables("SLURM_CLUSTER_NAME=a"), None, None, None).cluster == "a"
