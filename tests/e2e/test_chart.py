"""The Helm chart, installed on a real control plane. There is no kubelet, so its pod never runs."""

import base64
import json

import pytest
import yaml
from harness import ROOT, eventually, fleetpulse
from monitoring import rules_in

CHART = ROOT / "packaging" / "helm" / "fleetpulse"
IMAGE = "--set=image.repository=registry.example/fleetpulse"
OPERATOR = [
    f"--api-versions=monitoring.coreos.com/v1/{kind}" for kind in ("ServiceMonitor", "PrometheusRule")
]


def rendered(kubernetes, *options):
    text = kubernetes.helm("template", "site", CHART, IMAGE, *options)
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text) if each}


@pytest.fixture(scope="module")
def installed(shared_kubernetes):
    shared_kubernetes.add_namespace("fleet")
    shared_kubernetes.kubectl("label", "ns", "fleet", "pod-security.kubernetes.io/enforce=restricted")
    shared_kubernetes.helm("install", "site", CHART, IMAGE, "--namespace=fleet")
    return shared_kubernetes


def test_its_account_may_read_workloads_and_nothing_else(installed):
    def may(verb, resource):
        account = "--as=system:serviceaccount:fleet:site-fleetpulse"
        answer = installed.attempt("kubectl", "auth", "can-i", verb, resource, "-A", account)
        return {"yes": True, "no": False}[answer.stdout.strip()]

    assert may("watch", "pods") and may("list", "nodes") and may("list", "jobs.batch")
    assert not (may("get", "secrets") or may("list", "configmaps") or may("delete", "pods"))


def test_its_pod_meets_the_restricted_security_standard(installed):
    stateful_set = installed.api("GET", "/apis/apps/v1/namespaces/fleet/statefulsets/site-fleetpulse")
    spec = stateful_set["spec"]["template"]["spec"]
    spec["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": "data"}})
    pod = {"metadata": {"name": "site-fleetpulse-0"}, "spec": spec}
    path = "/api/v1/namespaces/fleet/pods?dryRun=All"
    assert installed.request("POST", path, pod)[0] == 201
    spec["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    assert installed.request("POST", path, pod)[0] == 403


def test_an_upgrade_keeps_the_tokens(installed):
    path = "/api/v1/namespaces/fleet/secrets/site-fleetpulse-tokens"
    before = installed.api("GET", path)["data"]
    installed.helm("upgrade", "site", CHART, IMAGE, "--namespace=fleet", "--set=cluster=east")
    assert installed.api("GET", path)["data"] == before
    assert before["read"] != before["write"]


def test_it_carries_the_shipped_rules_and_dashboards(shared_kubernetes):
    objects = rendered(shared_kubernetes, *OPERATOR)
    groups = objects["PrometheusRule", "site-fleetpulse"]["spec"]["groups"]
    rules = [rule for group in groups for rule in group["rules"]]
    assert rules == rules_in("recording.yml") + rules_in("alerts.yml")
    for file in (ROOT / "dashboards" / "grafana" / "json").iterdir():
        [text] = objects["ConfigMap", f"site-fleetpulse-{file.stem}"]["data"].values()
        assert json.loads(text) == json.loads(file.read_text())
    job_label = objects["ServiceMonitor", "site-fleetpulse"]["spec"]["jobLabel"]
    assert objects["Service", "site-fleetpulse"]["metadata"]["labels"][job_label] == "fleetpulse"


def configuration(objects, folder):
    """Lays out the files as the pod has them."""
    (folder / "tokens").mkdir()
    for name, token in objects["Secret", "site-fleetpulse-tokens"]["data"].items():
        (folder / "tokens" / name).write_bytes(base64.b64decode(token))
    file = folder / "fleetpulse.toml"
    file.write_text(objects["ConfigMap", "site-fleetpulse"]["data"]["fleetpulse.toml"])
    return file


def test_its_values_make_a_valid_configuration(shared_kubernetes, tmp_path):
    values = {"cluster": 'a "b"', "prometheus": {"url": "http://127.0.0.1:9090", "powerMetric": "w"}}
    values["config"] = 'currency = "EUR"\n[hardware.h100]\ncost_per_gpu_hour = 2.5\n'
    (tmp_path / "values.json").write_text(json.dumps(values))
    file = configuration(rendered(shared_kubernetes, "-f", tmp_path / "values.json"), tmp_path)
    assert file.read_text().count("[[collect]]") == 2
    fleetpulse("check-config", file)


def test_its_probes_need_no_token_and_all_else_does(shared_kubernetes, tmp_path, run):
    objects = rendered(shared_kubernetes, "--set=kubernetes.enabled=false")
    assert ("ClusterRole", "site-fleetpulse-default") not in objects
    daemon = run("--config", configuration(objects, tmp_path))
    [container] = objects["StatefulSet", "site-fleetpulse"]["spec"]["template"]["spec"]["containers"]
    paths = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    eventually(lambda: all(daemon.request(path)[0] == 200 for path in paths))
    assert daemon.request("/metrics")[0] == 401
    daemon.headers["Authorization"] = f"Bearer {(tmp_path / 'tokens' / 'read').read_text()}"
    assert daemon.request("/metrics")[0] == 200
