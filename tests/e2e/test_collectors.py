"""The collectors' failures and limits, on stand-ins. test_real_stack.py has the real sources."""

import base64
import json
import ssl
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from gpu_metrics import LocalServer
from harness import assert_promtool_accepts, environment, eventually, fleetpulse
from servers import free_port

SECRET = "a-token-that-no-log-may-show"
DAY_S = 86400

# Each command reads state.json and notes its call. sacct picks from `jobs` by time, as Slurm does.
SLURM_COMMAND = """
import calendar, json, re, sys, time
from pathlib import Path
folder, command = Path(sys.argv[0]).parent, Path(sys.argv[0]).name
state = json.loads((folder / "state.json").read_text())
with (folder / "calls").open("a") as calls:
    print(command, file=calls)
def print_table(*rows):
    mark = re.search("~.*?~", " ".join(sys.argv))[0]
    for row in rows:
        print(row.replace("|", mark) + mark)
if command in state.get("hung", []):
    time.sleep(600)
if command in state.get("down", []):
    sys.exit(f"{command}: error: Connection refused")
if command in state.get("garbled", []):
    print("Welcome to the login node!")
elif "--starttime" in sys.argv:
    since, until = (
        calendar.timegm(time.strptime(sys.argv[sys.argv.index(flag) + 1], "%Y-%m-%dT%H:%M:%S"))
        for flag in ("--starttime", "--endtime")
    )
    if until - since > state.get("longest_query_s", 1e9):
        sys.exit("sacct: error: Too wide of a date range in query")
    print_table("JobIDRaw|Cluster|State|Start|End|NodeList|AllocTRES")
    for job, (start, end) in state["jobs"].items():
        if start < until and end >= since:
            print_table(f"{job}|aster|COMPLETED|{start}|{end}|gx1|cpu=1,gres/gpu=8")
elif command == "sinfo":
    print_table("NODELIST|STATE|GRES", "gx1|idle|gpu:8")
elif command == "squeue":
    print_table("JOBID|USER|PARTITION|STATE|START_TIME|NODELIST|TRES_ALLOC|NAME")
else:
    print({
        "sacct": "JobIDRaw",
        "scontrol": "ClusterName = aster\\nAccountingStorageTRES = cpu,gres/gpu",
        "sdiag": f"DBD Agent queue size: {state.get('unsent', 0)}",
    }[command])
"""


class FakeSlurm:
    def __init__(self, folder):
        self.folder, self.state = folder, {"jobs": {}}
        folder.mkdir()
        for name in ("sacct", "scontrol", "sdiag", "sinfo", "squeue"):
            (folder / name).write_text(f"#!{sys.executable} -IS\n{SLURM_COMMAND}")
            (folder / name).chmod(0o755)
        self.env = environment(PATH=folder)
        self.set()

    def set(self, **changes):
        self.state |= changes
        (self.folder / "draft").write_text(json.dumps(self.state))
        (self.folder / "draft").rename(self.folder / "state.json")

    def add_job(self, job, ended_days_ago):
        end = int(time.time() - ended_days_ago * DAY_S)
        self.set(jobs=self.state["jobs"] | {job: [end - 3600, end]})

    def calls(self, command):
        return (self.folder / "calls").read_text().split().count(command)


@pytest.fixture
def fake_slurm(tmp_path):
    return FakeSlurm(tmp_path / "slurm")


@pytest.fixture
def configure(tmp_path):
    def write(*tables):
        path = tmp_path / "collect.toml"
        path.write_text("".join(f"[[collect]]\n{table}\n" for table in tables))
        return path

    return write


SLURM = 'type = "slurm"\ninterval_s = 0.2\nbackfill_days = 0.01'


def attempts(daemon):
    return daemon.json("/v1/report")["attempts"]


def wait_for_rounds(daemon, count):
    before = daemon.total("collector_rounds_total")
    eventually(lambda: daemon.total("collector_rounds_total") >= before + count)


