"""A real Kubernetes control plane on loopback. There is no kubelet, so tests report as it would."""

import json
import os
import signal
import ssl
import subprocess
import tempfile
import urllib.error
import urllib.request
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
from harness import PATIENCE_S, ROOT
from servers import Servers, accepts, free_port

CONTROLLERS = (
    "job,serviceaccount,garbagecollector,podgc,taint-eviction-controller,resourceclaim-controller"
)


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def gpu_pod(name, gpus=1, metadata=None, **spec):
    container = {"name": "main", "image": "trainer"}
    container["resources"] = {"limits": {"nvidia.com/gpu": str(gpus)}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name} | (metadata or {}),
        "spec": {"restartPolicy": "Never", "containers": [container]} | spec,
    }


class Kubernetes(Servers):
    """The servers are etcd, apiserver, scheduler and controllers.

    `url`, `ca_file` and `token` are an administrator's way in, and so is `kubeconfig`. `env` has
    that as KUBECONFIG, and kubectl and helm on its PATH. `certificate` and `key` are for 127.0.0.1
    and signed by `ca_file`, so a test's own server may use them too.
    """

    def __init__(self, folder, programs):
        self.kubeconfig = folder / "kubeconfig"
        env = {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(folder)}
        super().__init__(folder, env | {"KUBECONFIG": str(self.kubeconfig)})
        self.url = f"https://127.0.0.1:{free_port()}"
        self.token = os.urandom(16).hex()
        self.ca_file, self.certificate, self.key = (
            folder / name for name in ("ca.crt", "server.crt", "server.key")
        )
        self._write_files()
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.ca_file)),
        )
        self._declare_servers()

    def start(self, *names):
        if "apiserver" not in self._running and (not names or "apiserver" in names):
            # These would act on stale nodes and pods until their watches' back-off had passed.
            for stale in {"scheduler", "controllers"} & self._running.keys():
                self.stop(stale, how=signal.SIGKILL)
                names = names and (*names, stale)
        super().start(*names)

    def request(self, method, path, body=None):
        """The status and text of the API server's response. A PATCH is a merge patch."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            response = self._opener.open(request, timeout=PATIENCE_S)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def api(self, method, path, body=None):
        """The answer to a request that must succeed."""
        status, text = self.request(method, path, body)
        assert status < 300, text
        return json.loads(text)

    def kubectl(self, *args, stdin=""):
        return self.run("kubectl", *args, stdin=stdin)

    def helm(self, *args):
        return self.run("helm", *args)

    def add_namespace(self, name):
        self.api("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self._wait_for_service_account(name)

    def add_node(self, name, product="NVIDIA-H100-80GB-HBM3", gpus=8, labels=None):
        """A ready node, labelled as NVIDIA's GPU feature discovery would."""
        labels = {"kubernetes.io/hostname": name, "nvidia.com/gpu.product": product} | (
            labels or {}
        )
        capacity = {"cpu": "64", "memory": "512Gi", "pods": "110", "nvidia.com/gpu": str(gpus)}
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": now()}
        status = {"capacity": capacity, "allocatable": capacity, "conditions": [ready]}
        node = {"metadata": {"name": name, "labels": labels}, "status": status}
        self.api("POST", "/api/v1/nodes", node)
        # Admission taints a new node as not ready, and the controller that would undo it is off.
        return self.api("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": None}})

    def add_pod(self, pod, namespace="default"):
        return self.api("POST", f"/api/v1/namespaces/{namespace}/pods", pod)

    def pod(self, name, namespace="default"):
        return self.api("GET", f"/api/v1/namespaces/{namespace}/pods/{name}")

    def node_of(self, name, namespace="default"):
        """Waits for the scheduler to place the pod."""
        return self.wait_for(
            lambda: self.pod(name, namespace)["spec"].get("nodeName"), f"a node for {name}"
        )

    def start_pod(self, name, namespace="default"):
        self.node_of(name, namespace)
        status = {"phase": "Running", "startTime": now()}
        self.report(name, namespace, status, {"running": {"startedAt": now()}})

    def end_pod(self, name, namespace="default", exit_code=0, reason=None):
        """Ends a pod that `start_pod` started."""
        ending = {
            "exitCode": exit_code,
            "reason": reason or ("Error" if exit_code else "Completed"),
            "startedAt": self.pod(name, namespace)["status"]["startTime"],
            "finishedAt": now(),
        }
        status = {"phase": "Failed" if exit_code else "Succeeded"}
        self.report(name, namespace, status, {"terminated": ending})

    def reset(self):
        """Leaves every server running, and no webhook, Job, pod or node. Namespaces stay."""
        self.start()
        self.api("DELETE", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations")
        for group, kind in (("/apis/batch/v1", "jobs"), ("/api/v1", "pods")):
            items = self.api("GET", f"{group}/{kind}")["items"]
            for namespace in {item["metadata"]["namespace"] for item in items}:
                at_once = "gracePeriodSeconds=0&propagationPolicy=Background"
                self.api("DELETE", f"{group}/namespaces/{namespace}/{kind}?{at_once}")
        self.api("DELETE", "/api/v1/nodes")
        self.wait_for(lambda: not self.api("GET", "/api/v1/pods")["items"], "the pods to go")
        self._wait_for_service_account("default")

    def _wait_for_service_account(self, namespace):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/default"
        self.wait_for(lambda: self.request("GET", path)[0] == 200, path)

    def report(self, name, namespace, status, state):
        """Sets the status of a pod and the state of its containers, as a kubelet would."""
        containers = [
            {"name": container["name"], "image": container["image"], "imageID": ""}
            | {"ready": "running" in state, "restartCount": 0, "state": state}
            for container in self.pod(name, namespace)["spec"]["containers"]
        ]
        path = f"/api/v1/namespaces/{namespace}/pods/{name}/status"
        self.api("PATCH", path, {"status": status | {"containerStatuses": containers}})

    def _write_files(self):
        new_certificate = ["openssl", "req", "-x509", "-nodes", "-days", "30", "-newkey", "ec"]
        new_certificate += ["-pkeyopt", "ec_paramgen_curve:P-256"]
        self.run(*new_certificate, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", self.ca_file)
        self.run(
            *new_certificate,
            *("-subj", "/CN=server", "-keyout", self.key, "-out", self.certificate),
            *("-CA", self.ca_file, "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"),
            *("-addext", "subjectAltName=IP:127.0.0.1"),
        )
        self.run("openssl", "genrsa", "-out", "accounts.key", "2048")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        cluster = {"server": self.url, "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "admin"}}],
            "current-context": "testbed",
        }
        self.kubeconfig.write_text(json.dumps(config))
        self.kubeconfig.chmod(0o600)

    def _is_ready(self):
        try:
            return self.request("GET", "/readyz")[0] == 200
        except OSError:
            return False

    def _declare_servers(self):
        etcd_port = free_port()
        etcd, peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{free_port()}"
        self.declare(
            "etcd",
            [
                "etcd",
                "--data-dir=etcd",
                f"--initial-cluster=default={peer}",
                f"--listen-client-urls={etcd}",
                f"--advertise-client-urls={etcd}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
            ],
            lambda: accepts(etcd_port),
        )
        self.declare(
            "apiserver",
            [
                "kube-apiserver",
                f"--etcd-servers={etcd}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                f"--secure-port={self.url.rpartition(':')[2]}",
                "--endpoint-reconciler-type=none",  # The others refuse a loopback address.
                f"--tls-cert-file={self.certificate}",
                f"--tls-private-key-file={self.key}",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.96.0.0/24",
                "--service-account-key-file=accounts.key",
                "--service-account-signing-key-file=accounts.key",
                f"--service-account-issuer={self.url}",
                "--shutdown-watch-termination-grace-period=1s",
            ],
            self._is_ready,
        )
        client = [f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
        # Nobody connects to these two, and they catch up with whatever came before them.
        self.declare("scheduler", ["kube-scheduler", *client], lambda: True)
        self.declare(
            "controllers",
            ["kube-controller-manager", *client, f"--controllers={CONTROLLERS}"],
            lambda: True,
        )


def kubernetes_programs():
    """The folder of kubectl, helm and the servers, which are installed on first use."""
    done = subprocess.run([ROOT / "scripts" / "install-kubernetes"], capture_output=True, text=True)
    if done.returncode == 3:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip())


@contextmanager
def kubernetes_cluster():
    programs = kubernetes_programs()
    with tempfile.TemporaryDirectory(prefix="fleetpulse-kubernetes.") as name:
        kubernetes = Kubernetes(Path(name), programs)
        try:
            kubernetes.reset()
            yield kubernetes
        finally:
            kubernetes.stop(how=signal.SIGKILL)
