"""Follows each page of docs/guides. The servers are real, and what happens on them is invented."""

import re
import shutil
import time

import pytest
from gpu_metrics import PrometheusServer, dcgm_series
from guide_reader import FRACTIONS, GUIDES, NUMBERS, Reader
from harness import ROOT
from monitoring import serving
from real_kubernetes import gpu_pod
from real_slurm import CLUSTER, GPUS_PER_NODE, NODES, USER
from routed_fleet import PRICES, send
from test_hooks import install_lua

HOUR_S = 3600
H100 = "NVIDIA-H100-80GB-HBM3"

# Id, user, account, name, nodes, Slurm's code for the end state, and hours ago of start and end.
COMPLETED, TIMEOUT, NODE_FAIL = 3, 6, 7
HISTORY = [
    (101, "ana", "research", "lm", ["h1", "h2"], NODE_FAIL, 12, 8),
    (102, "ben", "product", "ranker", ["a1"], COMPLETED, 12, 5),
    (103, "ben", "product", "notebook", ["a2"], TIMEOUT, 11, 3),
    (104, "ana", "research", "lm", ["h1", "h2"], COMPLETED, 7, 1),
]


@pytest.fixture
def reader(tmp_path, launch):
    (tmp_path / "home").mkdir()
    return Reader(tmp_path / "home", launch)


@pytest.fixture(scope="module")
def now():
    return int(time.time()) // 60 * 60


@pytest.fixture(scope="module")
def history(shared_slurm, now):
    """Writes `HISTORY` into Slurm's accounting, since real jobs would take hours."""
    for job, user, account, name, nodes, state, *hours in HISTORY:
        shared_slurm.attempt("sacctmgr", "--immediate", "add", "user", user, f"Account={account}")
        start, end = (now - each * HOUR_S for each in hours)
        gpus = GPUS_PER_NODE * len(nodes)
        shared_slurm.sql(f"""
            INSERT IGNORE INTO {CLUSTER}_job_table SET
              id_job={job}, job_name='{name}', account='{account}', `partition`='batch',
              id_assoc=(SELECT id_assoc FROM {CLUSTER}_assoc_table WHERE user='{user}'),
              state={state}, nodelist='{",".join(nodes)}', timelimit=480,
              time_submit={start}, time_eligible={start}, time_start={start}, time_end={end},
              tres_alloc=(SELECT GROUP_CONCAT(id, '={gpus}') FROM tres_table
                          WHERE name IN ('gpu', 'gpu:{NODES[nodes[0]]}'))""")


@pytest.fixture
def slurm(slurm, history, reader, tmp_path):
    """To save time, the daemon polls it each second, and reads only a day of history."""
    table = f'type = "slurm"\nslurm_conf = "{slurm.config}"\ninterval_s = 1\nbackfill_days = 1'
    (tmp_path / "often.toml").write_text(f"[[collect]]\n{table}")
    reader.replacements['type = "slurm"'] = table
    reader.replacements["run --slurm"] = f"run --config {tmp_path}/often.toml --slurm"
    reader.env |= {"SLURM_CONF": str(slurm.config), "USER": USER}
    return slurm


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, now):
    """Has samples of `HISTORY`, in which the notebook idles and a GPU fails under the first job."""

    def scrape(at):
        busy = {
            node
            for _, _, _, name, nodes, _, start, end in HISTORY
            for node in nodes
            if name != "notebook" and end * HOUR_S < now - at <= start * HOUR_S
        }
        series = {}
        for node, cluster in (dict.fromkeys(NODES, CLUSTER) | {"k1": "west"}).items():
            for gpu in range(GPUS_PER_NODE):
                has_failed = (node, gpu) == ("h2", 3) and at >= now - 8 * HOUR_S
                load = {"util": 95, "watts": 400} if node in busy else {"util": 0, "watts": 70}
                for name, value in dcgm_series(node, gpu, xid=79 * has_failed, **load).items():
                    series[name.replace("{", f'{{cluster="{cluster}",')] = value
        return series

    with PrometheusServer(tmp_path_factory.mktemp("prometheus")) as server:
        server.load_history({at: scrape(at) for at in range(now - 12 * HOUR_S, now + 1, 300)})
        server.start()
        yield server


@pytest.fixture
def kubernetes(kubernetes, reader, now):
    """With a pod that runs, one that has failed, and one that waits."""

    def ago(hours):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now - hours * HOUR_S))

    def add_pod(namespace, name, state, **status):
        kubernetes.add_pod(gpu_pod(name, 8), namespace)
        kubernetes.node_of(name, namespace)
        kubernetes.report(name, namespace, status, state)

    kubernetes.add_node("k1", H100)
    for namespace in ("nlp", "vision"):
        if kubernetes.request("GET", f"/api/v1/namespaces/{namespace}")[0] == 404:
            kubernetes.add_namespace(namespace)
    ending = {"exitCode": 1, "startedAt": ago(6), "finishedAt": ago(4)}
    add_pod("vision", "vit", {"terminated": ending}, phase="Failed", startTime=ago(6))
    add_pod("nlp", "lm", {"running": {"startedAt": ago(3)}}, phase="Running", startTime=ago(3))
    kubernetes.add_pod(gpu_pod("vit-retry", 8), "vision")
    reader.env["KUBECONFIG"] = str(kubernetes.kubeconfig)
    return kubernetes


