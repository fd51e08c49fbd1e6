"""The hooks that ship, in a real Slurm and a real Kubernetes API server."""

import base64
import json
import signal
import socket

import pytest
import yaml
from harness import ROOT, eventually
from real_kubernetes import gpu_pod
from real_slurm import CLUSTER, USER
from routed_fleet import PRICES, node_states, past_runs, send, uptake, wait_until_it_chooses

HOOKS = ROOT / "packaging" / "hooks"
EITHER = ("--constraint=a100|h100", "--gres=gpu:1")
TOKEN = "a-token-for-readers"
SOFT_PREFERENCES = (
    "SchedulerParameters=sched_interval=1,bf_interval=2,batch_sched_delay=0,"
    "ignore_prefer_validation\n"
)


def site_collecting(slurm):
    table = f'[[collect]]\ntype = "slurm"\nslurm_conf = "{slurm.config}"\ninterval_s = 1\n'
    return PRICES + table


def install_lua(slurm, url, mode="apply", more="timeout_s = 60,", config=SOFT_PREFERENCES):
    script = (HOOKS / "job_submit.lua").read_text()
    for shipped, ours in {
        "http://127.0.0.1:9840": url,
        'mode = "record",': f'mode = "{mode}", {more}',
        '-- batch = { "a100", "h100" },': 'batch = { "a100", "h100" }, a100 = { "a100" },',
        "/usr/share/fleetpulse/hooks": str(HOOKS),
    }.items():
        assert shipped in script
        script = script.replace(shipped, ours)
    (slurm.folder / "job_submit.lua").write_text(script)
    slurm.configure("JobSubmitPlugins=lua\n" + config)


@pytest.fixture
def slurm_daemon(slurm, run, tmp_path):
    (tmp_path / "site.toml").write_text(site_collecting(slurm))
    daemon = run("--config", tmp_path / "site.toml")
    send(daemon, *past_runs(CLUSTER, prefix=f"research/{USER}/"))
    wait_until_it_chooses(daemon, CLUSTER, f"research/{USER}/lm", "h100")
    return daemon


def where_it_runs(slurm, job_id):
    slurm.wait_for_state(job_id, "RUNNING")
    return {"a": "a100", "h": "h100"}[slurm.job(job_id)["NodeList"][0]]


def test_slurm_runs_each_job_on_the_type_that_suits_it(slurm, slurm_daemon):
    install_lua(slurm, slurm_daemon.url)
    told = slurm.attempt("sbatch", "--parsable", "-o/dev/null", "-Jlm", *EITHER, "--wrap=sleep 600")
    assert "fleetpulse: chose h100: compared with a100, 3.0 times the speed" in told.stderr
    lm, vision = told.stdout.strip(), slurm.sbatch("-Jvision", "-C[h100|a100]", "--gpus=2")
    assert [where_it_runs(slurm, job) for job in (lm, vision)] == ["h100", "a100"]
    assert slurm.job(lm)["AdminComment"].startswith("fleetpulse: chose h100: ")

    eventually(lambda: uptake(slurm_daemon).get("followed") == 2)
    eventually(lambda: uptake(slurm_daemon)["estimated_saving"] > 0)


@pytest.mark.parametrize("is_soft", [True, False], ids=["soft", "default"])
def test_slurm_runs_a_job_that_the_chosen_type_cannot_hold(slurm, slurm_daemon, is_soft):
    (slurm.folder / "more.conf").write_text(("" if is_soft else "# ") + SOFT_PREFERENCES)
    install_lua(slurm, slurm_daemon.url, config="Include more.conf\n")
    slurm.stop("slurmctld")
    smaller = "CPUs=8 RealMemory=500 Features=h100"
    usual = slurm.config.read_text()
    slurm.config.write_text(usual.replace("CPUs=16 RealMemory=1000 Features=h100", smaller))
    slurm.start("slurmctld")
    for needs in ("--cpus-per-task=12", "--mem=800", "--nodes=3"):
        job_id = slurm.sbatch("-Jlm", *EITHER, needs)
        assert where_it_runs(slurm, job_id) == "a100", needs
        words = "chose" if is_soft else "would choose"
        assert slurm.job(job_id)["AdminComment"].startswith(f"fleetpulse: {words} h100: ")
    if not is_soft:
        assert "advice is only recorded" in slurm.log("slurmctld")


