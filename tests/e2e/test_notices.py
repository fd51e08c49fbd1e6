"""Notices, from the events that raise them to real receivers on loopback."""

import base64
import hmac
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from harness import (
    PATIENCE_S,
    PROGRAM,
    ROOT,
    assert_promtool_accepts,
    eventually,
    fleetpulse,
    lines,
)
from jsonschema import Draft202012Validator
from monitoring import serving

ALERTMANAGER_CONFIG = ROOT / "dashboards" / "alertmanager" / "alertmanager.yml"
KEY = b"0123456789abcdef"


class Hook:
    """Keeps the requests that it answers with 200."""

    def __init__(self):
        self.status, self.requests = 200, []
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["Content-Length"])), hook.status
                if status == 200:
                    hook.requests.append((self.path, self.headers, body))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def bodies(self, path):
        return [json.loads(body) for target, _, body in self.requests if target == path]


@pytest.fixture
def hook():
    started = Hook()
    with started.server as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield started
        server.shutdown()


@pytest.fixture
def configure(tmp_path):
    (tmp_path / "key").write_text("whsec_" + base64.b64encode(KEY).decode())

    def write(text):
        (tmp_path / "site.toml").write_text(text)
        return ["--config", tmp_path / "site.toml"]

    return write


def webhook_table(url, more=""):
    return f'[[notify]]\ntype = "webhook"\nurl = "{url}"\nsecret_file = "key"\n{more}\n'


def send(daemon, *events):
    body = lines(*({"cluster": "east"} | event for event in events))
    assert daemon.json("/v1/events", body)["errors"] == []


def notices(daemon, query=""):
    return daemon.json("/v1/notices?" + query)["notices"]


def training(job, start, minutes, progress=None, **descriptors):
    """A job that takes a step each minute."""
    yield {"type": "job.started", "job": job, "time": start, "gpus": 16} | descriptors
    for step in range(1, minutes + 1):
        event = {"type": "job.progress", "job": job, "time": start + 60 * step, "step": step}
        yield event | (progress or {})


def failure(job, end, **fields):
    attempt = {"started": end - 3600, "time": end, "state": "failed", "gpus": 8}
    return {"type": "job.ended", "job": job} | attempt | fields


