"""A real Prometheus, and a stand-in for the GPUs and dcgm-exporter that it would scrape."""

import json
import os
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, HTTPServer

from harness import OPENER, PATIENCE_S
from servers import Servers, free_port

METRICS = {
    "util": "DCGM_FI_DEV_GPU_UTIL",  # In percent.
    "tensor_active": "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE",
    "memory_mib": "DCGM_FI_DEV_FB_USED",
    "watts": "DCGM_FI_DEV_POWER_USAGE",
    "millijoules": "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION",
    "xid": "DCGM_FI_DEV_XID_ERRORS",
}


def dcgm_series(node, gpu, job=None, pod=None, **values):
    """One GPU's values, by `NAME{LABELS}`. `pod` is `NAMESPACE/NAME`."""
    labels = {"gpu": gpu, "UUID": f"GPU-{node}-{gpu}", "pci_bus_id": f"00000000:{gpu + 26:02X}:00.0"}
    labels |= {"device": f"nvidia{gpu}", "modelName": "NVIDIA H100 80GB HBM3", "Hostname": node}
    if job:
        labels["hpc_job"] = job
    if pod:
        labels["namespace"], labels["pod"] = pod.split("/")
    text = ",".join(f'{key}="{value}"' for key, value in labels.items())
    return {f"{METRICS[name]}{{{text}}}": value for name, value in values.items()}


class LocalServer:
    """Answers each GET with `respond(handler)`: a status, a text and headers. Use it in a `with`."""

    def __init__(self, respond):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, text, headers = respond(self)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Exporter(LocalServer):
    """Serves what `set` last said of each GPU."""

    def __init__(self):
        super().__init__(lambda _: (200, self.text(), {"Content-Type": "text/plain"}))
        self._gpus = {}
        self.other_series = {}

    def set(self, node, gpu, **fields):
        """Takes what `dcgm_series` does, and replaces all that was set for this GPU."""
        self._gpus = self._gpus | {(node, gpu): dcgm_series(node, gpu, **fields)}

    def text(self):
        series = [item for each in [*self._gpus.values(), self.other_series] for item in each.items()]
        return "".join(f"{name} {value}\n" for name, value in sorted(series))


class PrometheusServer(Servers):
    """Scrapes an `Exporter` every second, if given one. It keeps its data and port when stopped.
    Use it in a `with`, and `start` it."""

    def __init__(self, folder, scrape=None, flags=(), **config):
        folder.mkdir(exist_ok=True)
        super().__init__(folder, dict(os.environ))
        self.url = f"http://127.0.0.1:{free_port()}"
        if scrape:
            targets = [{"targets": [scrape.address]}]
            job = {"job_name": "dcgm", "scrape_interval": "1s", "static_configs": targets}
            config["scrape_configs"] = [job]
        (folder / "prometheus.yml").write_text(json.dumps(config))
        address = f"--web.listen-address={self.url.removeprefix('http://')}"
        self.declare(
            "prometheus",
            ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", address]
            + ["--storage.tsdb.retention.time=10y", *flags],
            self._is_ready,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def load_history(self, scrapes):
        """Before `start`. `scrapes` has the series' values by Unix time, in order."""
        rows = [(name, time, value) for time, each in scrapes.items() for name, value in each.items()]
        text = "".join(f"{name} {value} {time}\n" for name, time, value in sorted(rows))
        (self.folder / "history.txt").write_text(text + "# EOF\n")
        self.run("promtool", "tsdb", "create-blocks-from", "openmetrics", "history.txt", "tsdb")

    def query(self, expression):
        url = f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with OPENER.open(url, timeout=PATIENCE_S) as response:
            return json.load(response)["data"]["result"]

    def _is_ready(self):
        try:
            return self.query("vector(1)")
        except OSError:
            return False