def test_an_outage_of_days_loses_no_job_and_is_caught_up_without_the_controller(
    fake_slurm, configure, run, store
):
    daemon = run("--config", configure(SLURM), env=fake_slurm.env)
    wait_for_rounds(daemon, 1)
    daemon.kill()
    (cursor,) = (store / "cursors").iterdir()
    cursor.write_text(" ".join([str(int(time.time() - 3.5 * DAY_S))] * 2))
    for job, days in enumerate([4, 3.4, 2.5, 1.5, 0.3], 1):
        fake_slurm.add_job(job, days)
    fake_slurm.set(down=["sdiag"], longest_query_s=DAY_S / 2)
    polls = fake_slurm.calls("squeue")

    daemon = run("--config", configure(SLURM), env=fake_slurm.env)
    eventually(lambda: daemon.total("collector_failures_total") > 0)
    eventually(lambda: attempts(daemon) == 4)
    assert fake_slurm.calls("squeue") == polls
    assert "% of the history" in daemon.log()


def test_records_that_reach_accounting_late_are_not_missed(fake_slurm, configure, run):
    fake_slurm.set(unsent=7)
    config = configure('type = "slurm"\ninterval_s = 0.2\nbackfill_days = 1')
    daemon = run("--config", config, env=fake_slurm.env)
    wait_for_rounds(daemon, 3)
    daemon.kill()
    fake_slurm.add_job(1, ended_days_ago=0.5)
    fake_slurm.set(unsent=0)
    daemon = run("--config", config, env=fake_slurm.env)
    eventually(lambda: attempts(daemon) == 1)


def test_the_cursor_waits_until_the_events_are_delivered(
    fake_slurm, configure, launch, run, tmp_path
):
    fake_slurm.add_job(1, ended_days_ago=0.5)
    daemon = run()
    (tmp_path / "tokens").write_text(SECRET)
    (tmp_path / "daemon.toml").write_text('write_token_file = "tokens"')
    guarded = launch("run", "--config", tmp_path / "daemon.toml", "--data-dir", tmp_path / "other")
    (tmp_path / "mine").write_text("a-token-that-is-out-of-date")
    config = configure('type = "slurm"\ninterval_s = 0.2\nbackfill_days = 1')

    def collect(url):
        variables = fake_slurm.env | {"FLEETPULSE_TOKEN_FILE": str(tmp_path / "mine")}
        options = ["--config", config, "--url", url, "--data-dir", tmp_path / "state"]
        return launch("collect", *options, env=variables)

    collector = collect(guarded.url)
    eventually(lambda: collector.total("collector_failures_total") >= 2)
    assert not (tmp_path / "state").exists()
    assert "its events were not delivered" in collector.log()
    (tmp_path / "mine").write_text(SECRET)
    eventually(lambda: attempts(guarded) == 1)
    assert_promtool_accepts(collector.scrape())
    assert collector.stop() == 0

    # Another destination has none of that history.
    collect(daemon.url)
    eventually(lambda: attempts(daemon) == 1)


def test_a_new_setting_of_the_source_reads_its_history_again(fake_slurm, configure, run):
    fake_slurm.add_job(1, ended_days_ago=0.5)
    config = configure('type = "slurm"\ninterval_s = 0.2\nbackfill_days = 1')
    daemon = run("--config", config, env=fake_slurm.env)
    wait_for_rounds(daemon, 3)
    daemon.kill()
    daemon = run("--config", config, "--slurm", "--cluster", "east", env=fake_slurm.env)
    eventually(lambda: "east" in daemon.scrape())
    eventually(lambda: daemon.json("/v1/report?cluster=east")["attempts"] == 1)


def test_a_report_has_the_queue_of_a_slurmrestd_that_is_slow_to_describe_itself(configure):
    asked = []

    def slurmrestd(request):
        asked.append(urlsplit(request.path).path)
        time.sleep(2.5 if len(asked) == 1 else 0)
        answer = {"paths": {"/slurm/v0.0.42/jobs/": {}}, "statistics": {}, "jobs": [], "nodes": []}
        return 200, json.dumps(answer), {}

    with LocalServer(slurmrestd) as server:
        table = f'type = "slurm"\nurl = "{server.url}"\ncluster = "east"\nbackfill_days = 0'
        fleetpulse("report", "--slurm", "--config", configure(table))
    assert "/slurm/v0.0.42/jobs" in asked


