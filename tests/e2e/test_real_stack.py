"""The collectors on a real Slurm, Kubernetes control plane, Prometheus and Kafka. Only the GPUs,
their exporter and the kubelet are stood in for."""

import json
import math
import re
import sys
import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import pytest
from gpu_metrics import Exporter, PrometheusServer
from harness import ROOT, assert_promtool_accepts, eventually, fleetpulse
from real_kubernetes import gpu_pod, now
from real_slurm import CLUSTER, USER

H100, A100 = "NVIDIA-H100-80GB-HBM3", "NVIDIA-A100-SXM4-80GB"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
PODS = "/api/v1/namespaces/default/pods"
QUEUE = "kueue.x-k8s.io/queue-name"


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def next_second():
    """Both schedulers keep whole seconds, and what happens within one has no order."""
    time.sleep(1.05 - time.time() % 1)


def table(kind, **keys):
    lines = [f"{key} = {json.dumps(value, default=str)}\n" for key, value in keys.items()]
    return f'[[collect]]\ntype = "{kind}"\n' + "".join(lines)


def is_up(daemon, collector):
    return (
        f'fleetpulse_collector_up{{collector="{collector}",type="{collector}"}} 1'
        in daemon.scrape()
    )


def job_in(daemon, cluster, job):
    status, _, text = daemon.request(f"/v1/jobs/{cluster}/{job}")
    return json.loads(text) if status == 200 else {"state": None, "attempts": []}


def node_in(daemon, node):
    return daemon.json(f"/v1/nodes?node={node}")["nodes"][0]


def wait_for_job(daemon, cluster, job, **fields):
    def matching():
        time.sleep(0.1)
        found = job_in(daemon, cluster, job)
        return fields.items() <= found.items() and found

    try:
        return eventually(matching)
    except AssertionError:
        pytest.fail(f"{job} never had {fields}: {job_in(daemon, cluster, job)}")


def charts_kubeconfig(kubernetes, folder):
    """Logs in as the Helm chart's service account, with only the rights that the chart gives it."""
    rbac = kubernetes.helm(
        *("template", "fleetpulse", ROOT / "packaging/helm/fleetpulse", "--namespace=default"),
        *("--set=image.repository=fleetpulse", "--show-only=templates/rbac.yaml"),
    )
    kubernetes.kubectl("apply", "--filename=-", stdin=rbac)
    path = folder / "kubeconfig"
    authority = f"--certificate-authority={kubernetes.ca_file}"
    for words in (
        ["set-cluster", "c", f"--server={kubernetes.url}", "--embed-certs", authority],
        ["set-credentials", "u", "--token", kubernetes.kubectl("create", "token", "fleetpulse")],
        ["set-context", "c", "--cluster=c", "--user=u"],
        ["use-context", "c"],
    ):
        kubernetes.kubectl(f"--kubeconfig={path}", "config", *words)
    return path


def add_job(kubernetes, name, gpus, product, labels=None, **spec):
    pod = gpu_pod(name, gpus)
    expression = {"key": "nvidia.com/gpu.product", "operator": "In", "values": [product]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
    # An affinity, since a nodeSelector would tell the hardware without the node.
    pod["spec"]["affinity"] = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
    }
    spec |= {"template": {"spec": pod["spec"]}}
    return kubernetes.api(
        "POST", JOBS, {"metadata": {"name": name, "labels": labels}, "spec": spec}
    )


