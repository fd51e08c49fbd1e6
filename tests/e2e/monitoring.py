"""A real Prometheus and Alertmanager on loopback, with the rules that ship."""

import json
import re
import subprocess
import urllib.parse
from contextlib import contextmanager

import yaml
from harness import OPENER, PATIENCE_S, ROOT, eventually

SHIPPED = ROOT / "dashboards" / "prometheus"


def shipped(name):
    return yaml.safe_load((SHIPPED / name).read_text())


def rules_in(name):
    return [rule for group in shipped(name)["groups"] for rule in group["rules"]]


@contextmanager
def serving(program, config, folder, *flags):
    """Runs one of the two on a free port, and gives its address."""
    config_file, log_file = folder / f"{program}.yml", folder / f"{program}.log"
    config_file.write_text(yaml.safe_dump(config))
    command = [program, f"--config.file={config_file}", "--web.listen-address=127.0.0.1:0", *flags]
    with log_file.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:

        def announcement():
            assert process.poll() is None, log_file.read_text()
            return re.search(r'"Listening on" address=(\S+)\n', log_file.read_text())

        try:
            yield eventually(announcement)[1]
        finally:
            process.kill()


def alertmanager(folder, webhook_url):
    config = {
        "route": {"receiver": "webhook", "group_by": ["alertname"], "group_wait": "0s"},
        "receivers": [{"name": "webhook", "webhook_configs": [{"url": webhook_url}]}],
    }
    flags = [f"--storage.path={folder / 'alertmanager'}", "--cluster.listen-address="]
    return serving("prometheus-alertmanager", config, folder, *flags)


class Prometheus:
    def __init__(self, address):
        self._url = f"http://{address}"

    def get(self, route, **parameters):
        url = f"{self._url}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        with OPENER.open(url, timeout=PATIENCE_S) as response:
            return json.load(response)["data"]

    def query(self, expr, **parameters):
        """Each series' value, by its labels."""
        return {
            frozenset(series["metric"].items()): float(series["value"][1])
            for series in self.get("query", query=expr, **parameters)["result"]
        }


@contextmanager
def prometheus(folder, daemon, replicas, alertmanagers=()):
    """Scrapes `daemon` once under each name in `replicas`, and has done so twice on entry."""
    config = shipped("prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(SHIPPED / name) for name in config["rule_files"]]
    config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": list(alertmanagers)}]
    config["scrape_configs"][0]["static_configs"] = [
        {"targets": [daemon.url.removeprefix("http://")], "labels": {"instance": name}}
        for name in replicas
    ]
    with serving("prometheus", config, folder, f"--storage.tsdb.path={folder / 'tsdb'}") as address:
        eventually(lambda: "Server is ready" in (folder / "prometheus.log").read_text())
        server = Prometheus(address)
        scraped_twice = "count_over_time(fleetpulse_ready[1m]) >= 2"
        eventually(lambda: len(server.query(scraped_twice)) == len(replicas))
        yield server


def inference_samples(now):
    """Made-up timings of one model on two kinds of hardware, in the seconds before `now`."""
    return [
        {"type": "inference.sample", "time": now - index / 100, "model": "chat", "hardware": name}
        | {"prompt_tokens": 100 * index, "output_tokens": 50, "ttft_s": index / speed}
        | {"tpot_s": 2 / speed, "params": 7e9}
        for name, speed in {"a100": 100, "h100": 200}.items()
        for index in range(1, 21)
    ]