def test_collect_sends_through_kafka(fake_slurm, topics, launch, run, tmp_path):
    fake_slurm.add_job(1, ended_days_ago=0)
    daemon = run("--config", topics.config)
    topics.configure(f"[[collect]]\n{SLURM}\n")
    options = ["--config", topics.config, "--data-dir", tmp_path, "--slurm", "--cluster", "east"]
    launch("collect", *options, env=fake_slurm.env)
    eventually(lambda: attempts(daemon) == 1)
    assert [each["cluster"] for each in daemon.json("/v1/clusters")["clusters"]] == ["east"]


@pytest.mark.parametrize(
    ("trouble", "complaint"),
    [
        ({"down": ["sacct"]}, "sacct exited with 1: sacct: error: Connection refused"),
        ({"hung": ["squeue"]}, "squeue did not finish within 2 s"),
        ({"garbled": ["squeue"]}, "squeue did not print the table that it was asked for"),
    ],
)
def test_a_failing_source_is_reported_and_retried(fake_slurm, configure, run, trouble, complaint):
    fake_slurm.add_job(1, ended_days_ago=0)
    fake_slurm.set(**trouble)
    daemon = run("--config", configure(SLURM + "\ntimeout_s = 2"), env=fake_slurm.env)
    eventually(lambda: complaint in daemon.log())
    assert daemon.total("collector_up") == 0 and daemon.is_ready()
    fake_slurm.set(down=[], hung=[], garbled=[])
    eventually(lambda: daemon.total("collector_up") == 1)
    assert attempts(daemon) == 1


def test_a_hung_source_holds_up_neither_another_nor_a_stop(fake_slurm, configure, run):
    fake_slurm.set(hung=["sdiag"])
    with LocalServer(FakeKubernetes([pod("a")])) as api:
        config = configure(SLURM + "\ntimeout_s = 600", kubernetes_at(api))
        daemon = run("--config", config, env=fake_slurm.env)
        eventually(lambda: attempts(daemon) == 1 and (fake_slurm.folder / "calls").exists())
        assert daemon.stop() == 0


def test_report_and_ingest_read_a_range_without_a_daemon(fake_slurm, store):
    for job, days in enumerate([40, 3.5, 2.5, 0.5], 1):
        fake_slurm.add_job(job, days)
    bounds = ["--from", int(time.time() - 3 * DAY_S), "--to", int(time.time() - 2 * DAY_S)]
    done = fleetpulse("report", "--slurm", "--json", *bounds, env=fake_slurm.env)
    assert json.loads(done.stdout)["gpu_hours"]["allocated"] == 8
    assert fake_slurm.calls("squeue") == 0

    # What can be read is stored, and the status says that the rest could not.
    closed = f"http://127.0.0.1:{free_port()}"
    options = ["--data-dir", store, "--slurm", "--prometheus", closed]
    assert "prometheus: " in fleetpulse("ingest", *options, env=fake_slurm.env, status=1).stderr
    assert json.loads(fleetpulse("report", "--data-dir", store, "--json").stdout)["attempts"] == 3


def test_what_ingest_collects_is_an_import(fake_slurm, store):
    def ask(*args):
        return json.loads(fleetpulse(*args, *at, "--json", env=fake_slurm.env).stdout)

    at = ["--data-dir", store]
    for job in (1, 2, 3):
        fake_slurm.add_job(job, job)
    first = ask("ingest", "--slurm")["import"]
    jobs = fake_slurm.state["jobs"]
    fake_slurm.set(jobs={job: [time + 3600 for time in times] for job, times in jobs.items()})
    refusal = fleetpulse("ingest", "--slurm", *at, env=fake_slurm.env, status=1).stderr
    assert f"`fleetpulse undo {first}`" in refusal
    [listed] = ask("imports")["imports"]
    assert (listed["id"], listed["source"], listed["clusters"]) == (first, "slurm", ["aster"])
    assert ask("report")["attempts"] == 3
    ask("undo", first, "--yes")
    assert fleetpulse("export", *at).stdout == ""


def pod(name, version=1, phase="Running"):
    began = time.strftime("%Y-%m-%dT%H:%M:00Z", time.gmtime(time.time() - 600))
    container = {"name": "main", "resources": {"limits": {"nvidia.com/gpu": "8"}}}
    return {
        "metadata": {"namespace": "nlp", "name": name, "resourceVersion": str(version)},
        "spec": {"containers": [container], "nodeName": "gx1"},
        "status": {"phase": phase, "startTime": began},
    }