def test_slurm_leaves_explicit_choices_alone_and_takes_names_as_text(slurm, slurm_daemon):
    install_lua(slurm, slurm_daemon.url)
    for options in (
        ["--gres=gpu:1"],
        ["-Ca100", "--gres=gpu:1"],
        ["-Ca100|h100"],
        ["-Ca100|h100", "--gres=gpu:a100:1"],
        ["-Ca100|h100", "--gpus=a100:1"],
        [*EITHER, "--prefer=a100"],
        [*EITHER, "--nodelist=a1"],
        [*EITHER, "--partition=a100"],
        [*EITHER, "--partition=urgent"],
    ):
        assert "AdminComment" not in slurm.job(slurm.sbatch("--hold", "-Jlm", *options)), options

    def advice(*options):
        return slurm.job(slurm.sbatch("--hold", *EITHER, *options))["AdminComment"]

    name = """-Jit's "$(touch ran)" `touch ran` \\ 100%s é"""
    assert advice(name) == "fleetpulse: no choice: nothing predicts its speed yet"
    assert not list(slurm.folder.rglob("ran"))
    assert "no choice: objective: 'fast' is not one of" in advice("--comment=objective=fast")
    assert "chose h100" in advice(f"--comment=workload=research/{USER}/vision objective=time")


def test_slurm_can_record_only_and_present_a_token(slurm, slurm_daemon, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "site.toml").write_text('read_token_file = "token"\n' + site_collecting(slurm))
    slurm_daemon.reload()
    assert slurm_daemon.request("/v1/advice")[0] == 401
    slurm_daemon.headers = {"Authorization": f"Bearer {TOKEN}"}
    (tmp_path / "curlrc").write_text(f'header = "Authorization: Bearer {TOKEN}"\n')
    install_lua(
        slurm, slurm_daemon.url, "record", f'timeout_s = 60, curl_config = "{tmp_path}/curlrc",'
    )
    job_id = slurm.sbatch("-Jlm", *EITHER)
    assert where_it_runs(slurm, job_id) == "a100"  # Slurm's own choice.
    assert slurm.job(job_id)["AdminComment"].startswith("fleetpulse: would choose h100: ")
    eventually(lambda: uptake(slurm_daemon, "record").get("not_followed") == 1)


@pytest.mark.parametrize("is_listening", [True, False], ids=["silent", "down"])
def test_slurm_takes_jobs_unchanged_without_an_answer(slurm, is_listening):
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if is_listening:
            mute.listen()
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        install_lua(slurm, url, more="")
        job = slurm.job(slurm.sbatch("--hold", "-Jlm", *EITHER))
    assert job["Features"] == "a100|h100"
    assert not {"AdminComment", "Prefer"} & job.keys()
    assert f"{url} gave no answer in time" in slurm.log("slurmctld")