def test_a_hang_after_an_xid_reaches_its_owner_once_despite_kills(run, hook, configure, tmp_path):
    routes = yaml.safe_load(ALERTMANAGER_CONFIG.read_text())
    routes["route"]["routes"][0] |= {"group_wait": "0s", "group_interval": "1s"}
    routes["receivers"] = [
        {"name": each["name"], "webhook_configs": [{"url": f"{hook.url}/{each['name']}"}]}
        for each in routes["receivers"]
    ]
    flags = [f"--storage.path={tmp_path / 'alerts'}", "--cluster.listen-address="]
    with serving("prometheus-alertmanager", routes, tmp_path, *flags) as address:
        config = configure(
            "[hardware.h100]\ncost_per_gpu_hour = 2\n"
            f'[[notify]]\ntype = "alertmanager"\nurl = "http://{address}"\n'
            + webhook_table(hook.url + "/direct?key=s3cret", 'kinds = ["job_hung"]')
        )
        daemon = run(*config)
        now = int(time.time())
        job = {"user": "ana", "team": "nlp", "nodes": "gx[011-012]", "hardware": "h100"}
        xid = {"type": "gpu.fault", "time": now - 870, "node": "gx011", "xid": 79}
        send(daemon, *training("7312", now - 2100, 20, **job), xid)
        daemon.kill()  # Most likely before the hang is seen.

        hook.status = 503
        daemon = run(*config)
        eventually(lambda: daemon.total("notify_failures_total") > 0)
        assert daemon.total("notify_pending_notices") >= 1
        shown = daemon.log() + daemon.scrape()
        assert "status 503" in shown
        assert "s3cret" not in shown and hook.url.removeprefix("http://") not in shown
        assert_promtool_accepts(daemon.scrape())
        daemon.kill()  # Raised, and not delivered.

        hook.status = 200
        daemon = run(*config)
        [notice] = eventually(lambda: hook.bodies("/direct?key=s3cret"), 60)
        [alert] = eventually(lambda: hook.bodies("/user"), 60)[0]["alerts"]
        named = {"job": "7312", "user": "ana", "node": "gx011", "cause": "pcie", "xid": 79}
        assert notice.items() >= (named | {"kind": "job_hung", "state": "open"}).items()
        assert notice["gpu_hours"] == pytest.approx(4, rel=0.1)
        assert notice["money"] == pytest.approx(2 * notice["gpu_hours"])
        assert notice["link"].endswith("/#/job?cluster=east&job=7312")
        assert alert["labels"].items() >= {"id": notice["id"], "user": "ana", "team": "nlp"}.items()
        assert all(
            word in alert["annotations"]["summary"] for word in ("7312", "ana", "gx011", "Xid 79")
        )
        eventually(lambda: hook.bodies("/on-call") and not daemon.total("notify_pending_notices"))
        daemon.kill()  # Delivered.

        daemon = run(*config)
        send(daemon, {"type": "job.progress", "job": "7312", "time": time.time(), "step": 21})
        eventually(lambda: len(hook.bodies("/user")) > 1)
        eventually(lambda: len(hook.bodies("/direct?key=s3cret")) > 1)

    assert [each["status"] for each in hook.bodies("/user")] == ["firing", "resolved"]
    assert [each["commonLabels"]["kind"] for each in hook.bodies("/on-call")] == ["node_down"]
    assert [(each["id"], each["state"]) for each in hook.bodies("/direct?key=s3cret")] == [
        (notice["id"], "open"),
        (notice["id"], "resolved"),
    ]
    _, headers, body = next(each for each in hook.requests if each[0].startswith("/direct"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
    assert headers["webhook-signature"] == "v1," + signature


@pytest.mark.parametrize(
    ("labels", "receivers"),
    [
        (["severity=warning", "user=ana", "team=nlp"], "user"),
        (["severity=critical", "user=ana"], "on-call,user"),
        (["severity=warning", "team=nlp"], "team"),
        (["severity=critical"], "on-call"),
        (["severity=warning"], "on-call"),
    ],
)
def test_the_shipped_routes(labels, receivers):
    command = ["amtool", "config", "routes", "test", f"--config.file={ALERTMANAGER_CONFIG}"]
    routed = subprocess.check_output([*command, "alertname=FleetpulseNotice", *labels], text=True)
    assert routed.strip() == receivers


def test_a_rack_is_one_notice_and_late_blame_an_update_on_both_replicas(
    run, launch, configure, tmp_path
):
    (tmp_path / "racks.csv").write_text("rack,board,kind,gpus,nodes\nr7,b,compute,80,r7n[0-9]\n")
    config = configure('[clusters.east]\nracks = "racks.csv"\nboards.b.limit_watts = 1e5\n')
    replicas = [run(*config), launch("run", "--data-dir", tmp_path / "other", *config)]
    now = int(time.time())
    events = [failure("solo", now - 600, nodes="lone1", user="bo")]
    for index in range(40):
        node = f"r7n{index // 4}"
        events += [
            {"type": "node.state", "time": now - 60, "node": node, "state": "down"},
            failure(f"j{index}", now - 50 + index, state="node_fail", nodes=node, user=f"u{index}"),
        ]
    for daemon, order in zip(replicas, (events, events[::-1]), strict=True):
        for start in range(0, len(order), 9):
            send(daemon, *order[start : start + 9])
    for daemon in replicas:
        eventually(lambda daemon=daemon: len(notices(daemon)) >= 2)
    first, second = ({each["job"]: each for each in notices(daemon)} for daemon in replicas)
    assert first.keys() == {None, "solo"} and len(notices(replicas[0])) == 2
    assert [first[job]["id"] for job in first] == [second[job]["id"] for job in first]
    rack = {"rack": "r7", "node": "r7n[0-9]", "job_count": 40, "user": None, "severity": "critical"}
    assert first[None].items() >= rack.items()
    assert [each["id"] for each in notices(replicas[0], "user=u7")] == [first[None]["id"]]

    daemon = replicas[0]
    cursor = daemon.json("/v1/notices?kind=job_interrupted")["next"]
    assert daemon.json(cursor)["notices"] == []
    send(daemon, {"type": "gpu.fault", "time": now - 610, "node": "lone1", "xid": 79})
    [update] = eventually(lambda: daemon.json(cursor)["notices"])
    assert (first["solo"]["cause"], update["cause"], update["node"]) == (
        "software",
        "pcie",
        "lone1",
    )
    incidents = {each["id"] for each in daemon.json("/v1/incidents")["incidents"]}
    assert update["id"] == first["solo"]["id"]
    assert incidents == {update["id"], first[None]["id"]}
    assert daemon.json("/v1/incidents?job=j30")["incidents"][0]["id"] == first[None]["id"]
    assert len(replicas[1].json(cursor)["notices"]) == 2, "another replica's cursor starts again"


def test_history_raises_none_and_an_outage_loses_none(run, store):
    now = int(time.time())
    history = [failure("imported", now - 120), *training("unended", now - 2100, 20)]
    fleetpulse("ingest", "--data-dir", store, "--cluster", "east", "-", stdin=lines(*history))
    daemon = run()
    eventually(lambda: daemon.total("notices_last_check_timestamp_seconds"))
    send(daemon, failure("old", now - 86_400), failure("older", now - 7200, cluster="west"))
    assert notices(daemon) == []
    daemon.stop()
    with (store / "notices.jsonl").open("a") as file:
        file.write('{"id": "torn')

    missed = [failure("missed", now - 60), failure("unended", now - 60, state="completed")]
    missed[1]["started"] = now - 2100
    fleetpulse("ingest", "--data-dir", store, "--cluster", "east", "-", stdin=lines(*missed))
    daemon = run()
    assert [each["job"] for each in eventually(lambda: notices(daemon))] == ["missed"]


def test_jobs_that_merely_fail_as_their_nodes_go_down_are_one_notice(run):
    now = int(time.time())
    daemon = run()
    down = {"type": "node.state", "time": now - 70, "state": "down"}
    send(
        daemon,
        *(down | {"node": f"n{n}"} for n in range(10, 50)),
        *(failure(f"j{n}", now - 60, nodes=f"n{n}") for n in range(10, 50)),
    )
    [notice] = eventually(lambda: notices(daemon))
    assert (notice["job_count"], notice["cause"], notice["node"]) == (40, "node", "n[10-49]")


def test_a_node_that_is_down_is_raised_though_read_late_and_named_in_its_jobs_hang(run):
    now = int(time.time())
    daemon = run()
    send(daemon, *training("well", now - 3600, 60))
    eventually(lambda: daemon.total("notices_last_check_timestamp_seconds"))
    down = {"type": "node.state", "time": now - 2300, "node": "g1", "state": "down"}
    send(daemon, *training("hangs", now - 3600, 20, nodes="g[1-2]"), down)
    eventually(lambda: len(notices(daemon)) == 2)
    named = {each["kind"]: each["node"] for each in notices(daemon)}
    assert named == {"job_hung": "g1", "node_down": "g1"}


def troubled_fleet(now):
    yield from training("healthy", now - 3600, 60, time_limit_s=86_400)
    yield from training("idle", now - 3600, 60, {"gpu_util": 0.01})
    yield from training("unsaved", now - 3600, 60, time_limit_s=4200)
    yield from training("finishes", now - 3600, 60, time_limit_s=4200, total_steps=62)
    yield from training("slow", now - 7200, 60)
    for step in range(1, 31):
        yield {"type": "job.progress", "job": "slow", "time": now - 3600 + 120 * step} | {
            "step": 60 + step
        }
    for end in range(now - 600, now, 200):
        yield failure("loop", end, started=end - 100)
    for node in range(40):
        yield {"type": "node.state", "time": now - 30 * 86_400, "node": f"n{node}", "state": "up"}
    for day in range(24):
        broke = now - 3600 - 86_400 * day
        yield {"type": "gpu.fault", "time": broke, "node": "n4", "xid": 79}
        yield {"type": "gpu.repaired", "time": broke + 600, "node": "n4"}
    yield {"type": "node.state", "time": now - 60, "node": "n9", "state": "down"}
    for board, watts in (("full", 97_000), ("fine", 90_000)):
        reading = {"board": board, "watts": watts, "limit_watts": 100_000}
        yield {"type": "power.reading", "time": now} | reading
    yield failure("spent", now - 7200, state="completed", gpus=99, team="nlp")


def test_each_kind_is_raised_and_the_command_follows_them(run, configure):
    budget = '[[budgets]]\nteam = "nlp"\ngpu_hours = 100\nperiod = "month"\n'
    daemon = run(*configure('clock = "event"\n' + budget))
    now = 1_773_144_000
    send(daemon, *troubled_fleet(now))
    expected = {
        ("job_idle", "idle"),
        ("job_slow", "slow"),
        ("job_near_limit", "unsaved"),
        ("job_crash_loop", "loop"),
        ("node_down", "n9"),
        ("node_lemon", "n4"),
        ("board_near_limit", "full"),
        ("budget_running_out", "nlp"),
    }
    eventually(lambda: len(notices(daemon)) >= len(expected), 30)
    page = json.loads(fleetpulse("notices", "--url", daemon.url, "--json").stdout)
    assert expected == {
        (each["kind"], each["job"] or each["node"] or each["board"] or each["team"])
        for each in page["notices"]
    }
    api = daemon.json("/openapi.json")
    answer = api["paths"]["/v1/notices"]["get"]["responses"]["200"]["content"]["application/json"]
    Draft202012Validator(answer["schema"] | {"components": api["components"]}).validate(page)
    assert "--after" in fleetpulse("notices", "--url", daemon.url, "--after", "x", status=2).stderr

    command = [PROGRAM, "notices", "--url", daemon.url, "--follow", "--kind", "board_near_limit"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        deadline = threading.Timer(PATIENCE_S, follower.kill)
        deadline.start()
        try:
            opened = follower.stdout.readline()
            send(daemon, {"type": "power.reading", "time": now + 420, "board": "full", "watts": 9})
            resolved = follower.stdout.readline()
        finally:
            deadline.cancel()
            follower.kill()
    assert "critical" in opened and "97% of its limit" in opened and "resolved" in resolved


def test_kafka_and_slack_get_what_they_ask_for_and_a_name_stays_text(run, topics, hook):
    topic = topics.jobs + "-notices"
    topics.configure(
        f'[[notify]]\ntype = "kafka"\ntopic = "{topic}"\n'
        f'[[notify]]\ntype = "webhook"\nformat = "slack"\nurl = "{hook.url}/slack"\n'
        'teams = ["research"]\nmin_gpus = 16\n'
    )
    name = "<!channel> @here *[x](https://evil.example)*"
    now = 1_773_144_000
    hangs = [
        *training(name, now, 20, team="research/nlp"),
        *training("small", now - 300, 20, team="research", gpus=8),
        *training("other", now - 600, 20, team="researchers"),
        *training("healthy", now, 40),
    ]
    daemon = run("--config", topics.config)
    topics.send("-", stdin=lines(*hangs))
    eventually(lambda: daemon.total("notify_delivered_total") == 4)

    command = ["kcat", "-C", "-b", topics.brokers, "-t", topic, "-e", "-q", "-J"]
    read = subprocess.check_output(command, text=True, timeout=PATIENCE_S).splitlines()
    records = {each["key"]: json.loads(each["payload"]) for each in map(json.loads, read)}
    assert {key: each["job"] for key, each in records.items()} == {
        each["id"]: each["job"] for each in notices(daemon)
    }
    assert {each["job"] for each in records.values()} == {name, "small", "other"}
    [message] = hook.bodies("/slack")
    assert message["blocks"][0]["text"]["text"] == message["text"]
    assert "channel" in message["text"]
    assert not [
        each for each in ("<", "@here", "*", "[", "://", ".example") if each in message["text"]
    ]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('type = "webhook"\nurl = "http://127.0.0.1:1/s3cret"', "needs secret_file"),
        ('type = "alertmanager"\nurl = "s3cret"', "is not an http:// or https:// URL"),
        ('type = "alertmanager"\nurl = "http://127.0.0.1:s3cret/"', "is not an http://"),
        ('type = "alertmanager"\nurl_file = "http://s3cret"', "cannot be read"),
        ('type = "alertmanager"', "needs one of url and url_file"),
        ('type = "kafka"\nkinds = ["hung"]', "the kinds are job_interrupted"),
        ('type = "kafka"', "needs kafka.brokers"),
        ('type = "kafka"\n[[notify]]\ntype = "kafka"', "give each a name"),
        ('type = "kafka"\ntopic = "gpu-faults"\n[kafka]\nbrokers = "127.0.0.1:1"', "reads events"),
    ],
)
def test_a_wrong_table_is_refused_without_showing_its_address(configure, table, complaint):
    error = fleetpulse("check-config", *configure(f"[[notify]]\n{table}\n"), status=2).stderr
    assert complaint in error and "s3cret" not in error