@pytest.fixture
def alertmanager(tmp_path, reader):
    config = {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
    flags = [f"--storage.path={tmp_path / 'alertmanager'}", "--cluster.listen-address="]
    with serving("prometheus-alertmanager", config, tmp_path, *flags) as address:
        reader.replacements["alertmanager:9093"] = address
        yield


# The guides with exact figures from Slurm come before those that submit jobs to it.
def test_slurm(reader, slurm):
    reader.follow("slurm.md")


def test_kubernetes(reader, kubernetes):
    reader.follow("kubernetes.md", NUMBERS)


def test_prometheus(reader, slurm, prometheus):
    reader.replacements["http://prometheus:9090"] = prometheus.url
    reader.follow("prometheus.md")


def test_trainer(reader, slurm):
    reader.env["PYTHONPATH"] = str(ROOT / "clients/python/src")
    reader.follow("trainer.md", rf"{FRACTIONS}|Job \d+")


def test_hangs(reader, alertmanager):
    reader.follow("hangs.md", rf"{FRACTIONS}|\b[0-9a-f]{{16}}\b")


def test_routing(reader, slurm):
    install_lua(slurm, f"http://{reader.address}", mode="record")
    reader.follow("routing.md", rf"{FRACTIONS}|batch job \d+")


def test_month(reader):
    reader.follow("month.md")


def test_power(reader):
    reader.follow("power.md")


def test_undo(reader):
    reader.follow("undo.md")


def test_researchers(reader, run, tmp_path):
    def event(kind, job, minutes_ago, **fields):
        return {"type": kind, "job": job, "time": noon - 60 * minutes_ago} | fields

    noon = 1772366400
    lm = {"user": "ana", "workload": "lm", "hardware": "h100", "gpus": 64, "batch_size": 1024}
    past = {"user": "ben", "workload": "vit", "started": noon - 9 * HOUR_S, "state": "completed"}
    events = [
        event("job.ended", 7001, 480, hardware="a100", gpus=8, throughput=400, **past),
        event("job.ended", 7002, 480, hardware="h100", gpus=8, throughput=1200, **past),
        event("job.started", 7312, 300, nodes="gx[01-08]", total_steps=5000, **lm),
        event("job.resumed", 7312, 295, step=0),
        *(event("job.progress", 7312, 295 - n, step=10 * n) for n in range(5, 116, 5)),
        event("job.checkpoint", 7312, 195, step=1000),
        {"type": "gpu.fault", "time": noon - 180 * 60, "node": "gx03", "xid": 79},
        event("job.ended", 7312, 179, state="node_fail"),
        event("job.started", 7312, 170, nodes="gx[09-16]"),
        event("job.resumed", 7312, 165, step=1000),
        *(event("job.progress", 7312, 165 - n, step=1000 + 10 * n) for n in range(5, 166, 5)),
    ]
    (tmp_path / "site.toml").write_text(PRICES)
    daemon = run("--config", tmp_path / "site.toml", "--clock", "event")
    send(daemon, *(each | {"cluster": "east"} for each in events))
    reader.replacements["https://pulse.example.com:9840"] = daemon.url
    # Forecasts are left open, since they follow the models.
    reader.follow("researchers.md", r"(?<=about ).*|(?<= 8 ).*(?= history)")


def test_production(reader, slurm, kubernetes, prometheus, alertmanager, topics, tmp_path):
    (reader.folder / "east.jwt").write_text(slurm.token())
    for name, file in {
        "west.kubeconfig": kubernetes.kubeconfig,
        "tls.crt": kubernetes.certificate,
        "tls.key": kubernetes.key,
    }.items():
        shutil.copy(file, reader.folder / name)
    del reader.replacements['type = "slurm"']
    reader.replacements |= {
        "pulse.example.com:9840": reader.address,
        "https://slurmrestd.east.example.com:6820": slurm.rest_url,
        'user = "fleetpulse"': f'user = "{USER}"',
        "http://prometheus:9090": prometheus.url,
        'cluster="east"': f'cluster="{CLUSTER}"',
        "[kafka]": "[kafka]\n" + "\n".join(re.findall(r"\w+_topic.*", topics.config.read_text())),
        "kafka-1:9092,kafka-2:9092": topics.brokers,
        "/var/": f"{tmp_path}/",
    }
    reader.env["FLEETPULSE_CA_FILE"] = str(kubernetes.ca_file)
    reader.stand_ins["sudo systemctl restart fleetpulse"] = (
        "fleetpulse run --config fleetpulse.toml &"
    )
    reader.follow("production.md", NUMBERS)


def test_every_guide_is_followed():
    assert {page.stem for page in GUIDES.iterdir()} <= {
        name.removeprefix("test_") for name in globals() if name.startswith("test_")
    }