A100, H100 = "NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3"
KUBERNETES = "kubernetes"  # The name that the collector and the chart give a cluster by default.
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def flexible_pod(name, workload="lm", types=(A100, H100), labels=None, **spec):
    expression = {"key": "nvidia.com/gpu.product", "operator": "In", "values": list(types)}
    required = {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    annotations = {"fleetpulse/request": json.dumps({"workload": workload})} if workload else {}
    metadata = {"annotations": annotations, "labels": labels or {}}
    return gpu_pod(name, 1, metadata, affinity=affinity, **spec)


def advice_on(pod):
    return pod["metadata"].get("annotations", {}).get("fleetpulse/advice", "")


def preferences_of(pod):
    terms = pod["spec"]["affinity"]["nodeAffinity"].get(PREFERRED, [])
    return [term["preference"]["matchExpressions"][0]["values"] for term in terms]


def dry_run(kubernetes, pod):
    return kubernetes.api("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)


def install_webhook(kubernetes, daemon, mode="apply", timeout_s=30):
    """The shipped manifest, with a URL for its Service, since there is no cluster network."""
    manifest = yaml.safe_load((HOOKS / "kubernetes-webhook.yaml").read_text())
    kubernetes.kubectl("create", "--dry-run=server", "-f", HOOKS / "kubernetes-webhook.yaml")
    [webhook] = manifest["webhooks"]
    path = webhook["clientConfig"]["service"]["path"].replace("/record/", f"/{mode}/")
    authority = base64.b64encode(kubernetes.ca_file.read_bytes()).decode()
    webhook["clientConfig"] = {"url": daemon.url + path, "caBundle": authority}
    webhook["timeoutSeconds"] = timeout_s
    kubernetes.kubectl("label", "--overwrite", "namespace/default", "fleetpulse/route=true")
    kubernetes.kubectl("create", "-f", "-", stdin=json.dumps(manifest))
    words = "chose" if mode == "apply" else "would choose"
    kubernetes.wait_for(lambda: words in advice_on(dry_run(kubernetes, flexible_pod("probe"))))


@pytest.fixture
def kubernetes_daemon(kubernetes, run, tmp_path):
    tls = f'tls_certificate_file = "{kubernetes.certificate}"\ntls_key_file = "{kubernetes.key}"\n'
    (tmp_path / "site.toml").write_text(tls + PRICES)
    daemon = run("--config", tmp_path / "site.toml")
    daemon.trust(kubernetes.ca_file)
    nodes = {"a1": A100, "h1": H100}
    for name, product in nodes.items():
        kubernetes.add_node(name, product, labels={"zone": name})
    send(daemon, *node_states(KUBERNETES, nodes, gpus=8), *past_runs(KUBERNETES))
    wait_until_it_chooses(daemon, KUBERNETES, "lm", "h100")
    return daemon


def test_kubernetes_runs_each_pod_on_the_type_that_suits_it(kubernetes, kubernetes_daemon):
    install_webhook(kubernetes, kubernetes_daemon)
    lm = kubernetes.add_pod(flexible_pod("lm"))
    assert preferences_of(lm) == [[H100]]
    assert advice_on(lm).startswith(f"chose {H100}: compared with a100, 3.0 times the speed")
    kubernetes.add_pod(flexible_pod("vision", "vision"))
    # The advice is no use to a pod that cannot go there, and must not strand it.
    kubernetes.add_pod(flexible_pod("zoned", nodeSelector={"zone": "a1"}))
    names = ("lm", "vision", "zoned")
    assert [kubernetes.node_of(name) for name in names] == ["h1", "a1", "a1"]

    for name in names:
        kubernetes.start_pod(name)
    listing = kubernetes.kubectl("get", "nodes,pods", "--output=json")
    kubernetes_daemon.json(f"/v1/events?cluster={KUBERNETES}", listing)
    eventually(lambda: uptake(kubernetes_daemon).get("followed") == 2)
    assert uptake(kubernetes_daemon)["not_followed"] == 1
    assert uptake(kubernetes_daemon)["not_started"] == 0, "dry runs are not counted"


def test_kubernetes_keeps_a_jobs_pods_together_and_explicit_choices(kubernetes, kubernetes_daemon):
    install_webhook(kubernetes, kubernetes_daemon)
    unknown = dry_run(kubernetes, flexible_pod("new", workload=None))
    assert (preferences_of(unknown), advice_on(unknown)[:10]) == ([], "no choice:")

    gang = {"scheduling.x-k8s.io/pod-group": "gang"}
    # Advised one by one, the ninth would spill over to the A100s.
    pods = [kubernetes.add_pod(flexible_pod(f"rank-{n}", labels=gang)) for n in range(10)]
    assert [preferences_of(pod) for pod in pods] == [[[H100]]] * 10

    own = flexible_pod("own")
    expression = {"key": "nvidia.com/gpu.product", "operator": "In", "values": [A100]}
    own["spec"]["affinity"]["nodeAffinity"][PREFERRED] = [
        {"weight": 1, "preference": {"matchExpressions": [expression]}}
    ]
    assert preferences_of(dry_run(kubernetes, own)) == [[A100]]
    for pod in (flexible_pod("one", types=[A100]), flexible_pod("bound", nodeName="a1")):
        admitted = dry_run(kubernetes, pod)
        assert (preferences_of(admitted), advice_on(admitted)) == ([], "")

    wrong = flexible_pod("wrong")
    wrong["metadata"]["annotations"]["fleetpulse/request"] = "lm"
    done = kubernetes.attempt("kubectl", "create", "-f", "-", stdin=json.dumps(wrong))
    assert (done.returncode, "fleetpulse/request: must be a JSON" in done.stderr) == (0, True)


def test_kubernetes_can_record_only_and_goes_on_without_fleetpulse(kubernetes, kubernetes_daemon):
    install_webhook(kubernetes, kubernetes_daemon, "record", timeout_s=1)
    noted = kubernetes.wait_for(
        lambda: advice_on(pod := dry_run(kubernetes, flexible_pod("noted"))) and pod
    )
    assert advice_on(noted).startswith(f"would choose {H100}: ")
    assert preferences_of(noted) == []
    for name, how in {"frozen": signal.SIGSTOP, "down": signal.SIGKILL}.items():
        kubernetes_daemon.process.send_signal(how)
        assert advice_on(kubernetes.add_pod(flexible_pod(name))) == ""
        kubernetes.node_of(name)