class FakeKubernetes:
    """Lists a pod a page. `watches` has what a watch of pods gives, by the version it begins at."""

    def __init__(self, pods):
        self.pods, self.version, self.watches, self.requests = pods, "10", {}, []

    def __call__(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        self.requests.append((url.path, query, request.headers["Authorization"]))
        if url.path == "/api/v1/nodes" and "watch" not in query:
            return 200, json.dumps({"metadata": {"resourceVersion": "1"}, "items": []}), {}
        if url.path == "/api/v1/nodes":
            return 403, json.dumps({"message": "nodes is forbidden"}), {}
        if "watch" in query:
            events = self.watches.get(query["resourceVersion"], [])
            return 200, "".join(json.dumps(event) + "\n" for event in events), {}
        page = int(query.get("continue", 0))
        metadata = {"resourceVersion": self.version}
        if page + 1 < len(self.pods):
            metadata["continue"] = str(page + 1)
        answer = {"groups": [], "metadata": metadata, "items": self.pods[page : page + 1]}
        return 200, json.dumps(answer), {}

    def watched_versions(self):
        return [query["resourceVersion"] for _, query, _ in self.requests if "watch" in query]


def kubernetes_at(server):
    return f'type = "kubernetes"\nurl = "{server.url}"\ninterval_s = 0.1'


def states(daemon):
    return {job["job"]: job["state"] for job in daemon.json("/v1/jobs")["jobs"]}


def test_a_watch_follows_pages_bookmarks_and_an_expired_version(configure, run, store):
    kubernetes = FakeKubernetes([pod("a"), pod("b"), pod("c")])
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "20"}}}
    expired = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}
    kubernetes.watches["10"] = [{"type": "ADDED", "object": pod("d", 11)}, bookmark]
    with LocalServer(kubernetes) as api:
        config = configure(kubernetes_at(api))
        daemon = run("--config", config)
        eventually(lambda: states(daemon) == {f"nlp/{name}": "running" for name in "abcd"})
        eventually(lambda: "20" in kubernetes.watched_versions())
        eventually(lambda: "it may not read nodes" in daemon.log())

        # The version expires while `b` is deleted, so only a new list shows that it has gone.
        kubernetes.pods, kubernetes.version = [pod("a"), pod("c"), pod("d")], "30"
        kubernetes.watches["20"] = [expired]
        eventually(lambda: states(daemon)["nlp/b"] == "ended")
        eventually(lambda: "30" in next((store / "cursors").glob("*[0-9a-f]")).read_text())
        assert daemon.total("collector_failures_total") == 0
        daemon.kill()

        # A pod came and went while no daemon ran.
        kubernetes.version = "40"
        kubernetes.watches["30"] = [{"type": "DELETED", "object": pod("e", 31)}]
        daemon = run("--config", config)
        eventually(lambda: "nlp/e" in states(daemon))


def test_a_kubeconfigs_credential_plugin_logs_in(tmp_path):
    plugin = tmp_path / "bin" / "log-in"
    plugin.parent.mkdir()
    plugin.write_text("""#!/bin/sh\necho '{"status": {"token": "'$1$SECOND_HALF'"}}'\n""")
    plugin.chmod(0o755)
    kubernetes = FakeKubernetes([pod("a")])
    with LocalServer(kubernetes) as api:
        (tmp_path / "first").write_text(
            f"current-context: east\nclusters:\n- name: east\n  cluster: {{server: '{api.url}'}}\n"
        )
        (tmp_path / "second").write_text(
            "current-context: west\ncontexts: [{name: east, context: {cluster: east, user: u}}]\n"
            "users:\n- name: u\n  user:\n    exec:\n      command: bin/log-in\n      args: [to]\n"
            "      env: [{name: SECOND_HALF, value: ken}]\n"
        )
        files = ":".join(str(tmp_path / name) for name in ("missing", "first", "second"))
        done = fleetpulse("report", "--kubernetes", "--json", env=environment(KUBECONFIG=files))
    assert json.loads(done.stdout)["attempts"] == 1
    assert {login for _, _, login in kubernetes.requests} == {"Bearer token"}