def new_pod_of(kubernetes, job):
    def pending():
        pods = kubernetes.api("GET", f"{PODS}?labelSelector=job-name%3D{job}")["items"]
        return [pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Pending"]

    return kubernetes.wait_for(pending)[0]


def stop_pod_as_kubelet(kubernetes, name):
    """Waits until the pod is to be deleted, and returns it as it ended."""
    kubernetes.wait_for(lambda: "deletionTimestamp" in kubernetes.pod(name)["metadata"])
    kubernetes.end_pod(name, exit_code=143)
    ended = kubernetes.pod(name)
    kubernetes.request("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")
    return ended


@dataclass
class Attempt:
    """What the test did. Its end lies between `end` and `latest_end`."""

    cluster: str
    job: str
    state: str
    gpus: int
    hardware: str
    team: str
    start: float
    end: float
    latest_end: float


class Record(list):
    def add_slurm(self, fields, state, end=None, latest_end=None):
        """`fields` are what the controller said of the attempt, while it ran if it was requeued."""
        hardware, gpus = re.search(r"gres/gpu:(\w+)=(\d+)", fields["TRES"]).groups()
        end = end or seconds(fields["EndTime"] + "Z")
        start = seconds(fields["StartTime"] + "Z")
        job = (CLUSTER, fields["JobId"], state, int(gpus), hardware, fields["Account"])
        self.append(Attempt(*job, start, end, latest_end or end))

    def add_pod(self, pod, job, state, hardware, team):
        """`pod` is as the test's kubelet left it."""
        gpus = int(pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"])
        ending = pod["status"]["containerStatuses"][0]["state"]["terminated"]
        start, end = seconds(ending["startedAt"]), seconds(ending["finishedAt"])
        self.append(Attempt("kube", f"default/{job}", state, gpus, hardware, team, start, end, end))

    def check(self, daemon, since):
        for cluster, job in {(each.cluster, each.job) for each in self}:
            expected = [each for each in self if (each.cluster, each.job) == (cluster, job)]
            found = wait_for_job(
                daemon, cluster, job, attempt_count=len(expected), end_state=expected[-1].state
            )
            for actual, attempt in zip(found["attempts"], expected, strict=True):
                told = actual["descriptors"]
                assert (actual["state"], told["gpus"], told["hardware"].lower(), told["team"]) == (
                    (attempt.state, attempt.gpus, attempt.hardware.lower(), attempt.team)
                ), job
                assert seconds(actual["started"]) == attempt.start, job
                assert attempt.end <= seconds(actual["ended"]) <= attempt.latest_end, job
        for cluster in {each.cluster for each in self}:
            attempts = [each for each in self if each.cluster == cluster]
            figures = daemon.json(f"/v1/report?cluster={cluster}&from={since}")
            least = sum(each.gpus * (each.end - each.start) for each in attempts)
            most = sum(each.gpus * (each.latest_end - each.start) for each in attempts)
            assert least - 0.01 <= figures["gpu_hours"]["allocated"] * 3600 <= most + 0.01
            assert figures["attempts"] == len(attempts)
            states = Counter(each.state for each in attempts)
            assert figures["interruptions"]["all"] == states["failed"]
            assert figures["interruptions"]["planned"] == states["preempted"]


def gpu_seconds(job, bucket):
    return job["ledger"]["gpu_hours"][bucket] * 3600


def test_the_figures_match_what_happened_though_each_source_and_the_daemon_stop(
    slurm, kubernetes, topics, launch, run, tmp_path
):
    with Exporter() as gpus, PrometheusServer(tmp_path / "prometheus", scrape=gpus) as prometheus:
        since, record = math.floor(time.time()), Record()
        meter = 'pdu_watts{board="row-1"}'
        gpus.other_series = {meter: 4000}
        gpus.set("a2", 0, util=90, watts=300)
        prometheus.start()
        kubernetes.add_node("k1", H100)
        kubernetes.add_node("k2", A100)
        kubeconfig = charts_kubeconfig(kubernetes, tmp_path)
        topics.configure(
            table("slurm", slurm_conf=slurm.config, interval_s=1, backfill_days=2)
            + table(
                "kubernetes",
                kubeconfig=kubeconfig,
                cluster="kube",
                interval_s=0.5,
                team_label="team",
            )
            + table(
                "prometheus",
                url=prometheus.url,
                cluster=CLUSTER,
                interval_s=1,
                delay_s=2,
                backfill_days=0.01,
            )
            + 'power.metric = "pdu_watts"\npower.board = "board"\n'
        )

        def start_daemon():
            started = run("--config", topics.config, "--clock", "wall")
            eventually(
                lambda: all(is_up(started, each) for each in ("slurm", "kubernetes", "prometheus"))
            )
            return started

        daemon = start_daemon()

        # Jobs start, and others wait: one for the first one's GPUs, and one that is suspended.
        variables = {
            "PYTHONPATH": ROOT / "clients/python/src",
            "FLEETPULSE_KAFKA_BROKERS": topics.brokers,
            "FLEETPULSE_KAFKA_JOBS_TOPIC": topics.jobs,
        }
        exported = ",".join(f"{name}={value}" for name, value in variables.items())
        training = slurm.sbatch(
            *("--gres=gpu:h100:4", "--nodelist=h1", f"--export=ALL,{exported}", "--requeue"),
            script=f"{sys.executable} {ROOT}/tests/e2e/train.py {tmp_path} 2>>{tmp_path}/train.log",
        )
        gate = tmp_path / "crash-now"
        crashing = slurm.sbatch(
            *("--gres=gpu:a100:4", "--nodelist=a2", "--time=30"),
            script=f"until [ -e {gate} ]; do sleep 0.2; done; exit 3",
        )
        slurm.wait_for_state(crashing, "RUNNING")
        waiting = slurm.sbatch(
            "--gres=gpu:a100:2", "--nodelist=a2", "-A", "product", script="sleep 2"
        )
        suspended = add_job(kubernetes, "suspended", 4, H100, {QUEUE: "vision"}, suspend=True)
        add_job(kubernetes, "crashing", 2, H100, {"team": "speech", QUEUE: "q"}, backoffLimit=0)
        crashing_pod = new_pod_of(kubernetes, "crashing")
        kubernetes.start_pod(crashing_pod)
        kubernetes.add_pod(gpu_pod("victim", 8, nodeSelector={"kubernetes.io/hostname": "k2"}))
        kubernetes.start_pod("victim")

        running = wait_for_job(daemon, CLUSTER, crashing, state="running")
        assert running["descriptors"]["gpu_indices"] == "a2:0-3"
        slurm.wait_for(lambda: slurm.job(waiting)["StartTime"] != "Unknown")
        forecast = slurm.job(waiting)
        wait_for_job(
            daemon,
            CLUSTER,
            waiting,
            wait_reason="Resources",
            scheduler_expected_start=forecast["StartTime"] + "Z",
        )
        wait_for_job(daemon, "kube", "default/suspended", state="queued", wait_reason="Suspended")
        wait_for_job(daemon, "kube", "default/crashing", state="running")

        # A GPU's first Xid is a fault only if the GPU was first scraped over 3 s before it.
        prometheus.wait_for(
            lambda: prometheus.query("count_over_time(DCGM_FI_DEV_GPU_UTIL[1m]) >= 5")
        )

        # The daemon is killed. A GPU fails and takes its job down, the job behind it comes and
        # goes, the load peaks, and a pod crashes and is deleted.
        daemon.kill()
        gpus.set("a2", 0, util=0, watts=50, xid=79)
        gpus.other_series = {meter: 9000}
        prometheus.wait_for(
            lambda: prometheus.query("DCGM_FI_DEV_XID_ERRORS and on() pdu_watts == 9000")
        )
        gpus.other_series = {meter: 4000}
        next_second()
        gate.touch()
        kubernetes.end_pod(crashing_pod, exit_code=1)
        record.add_pod(kubernetes.pod(crashing_pod), "crashing", "failed", H100, "speech")
        kubernetes.api("DELETE", f"{JOBS}/crashing?propagationPolicy=Background")
        kubernetes.wait_for(lambda: kubernetes.request("GET", f"{PODS}/{crashing_pod}")[0] == 404)
        slurm.wait_for_state(waiting, "COMPLETED")
        record.add_slurm(slurm.job(crashing), "failed")
        record.add_slurm(slurm.job(waiting), "completed")
        daemon = start_daemon()
        wait_for_job(daemon, "kube", "default/crashing", end_state="failed")

        # Slurm's accounting stops, while the training is preempted. Kubernetes is still followed.
        def trainers_record():
            path = tmp_path / "record.jsonl"
            assert slurm.job(training)["JobState"] != "FAILED", (tmp_path / "train.log").read_text()
            return (
                [json.loads(line) for line in path.read_text().splitlines()]
                if path.exists()
                else []
            )

        slurm.wait_for(lambda: any(each["what"] == "waiting" for each in trainers_record()))
        slurm.stop("slurmdbd")
        eventually(lambda: not is_up(daemon, "slurm"))
        first_attempt = slurm.job(training)
        next_second()
        preempted_from = math.floor(time.time())
        urgent = slurm.sbatch(
            "--gres=gpu:h100:4", "--nodelist=h1", "-p", "urgent", script="sleep 2"
        )

        kubernetes.api("PATCH", f"{JOBS}/suspended", {"spec": {"suspend": False}})
        first_pod = new_pod_of(kubernetes, "suspended")
        kubernetes.start_pod(first_pod)
        wait_for_job(daemon, "kube", "default/suspended", state="running")
        next_second()
        kubernetes.api("PATCH", f"{JOBS}/suspended", {"spec": {"suspend": True}})
        record.add_pod(
            stop_pod_as_kubelet(kubernetes, first_pod), "suspended", "preempted", H100, "vision"
        )
        wait_for_job(daemon, "kube", "default/suspended", state="queued", attempt_count=1)

        slurm.wait_for_state(urgent, "COMPLETED")
        record.add_slurm(slurm.job(urgent), "completed")
        record.add_slurm(first_attempt, "preempted", preempted_from, record[-1].start)
        slurm.start()

        # The other sources stop, and the controller too.
        slurm.stop("slurmctld")
        prometheus.stop()
        kubernetes.stop("apiserver")
        eventually(
            lambda: not any(is_up(daemon, each) for each in ("slurm", "kubernetes", "prometheus"))
        )
        assert daemon.is_ready()
        slurm.start()
        slurm.release(training)
        prometheus.start()
        kubernetes.start()
        eventually(lambda: is_up(daemon, "kubernetes") and is_up(daemon, "prometheus"))

        # Kubernetes' scheduler preempts a pod, and what was interrupted finishes.
        priority = {"metadata": {"name": "urgent"}, "value": 1000}
        kubernetes.api("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", priority)
        urgently = {"priorityClassName": "urgent", "nodeSelector": {"kubernetes.io/hostname": "k2"}}
        kubernetes.wait_for(
            lambda: kubernetes.request("POST", PODS, gpu_pod("urgent", 8, **urgently))[0] == 201
        )
        record.add_pod(
            stop_pod_as_kubelet(kubernetes, "victim"), "victim", "preempted", A100, "default"
        )
        kubernetes.start_pod("urgent")
        kubernetes.api("PATCH", f"{JOBS}/suspended", {"spec": {"suspend": False}})
        second_pod = new_pod_of(kubernetes, "suspended")
        kubernetes.start_pod(second_pod)
        next_second()
        for pod, job, hardware, team in (
            ("urgent", "urgent", A100, "default"),
            (second_pod, "suspended", H100, "vision"),
        ):
            kubernetes.end_pod(pod)
            record.add_pod(kubernetes.pod(pod), job, "completed", hardware, team)
        slurm.wait_for_state(training, "COMPLETED")
        record.add_slurm(slurm.job(training), "completed")

        wait_for_job(daemon, CLUSTER, training, end_state="completed", step=40)
        eventually(lambda: job_in(daemon, CLUSTER, training)["attempts"][0]["state"] == "preempted")
        record.check(daemon, since)

        # The waits.
        began = next(each.start for each in record if each.job == waiting)
        waited = began - seconds(forecast["EligibleTime"] + "Z")
        assert gpu_seconds(job_in(daemon, CLUSTER, waiting), "queued") == pytest.approx(
            2 * waited, abs=0.01
        )
        first, second = (each for each in record if each.job == "default/suspended")
        waited = (
            first.start
            - seconds(suspended["metadata"]["creationTimestamp"])
            + second.start
            - first.end
        )
        assert gpu_seconds(job_in(daemon, "kube", "default/suspended"), "queued") == pytest.approx(
            4 * waited, abs=0.01
        )

        # The training did steps 21 to 25 twice from the same weights, and lost them once.
        notes = trainers_record()
        assert [each["step"] for each in notes if each["what"] == "resumed"] == [0, 20]
        losses = [each["loss"] for each in notes if each["what"] == "stepped"]
        assert losses[20:25] == losses[25:30] and losses[-1] < losses[0] / 2
        steps = [b["time"] - a["time"] for a, b in pairwise(notes) if b["what"] == "stepped"]
        trained = job_in(daemon, CLUSTER, training)
        lost_s = sum(steps[20:25])
        assert gpu_seconds(trained, "lost") / 4 == pytest.approx(lost_s, rel=0.25)
        assert gpu_seconds(trained, "productive") / 4 == pytest.approx(sum(steps) - lost_s, rel=0.1)

        # What only Prometheus knew, and only while the daemon was down.
        (interruption,) = job_in(daemon, CLUSTER, crashing)["interruptions"]
        assert (interruption["fault"]["xid"], interruption["infrastructure"]) == (79, True)
        power = daemon.json(f"/v1/power?cluster={CLUSTER}")["clusters"][0]
        assert power["total"]["peak_watts"] == 9000

        assert daemon.total("rejected_total") == daemon.total("collector_rejected_total") == 0
        assert_promtool_accepts(daemon.scrape())

        # Kafka is the log: a daemon that collects nothing comes to the same figures.
        assert daemon.stop() == 0
        topics.config.write_text(topics.config.read_text().partition("[[collect]]")[0])
        replica = tmp_path / "replica"
        record.check(launch("run", "--data-dir", replica, "--config", topics.config), since)


def test_slurmrestd_tells_what_the_commands_do(slurm, launch, tmp_path):
    since = math.floor(time.time())
    failed = slurm.sbatch("--gres=gpu:a100:1", "--nodelist=a1", script="sleep 2; exit 3")
    slurm.wait_for_state(failed, "FAILED")
    first = slurm.sbatch("--gres=gpu:h100:1", "--nodelist=h2", "--time=30")
    slurm.wait_for_state(first, "RUNNING")
    wide = slurm.sbatch("--gres=gpu:h100:2", "--nodes=2", "--time=30", "--job-name=a|b")
    slurm.wait_for_state(wide, "RUNNING")
    like_a_row = f"x|\n999|u|a|q|batch|RUNNING|None|{since}|{since}|{since}|9:00|a1|gres/gpu=4|x"
    waiting = slurm.sbatch("--gres=gpu:h100:4", "--time=30", f"--job-name={like_a_row}")
    slurm.run("scontrol", "update", "NodeName=a2", "State=DRAIN", "Reason=fan")
    slurm.wait_for(lambda: slurm.job(waiting)["StartTime"] != "Unknown")
    (tmp_path / "token").write_text(f"SLURM_JWT={slurm.token()}\n")

    views = []
    for name, keys in {
        "commands": {"slurm_conf": slurm.config},
        "rest": {"url": slurm.rest_url, "user": USER, "token_file": tmp_path / "token"},
    }.items():
        config = tmp_path / f"{name}.toml"
        config.write_text(table("slurm", backfill_days=3, interval_s=1, **keys))
        daemon = launch("run", "--data-dir", tmp_path / name, "--config", config)
        forecast = slurm.job(waiting)["StartTime"] + "Z"
        wait_for_job(
            daemon, CLUSTER, waiting, wait_reason="Resources", scheduler_expected_start=forecast
        )
        jobs = [
            wait_for_job(daemon, CLUSTER, failed, end_state="failed"),
            wait_for_job(daemon, CLUSTER, wide, state="running"),
            wait_for_job(daemon, CLUSTER, waiting, state="queued"),
        ]
        assert jobs[1]["descriptors"]["gpu_indices"] == "h1:0-1;h2:1-2"
        assert node_in(daemon, "a2")["reason"] == "fan"
        assert job_in(daemon, CLUSTER, 999)["state"] is None
        jobs[2]["descriptors"]["workload"] = jobs[2]["descriptors"]["workload"].replace("\n", " ")
        views.append([(job["started"], job["waiting_since"], job["descriptors"]) for job in jobs])

        # An unchanged cluster yields only its list of jobs.
        rounds, events = (
            daemon.total("collector_rounds_total"),
            daemon.total("collector_events_total"),
        )
        eventually(lambda: daemon.total("collector_rounds_total") >= rounds + 2)  # noqa: B023
        more_events = daemon.total("collector_events_total") - events
        assert more_events <= daemon.total("collector_rounds_total") - rounds + 1
        assert daemon.total("collector_failures_total") == daemon.total("rejected_total") == 0
        daemon.kill()

        figures = json.loads(
            fleetpulse("report", "--json", "--slurm", "--config", config, "--from", since).stdout
        )
        assert (figures["attempts"], figures["interruptions"]["all"]) == (3, 1)
    assert views[0] == views[1]


def define_kind(kubernetes, group, version, kind):
    """The kind's controller is not here, so its objects are written as that would write them."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = kind.lower() + "s"
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
    definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    kubernetes.api("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    path = f"/apis/{group}/{version}/namespaces/default/{plural}"
    kubernetes.wait_for(lambda: kubernetes.request("GET", path)[0] == 200)
    return path, {"apiVersion": f"{group}/{version}", "kind": kind}


def test_jobsets_workloads_claims_and_nodes_are_read_with_the_charts_rights(
    kubernetes, launch, run, tmp_path
):
    jobsets, jobset = define_kind(kubernetes, "jobset.x-k8s.io", "v1alpha2", "JobSet")
    workloads, workload = define_kind(kubernetes, "kueue.x-k8s.io", "v1beta2", "Workload")
    kubernetes.add_node("k1", H100)
    kubernetes.add_node("k2", A100, gpus=0, labels={"nvidia.com/gpu.count": "2"})
    config = tmp_path / "collect.toml"
    kubeconfig = charts_kubeconfig(kubernetes, tmp_path)
    config.write_text(
        table("kubernetes", kubeconfig=kubeconfig, interval_s=0.2, user_label="example.com/owner")
    )
    daemon = run()
    collector = launch(
        "collect", "--config", config, "--url", daemon.url, "--data-dir", tmp_path / "cursors"
    )

    def set_condition(kind, status, reason, **more):
        condition = {"type": kind, "status": status, "reason": reason, "lastTransitionTime": now()}
        kubernetes.api(
            "PATCH", f"{workloads}/jobset-lm-1", {"status": {"conditions": [condition | more]}}
        )

    # Kueue queues a JobSet, admits it and then evicts it.
    template = {"spec": gpu_pod("", 2)["spec"]}
    template["spec"]["containers"][0]["env"] = [{"name": "HF_TOKEN", "value": "hf_never_kept"}]
    jobs = {
        "name": "w",
        "replicas": 2,
        "template": {"spec": {"parallelism": 2, "template": template}},
    }
    metadata = {"name": "lm", "annotations": {"example.com/owner": "u1@example.com"}}
    jobset |= {"metadata": metadata, "spec": {"suspend": True, "replicatedJobs": [jobs]}}
    owner = {"apiVersion": jobset["apiVersion"], "kind": "JobSet", "name": "lm"}
    owner["uid"] = kubernetes.api("POST", jobsets, jobset)["metadata"]["uid"]
    workload["metadata"] = {"name": "jobset-lm-1", "ownerReferences": [owner]}
    workload["spec"] = {
        "queueName": "nlp",
        "podSets": [{"name": "w", "count": 4, "template": template}],
    }
    kubernetes.api("POST", workloads, workload)
    set_condition("QuotaReserved", "False", "Pending", message="insufficient quota")
    queued = wait_for_job(
        daemon, "kubernetes", "default/lm", wait_reason="Pending: insufficient quota"
    )
    assert {"gpus": 8, "team": "nlp", "user": "u1@example.com"}.items() <= queued[
        "descriptors"
    ].items()

    next_second()
    set_condition("Admitted", "True", "Admitted")
    kubernetes.api("PATCH", f"{jobsets}/lm", {"spec": {"suspend": False}})
    metadata = {"name": "lm-w-0", "labels": {"jobset.sigs.k8s.io/jobset-name": "lm"}}
    kubernetes.add_pod(template | {"metadata": metadata})
    kubernetes.start_pod("lm-w-0")
    next_second()
    set_condition("Evicted", "True", "Preempted")
    kubernetes.api("DELETE", f"{PODS}/lm-w-0")
    stop_pod_as_kubelet(kubernetes, "lm-w-0")
    (attempt,) = wait_for_job(daemon, "kubernetes", "default/lm", state="queued", attempt_count=1)[
        "attempts"
    ]
    assert (attempt["state"], attempt["reason"]) == ("preempted", "evicted by Kueue: Preempted")
    assert attempt["descriptors"]["team"] == "nlp"
    kubernetes.api("DELETE", f"{workloads}/jobset-lm-1")
    wait_for_job(daemon, "kubernetes", "default/lm", state="ended")

    # The scheduler gives a pod two GPUs by a claim, which goes when the pod ends.
    api = "/apis/resource.k8s.io/v1"
    kubernetes.api(
        "POST", f"{api}/deviceclasses", {"metadata": {"name": "gpu.nvidia.com"}, "spec": {}}
    )
    pool = {"name": "k2", "generation": 1, "resourceSliceCount": 1}
    devices = {
        "driver": "gpu.nvidia.com",
        "nodeName": "k2",
        "pool": pool,
        "devices": [{"name": "gpu-0"}, {"name": "gpu-1"}],
    }
    kubernetes.api("POST", f"{api}/resourceslices", {"metadata": {"name": "k2"}, "spec": devices})
    request = {"name": "gpus", "exactly": {"deviceClassName": "gpu.nvidia.com", "count": 2}}
    claim = {"metadata": {"name": "two"}, "spec": {"spec": {"devices": {"requests": [request]}}}}
    kubernetes.api("POST", f"{api}/namespaces/default/resourceclaimtemplates", claim)
    pod = gpu_pod("claimer", resourceClaims=[{"name": "gpus", "resourceClaimTemplateName": "two"}])
    pod["spec"]["containers"][0]["resources"] = {"claims": [{"name": "gpus"}]}
    kubernetes.add_pod(pod)
    kubernetes.start_pod("claimer")
    next_second()
    kubernetes.end_pod("claimer")
    told = wait_for_job(daemon, "kubernetes", "default/claimer", end_state="completed")[
        "descriptors"
    ]
    assert (told["gpus"], told["hardware"].lower()) == (2, A100.lower())

    kubernetes.add_pod(gpu_pod("too-large", 16))
    eventually(
        lambda: (
            "Insufficient nvidia.com/gpu"
            in (job_in(daemon, "kubernetes", "default/too-large").get("wait_reason") or "")
        )
    )

    def state_of(node):
        return node_in(daemon, node)["state"]

    pools = {each["hardware"].lower(): each["gpus"] for each in daemon.json("/v1/pools")["pools"]}
    assert pools == {H100.lower(): 8, A100.lower(): 2}
    kubernetes.kubectl("cordon", "k1")
    lost = {"type": "Ready", "status": "Unknown", "lastTransitionTime": now()}
    kubernetes.api("PATCH", "/api/v1/nodes/k2/status", {"status": {"conditions": [lost]}})
    eventually(lambda: (state_of("k1"), state_of("k2")) == ("drained", "down"))
    kubernetes.kubectl("uncordon", "k1")
    eventually(lambda: state_of("k1") == "up")
    kubernetes.kubectl("cordon", "k1")
    kubernetes.api("DELETE", "/api/v1/nodes/k1")
    eventually(lambda: node_in(daemon, "k1")["reason"] == "removed")
    assert sum(each["installed_gpus"] for each in daemon.json("/v1/pools")["pools"]) == 2

    assert (
        collector.total("collector_failures_total") == 0 and "may not read" not in collector.log()
    )
    assert collector.stop() == daemon.stop() == 0
    for path in tmp_path.rglob("*"):
        assert path.is_dir() or b"hf_never_kept" not in path.read_bytes(), path


def test_collectors_of_single_namespaces_end_only_their_own_jobs(kubernetes, run, tmp_path):
    kubernetes.add_node("k1", H100)
    tables = ""
    for name in ("nlp", "vision", "unread"):
        kubernetes.add_namespace(name)
        kubernetes.add_pod(gpu_pod("lm"), name)
        kubernetes.start_pod("lm", name)
    for name in ("nlp", "vision"):
        keys = {"kubeconfig": kubernetes.kubeconfig, "cluster": "kube", "interval_s": 0.1}
        tables += table("kubernetes", name=name, namespaces=[name], **keys)
    (tmp_path / "collect.toml").write_text(tables)
    daemon = run("--config", tmp_path / "collect.toml")
    eventually(lambda: daemon.total("collector_rounds_total") >= 40)
    jobs = {job["job"]: job["state"] for job in daemon.json("/v1/jobs")["jobs"]}
    assert jobs == {"nlp/lm": "running", "vision/lm": "running"}
