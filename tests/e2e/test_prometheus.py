"""A real Prometheus, queried and writing to the daemon. The GPUs and their exporter are made up."""

import json
import re
import subprocess
import time
import urllib.parse
from datetime import datetime

import pytest
from gpu_metrics import Exporter, LocalServer, PrometheusServer, dcgm_series
from harness import eventually, finished_job, fleetpulse, lines, report

HOUR = 3600
# Older than the collector would wait for a late sample, and long enough for several queries.
START = int(time.time()) // HOUR * HOUR - 48 * HOUR
TIMES = range(START + 7, START + 2 * HOUR, 30)
RANGE = ("--from", START, "--to", START + 2 * HOUR)
PEAK_AT, XID_AT, BLIP_AT = TIMES[41], TIMES[100], TIMES[200]


def scrape_at(now):
    """Three GPUs: one falls off the bus, one shows an Xid for a single scrape, and one has had an
    Xid since before the first."""
    xids = [79 if now >= XID_AT else 0, 48 if now == BLIP_AT else 0, 31]
    series = {'switchboard_power_watts{board="msb-1"}': 9500 if now == PEAK_AT else 6000}
    for gpu, xid in enumerate(xids):
        values = {"util": 90 - gpu, "watts": 600 + now % 7} | ({"xid": xid} if xid else {})
        series |= dcgm_series("gx1", gpu, job="7", **values)
    return series | {'node_load1{instance="gx1"}': 3}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Its limit refuses any query of more than about ten minutes."""
    folder = tmp_path_factory.mktemp("history")
    with PrometheusServer(folder, flags=["--query.max-samples=200"]) as server:
        server.load_history({now: scrape_at(now) for now in TIMES})
        server.start()
        yield server


def table(folder, url, more=""):
    file = folder / "collect.toml"
    file.write_text(f'[[collect]]\ntype = "prometheus"\nurl = "{url}"\ninterval_s = 0.2\n{more}')
    return file


def collector(daemon):
    return daemon.json("/v1/feeds")["collectors"][0]


def in_kafka(topics, feed):
    topic = topics.jobs.replace("-jobs", f"-{feed}")
    command = ["kcat", "-C", "-e", "-q", "-b", topics.brokers, "-t", topic]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def unix_time(text):
    return datetime.fromisoformat(text).timestamp()


def test_a_report_finds_the_peak_and_the_faults_that_one_scrape_shows(history, tmp_path):
    job = finished_job(7, nodes="gx1", state="failed", started=START, time=XID_AT + 20)
    board = "[clusters.default]\nboards.msb-1 = { limit_watts = 10_000 }\n"
    config = tmp_path / "site.toml"
    config.write_text(board)
    asked = report(
        *("--config", config, "--prometheus", history.url, *RANGE, "-"),
        *("--set", "power.metric=switchboard_power_watts"),
        stdin=lines(job),
    )
    assert asked["faults"]["by_category"] == {"pcie": 1, "memory": 1}
    assert asked["interruptions"]["by_cause"] == {"pcie": 1}
    assert asked["power"][0]["boards"][0]["load_watts"] == 9500

    text = "".join(
        f"{name} {value} {now}000\n" for now in TIMES for name, value in scrape_at(now).items()
    )
    (tmp_path / "scrapes.txt").write_text(text)
    read = report("--config", config, *RANGE, tmp_path / "scrapes.txt", "-", stdin=lines(job))
    assert read | {"as_of": None} == asked | {"as_of": None}


def test_a_backfill_sends_every_sample_and_only_the_changes_of_a_gauge(history, topics, run):
    topics.configure(table(topics.config.parent, history.url, "backfill_days = 2.1\n").read_text())
    daemon = run("--config", topics.config)
    eventually(lambda: collector(daemon)["up"] and collector(daemon)["backfill_ratio"] is None)
    samples = {
        (each["time"], each["gpu"], each["util"], each["watts"], each["job"])
        for each in in_kafka(topics, "power")
    }
    assert samples == {
        (now, str(gpu), (90 - gpu) / 100, 600 + now % 7, "7") for now in TIMES for gpu in range(3)
    }
    assert len(in_kafka(topics, "faults")) < 20
    eventually(lambda: daemon.json("/v1/report")["faults"]["count"] == 2)
    assert "it has read 50% of the history" in daemon.log()
    assert unix_time(re.search(r"since (\S+);", collector(daemon)["warning"])[1]) == TIMES[-1]
    assert daemon.log().count("no sample since") == 1


def test_a_selector_narrows_the_series_and_a_wrong_one_is_explained(history, tmp_path, run):
    more = "backfill_days = 2.1\nselector = '{gpu=\"1\"}'\n"
    daemon = run("--config", table(tmp_path, history.url, more))
    eventually(lambda: "no sample since" in (collector(daemon)["warning"] or ""))
    eventually(lambda: daemon.json("/v1/report")["faults"]["by_category"] == {"memory": 1})
    daemon.stop()

    daemon = run("--config", table(tmp_path, history.url, "selector = 'gpu=1'\n"))
    assert "parse error" in eventually(lambda: collector(daemon)["error"])
    [first, *_] = daemon.json("/v1/feeds")["findings"]
    assert first["kind"] == "collector_failing"


def test_following_loses_nothing_when_either_side_stops(tmp_path, run):
    with Exporter() as gpus, PrometheusServer(tmp_path / "server", scrape=gpus) as server:

        def show(xid, watts):
            """Until Prometheus has scraped it for long enough to count as separate scrapes."""
            gpus.set("gx1", 0, util=50, watts=watts, **({"xid": xid} if xid else {}))
            scraped = f"count_over_time((DCGM_FI_DEV_POWER_USAGE == {watts})[1m:1s]) > 5"
            server.wait_for(lambda: server.query(scraped))

        def faults():
            return daemon.json("/v1/report")["faults"]["by_category"]

        config = table(tmp_path, server.url, "backfill_days = 0.01\ndelay_s = 2\n")
        daemon = run("--config", config)
        eventually(lambda: collector(daemon)["error"])
        server.start()
        show(None, watts=100)
        eventually(lambda: collector(daemon)["up"] and collector(daemon)["events"] > 0)

        daemon.kill()
        show(79, watts=200)
        gpus.set("gx1", 0, util=50, watts=300)
        server.stop()
        # With no backfill, only the cursor can reach back to the fault.
        daemon = run("--config", table(tmp_path, server.url, "backfill_days = 0\ndelay_s = 2\n"))
        assert "failing" in eventually(
            lambda: collector(daemon)["error"] and fleetpulse("doctor", "--url", daemon.url).stdout
        )
        server.start()
        eventually(lambda: faults() == {"pcie": 1})


def answer(*result, **more):
    data = {"resultType": "matrix", "result": result}
    return 200, json.dumps({"status": "success", "data": data} | more), {}


@pytest.mark.parametrize(
    ("response", "complaint"),
    [
        ((200, "<html>Sign in</html>", {}), "did not answer /api/v1/query as Prometheus does"),
        ((200, answer()[1][:-5], {}), "did not answer /api/v1/query as Prometheus does"),
        (answer(warnings=["a store is down"]), "its answer is partial"),
        ((422, '{"error": "too many series"}', {}), "too many series"),
    ],
)
def test_an_answer_that_is_not_whole_is_a_failure(response, complaint):
    with LocalServer(lambda _: response) as server:
        assert complaint in fleetpulse("report", "--prometheus", server.url, status=1).stderr


def test_samples_that_reach_the_server_late_are_still_read(tmp_path, run):
    stored = []

    def respond(request):
        query = dict(urllib.parse.parse_qsl(request.path.partition("?")[2]))
        end = unix_time(query["time"])
        start = end - int(re.search(r"\[(\d+)ms]", query["query"])[1]) / 1000
        values = [[now, "500"] for now in stored if start < now <= end]
        labels = {"__name__": "DCGM_FI_DEV_POWER_USAGE", "Hostname": "gx1", "gpu": "0"}
        return answer({"metric": labels, "values": values}) if values else answer()

    with LocalServer(respond) as server:
        daemon = run("--config", table(tmp_path, server.url, "backfill_days = 0.1\n"))
        assert "has no series of dcgm-exporter" in eventually(lambda: collector(daemon)["warning"])
        stored.append(int(time.time()) - HOUR)
        eventually(lambda: collector(daemon)["events"] == 1)


@pytest.mark.parametrize("through_kafka", [False, True])
def test_remote_write_brings_samples_faults_and_power(through_kafka, request, tmp_path, run):
    config = request.getfixturevalue("topics").config if through_kafka else tmp_path / "site.toml"
    token = tmp_path / "write.token"
    token.write_text("0123456789abcdef")
    above = config.read_text() if through_kafka else ""
    config.write_text(f'write_token_file = "{token}"\n{above}[sources.meters]\npower.board = "pdu"\n')
    daemon = run("--config", config)
    target = {"url": f"{daemon.url}/api/v1/write?cluster=east&source=meters"}
    target["authorization"] = {"credentials_file": str(token)}
    target["queue_config"] = {"batch_send_deadline": "200ms", "min_shards": 3}
    with (
        Exporter() as gpus,
        PrometheusServer(tmp_path / "server", scrape=gpus, remote_write=[target]) as server,
    ):
        gpus.set("gx1", 0, util=50, watts=400)
        gpus.other_series = {'feed_power_kw{pdu="p1"}': 6.5}
        server.start()
        daemon.wait_for_events(25)
        gpus.set("gx1", 0, util=0, watts=70, xid=79)
        eventually(lambda: daemon.json("/v1/report")["faults"]["by_category"] == {"pcie": 1})
        assert "non-recoverable" not in server.log("prometheus")

        gpus.other_series = {'feed_power{pdu="p2"}': 6.5}
        [rejected, *_] = eventually(lambda: daemon.json("/v1/rejected")["rejected"])
        assert (rejected["source"], rejected["field"]) == ("remote_write", "feed_power")
        eventually(lambda: "does not say its unit" in server.log("prometheus"))
    [east] = daemon.json("/v1/feeds")["clusters"]
    assert (east["cluster"], east["feeds"]["gpu_samples"]["state"]) == ("east", "alive")
    assert daemon.json("/v1/report")["power"][0]["boards"][0]["load_watts"] == 6500


def test_a_body_that_is_no_remote_write_is_refused_with_its_cause(run):
    daemon = run()

    def refusal(body, status=400, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return daemon.json("/api/v1/write", body, headers, status)["detail"]

    assert "Snappy" in refusal("up 1\n")
    assert "over 64 MiB" in refusal(b"\xff\xff\xff\xff\x0f")
    assert "Protobuf" in refusal(b"\x02\x04\x0a\x7f")
    assert "snappy" in refusal(b"\0", 415, Content_Encoding="zstd")
    assert "1.0 and 2.0" in refusal(b"\0", 415, Content_Type="application/x-protobuf;proto=other")
    assert daemon.json("/api/v1/write", b"\0")["accepted"] == 0