def test_a_kubeconfigs_certificates_are_used_both_ways(tmp_path):
    for name in ("server", "client"):
        options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
        files = f"-keyout {name}.key -out {name}.crt -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *f"{options} {files}".split()], cwd=tmp_path, check=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "client.crt")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    api = LocalServer(FakeKubernetes([pod("a")]))
    api._server.socket = tls.wrap_socket(api._server.socket, server_side=True)

    def report(authority, user, status):
        encoded = base64.b64encode((tmp_path / authority).read_bytes()).decode()
        cluster = {"server": f"https://{api.address}", "certificate-authority-data": encoded}
        config = {"current-context": "c", "clusters": [{"name": "c", "cluster": cluster}]}
        config["contexts"] = [{"name": "c", "context": {"cluster": "c", "user": "u"}}]
        config["users"] = [{"name": "u", "user": user}]
        (tmp_path / "config").write_text(json.dumps(config))
        variables = environment(KUBECONFIG=tmp_path / "config")
        return fleetpulse("report", "--kubernetes", "--json", env=variables, status=status)

    with api:
        user = {"client-certificate": "client.crt", "client-key": "client.key"}
        assert json.loads(report("server.crt", user, status=0).stdout)["attempts"] == 1
        assert "is not trusted" in report("client.crt", user, status=1).stderr
        report("server.crt", {}, status=1)


@pytest.mark.parametrize("kind", ["slurm", "kubernetes", "prometheus"])
def test_a_token_is_neither_logged_nor_sent_on_through_a_redirect(kind, configure, tmp_path):
    (tmp_path / "token").write_text(SECRET + "\n")
    reached = []

    def elsewhere(request):
        reached.append(request.path)
        return 200, "{}", {}

    def complaint_about(respond):
        with LocalServer(respond) as source:
            config = configure(f'type = "{kind}"\nurl = "{source.url}"\ntoken_file = "token"')
            flag = [f"--{kind}", source.url] if kind == "prometheus" else [f"--{kind}"]
            return fleetpulse("report", "--config", config, *flag, status=1).stderr

    with LocalServer(elsewhere) as other:
        assert "redirect" in complaint_about(lambda _: (307, "", {"Location": other.url}))
    assert reached == []

    def echo(request):
        sent = request.headers["Authorization"] or request.headers["X-SLURM-USER-TOKEN"]
        return 401, json.dumps({"message": f"{sent} is wrong"}), {}

    complaint = complaint_about(echo)
    assert "(hidden) is wrong" in complaint and SECRET not in complaint
    assert complaint_about(lambda _: (200, "<html>Sign in</html>", {})).startswith(
        f"fleetpulse: {kind}"
    )


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('name = "x"', "needs a type"),
        ('type = "prometheus"', "needs a url"),
        (f'type = "prometheus"\nurl = "http://u:{SECRET}@127.0.0.1"', "no user, password or query"),
        ('type = "slurm"\ntoken_file = "t"', "need a url"),
        ('type = "slurm"\nkubeconfig = "k"', "kubeconfig"),
        ('type = "kubernetes"\nnamespaces = ["a/../b"]', "names of letters"),
        ('type = "slurm"\nname = "../x"', "letters, digits"),
        ('type = "slurm"\n[[collect]]\ntype = "slurm"', "give each a name"),
    ],
)
def test_a_mistake_in_a_table_is_named(configure, table, complaint):
    message = fleetpulse("check-config", configure(table), status=2).stderr
    assert complaint in message and SECRET not in message


def test_restoring_a_backup_forgets_the_cursors(tmp_path, store):
    fleetpulse(
        "ingest",
        "--data-dir",
        tmp_path / "old",
        Path(__file__).parents[1] / "examples/scheduler-only.jsonl",
    )
    fleetpulse("backup", "--data-dir", tmp_path / "old", "--to", tmp_path / "backups")
    (store / "cursors").mkdir(parents=True)
    (store / "cursors" / "slurm-0").write_text("later than the backup")
    fleetpulse("restore", "--data-dir", store, "--from", tmp_path / "backups")
    assert not (store / "cursors").exists()
