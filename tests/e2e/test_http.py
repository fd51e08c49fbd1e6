"""The routes of a daemon that takes its events over HTTP."""

import itertools
import json
import resource
import select
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote

import pytest
from harness import (
    EXAMPLES,
    PATIENCE_S,
    ROOT,
    assert_agrees,
    assert_promtool_accepts,
    eventually,
    finished_job,
    fleetpulse,
    lines,
)


@pytest.fixture
def daemon(run):
    return run("--clock", "event")


def all_pages(daemon, target, key):
    items = []
    while target:
        page = daemon.json(target)
        items += page[key]
        target = page["next"]
    return items


def test_an_empty_daemon_answers_every_route(daemon):
    assert daemon.request("/healthz")[0] == daemon.request("/readyz")[0] == 200
    assert "/v1/predict" in daemon.request("/routes")[2]
    assert_agrees(daemon.json("/v1/report"), {"as_of": None, "attempts": 0, "goodput": None})
    assert daemon.json("/v1/jobs") == {"as_of": None, "jobs": [], "next": None}
    assert daemon.json("/v1/power") == {"as_of": None, "clusters": []}
    assert daemon.json("/v1/rejected")["total"] == 0
    unknown = daemon.json("/v1/predict", '{"gpus": 8, "candidates": ["h100"]}')
    assert_agrees(unknown["options"], [{"basis": "none", "throughput": None}])
    assert daemon.json("/v1/models")
    assert_promtool_accepts(daemon.scrape())


def test_promtool_accepts_the_golden_scrape():
    assert_promtool_accepts((ROOT / "tests/daemon/metrics/golden.prom").read_text())


def test_a_job_shows_its_attempts_and_what_each_interruption_cost(daemon):
    daemon.json("/v1/events", (EXAMPLES / "checkpoint-recovery.jsonl").read_text())
    job = daemon.json("/v1/jobs/default/llm-7b")
    interruption = {
        "cause": "pcie",
        "fault": {"node": "n2", "xid": 79},
        "cost_gpu_hours": {"recovery": 10, "lost": 20, "startup": 4, "total": 34},
    }
    expected = {
        "end_state": "completed",
        "ledger": {"gpu_hours": {"allocated": 142}},
        "attempts": [{"state": "failed"}, {"ended": "2026-03-01T12:32:00Z"}],
        "interruptions": [interruption],
        "throughput_history": [{"step": 300}, {"step": 500}, {"step": 1000}],
    }
    assert_agrees(job, expected)


def test_power_is_given_for_now_and_for_each_window(daemon):
    daemon.json("/v1/events", (EXAMPLES / "uneven-switchboards.jsonl").read_text())
    expected = {"now": {"load_watts": 7_700_000}, "windows": {"7d": {"load_watts": 7_800_000}}}
    assert_agrees(daemon.json("/v1/power?cluster=default")["clusters"], [expected])


def test_csv_takes_its_cluster_from_the_query(daemon):
    csv = "type,time,node\ngpu.fault,1772359200,n1\n"
    assert daemon.json("/v1/events?cluster=east", csv, {"Content-Type": "text/csv"})["accepted"]
    assert daemon.json("/v1/report?cluster=east")["faults"]["count"] == 1


def test_odd_names_stay_text(daemon):
    name = 'a/b c+%?#&"\\<script>é'
    daemon.json("/v1/events", lines(finished_job(name, cluster=name, hardware=name)))
    escaped = quote(name, safe="")
    assert_agrees(daemon.json(f"/v1/jobs/{escaped}/{escaped}"), {"cluster": name, "job": name})
    assert_promtool_accepts(daemon.scrape())


def test_pages_hold_every_matching_job_once(daemon):
    names = [f"job &{index}" for index in range(7)]
    failed = [finished_job(name, state="failed", team="research/nlp") for name in names]
    others = [finished_job("done", team="research"), finished_job("x", state="failed", team="ads")]
    daemon.json("/v1/events", lines(*failed, *others))
    jobs = all_pages(daemon, "/v1/jobs?state=failed&team=research&limit=3", "jobs")
    assert [job["job"] for job in jobs] == names


def test_a_report_by_job_comes_in_pages_largest_first_but_whole_from_the_command(daemon):
    jobs = [finished_job(f"job-{gpus}", gpus=gpus) for gpus in range(1, 1004)]
    daemon.json("/v1/events", lines(*jobs))
    names = [job["job"] for job in reversed(jobs)]
    first = daemon.json("/v1/report?by=job")
    assert [group["key"] for group in first["groups"]] == names[:1000]
    assert first["attempts"] == 1003
    assert first["notes"] == ["these are groups 1 to 1000, and more follow"]
    groups = all_pages(daemon, "/v1/report?by=job&limit=400", "groups")
    assert [group["key"] for group in groups] == names
    whole = json.loads(fleetpulse("report", "--url", daemon.url, "--by", "job", "--json").stdout)
    assert (whole["groups"], whole["next"]) == (groups, None)


def test_bad_lines_are_answered_and_kept_while_their_neighbours_count(daemon):
    body = lines(finished_job("a"), finished_job("b", gpus=-1)) + "{oops\n" + lines({"type": "x"})
    errors = [{"line": 2, "field": "gpus"}, {"line": 3, "reason": "malformed"}, {"line": 4}]
    assert_agrees(daemon.json("/v1/events", body), {"accepted": 1, "rejected": 3, "errors": errors})
    assert_agrees(all_pages(daemon, "/v1/rejected?limit=2", "rejected"), errors[::-1])
    assert daemon.total("events_rejected_total") == 3


def test_errors_name_their_field(daemon):
    daemon.json("/v1/events", lines(finished_job("a")))
    for target, body, status, field, words in [
        ("/v1/report?by=teem", None, 400, "by", "'team'?"),
        ("/v1/report?clutser=x", None, 400, "clutser", "'cluster'?"),
        ("/v1/report?from=2026-03-02&to=2026-03-01", None, 400, "to", "before"),
        ("/v1/jobs?state=runing", None, 400, "state", "'running'?"),
        ("/v1/jobs/defualt/a", None, 404, "cluster", "'default'?"),
        ("/v1/jobs/default/b", None, 404, "job", "'b'"),
        ("/v1/events?cluster=%FF", "", 400, "cluster", "UTF-8"),
        ("/v1/predict", '{"gpus": -1}', 400, "gpus", ""),
    ]:
        problem = daemon.json(target, body, status=status)
        assert (problem["status"], problem["field"]) == (status, field)
        assert words in problem["detail"]


def test_a_long_array_of_requests_gets_as_many_responses(daemon):
    requests = [{"gpus": gpus, "candidates": ["h100"]} for gpus in range(1, 500)]
    responses = daemon.json("/v1/predict", json.dumps(requests))
    assert [response["options"][0]["gpus"] for response in responses] == list(range(1, 500))


def test_concurrent_clients_each_read_their_own_writes(daemon):
    def write_then_read(job):
        daemon.json("/v1/events", lines(finished_job(job)))
        return daemon.json(f"/v1/jobs/default/{job}")["job"]

    jobs = [str(index) for index in range(100)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write_then_read, jobs)) == jobs


def test_one_job_is_looked_up_while_slow_reads_are_outstanding(run):
    daemon = run("--clock", "event")
    daemon.json("/v1/events", lines(*(finished_job(f"job-{n}") for n in range(5000))))
    slow = [HTTPConnection(daemon.url.removeprefix("http://")) for _ in range(60)]
    for connection in slow:
        connection.request("GET", "/v1/report?by=job&limit=all")
    for target in ("/v1/jobs/default/job-1", "/v1/job?job=job-1", "/v1/timelines/default/job-1"):
        daemon.json(target)
    answered, _, _ = select.select([connection.sock for connection in slow], [], [], 0)
    assert len(answered) < len(slow) - 2  # Behind them, only the two last could be unanswered.
    for connection in slow:
        connection.close()
    assert daemon.json("/v1/report")["attempts"] == 5000


def test_a_body_that_is_answered_in_the_middle_of_another_survives_a_crash(run):
    daemon = run("--clock", "event")
    wide = lines(*(finished_job(f"wide-{n}", nodes="x[000001-100000]") for n in range(50)))
    long = HTTPConnection(daemon.url.removeprefix("http://"))
    long.request("POST", "/v1/events", wide)
    daemon.wait_for_events(1)
    daemon.json("/v1/events", lines(finished_job("short")))
    assert select.select([long.sock], [], [], 0)[0] == []
    daemon.kill()
    long.close()
    run("--clock", "event").json("/v1/jobs/default/short")


def test_predictions_are_refused_before_they_hold_every_connection(run, tmp_path):
    config = tmp_path / "fleetpulse.toml"
    config.write_text("max_connections = 64")
    daemon = run("--config", config)
    body = json.dumps({"workload": "a", "candidates": ["H100"] * 1000})
    connections = [HTTPConnection(daemon.url.removeprefix("http://")) for _ in range(48)]

    def refusals_of_a_burst():
        daemon.process.send_signal(signal.SIGSTOP)  # So that they arrive together.
        for connection in connections:
            connection.request("POST", "/v1/predict", body)
        daemon.process.send_signal(signal.SIGCONT)
        responses = [connection.getresponse() for connection in connections]
        answers = [(response.status, json.load(response)) for response in responses]
        return [(status, answer["detail"]) for status, answer in answers if status != 200]

    refusals = eventually(refusals_of_a_burst)
    assert set(refusals) == {(503, "too many requests like this one are waiting; try again")}
    assert len(refusals) <= len(connections) - 64 // 4


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_acknowledged_bodies_survive(how, run):
    first = run()
    acknowledged = []

    def post_until_refused():
        for job in map(str, itertools.count()):
            try:
                first.json("/v1/events", lines(finished_job(job)))
            except (OSError, HTTPException):
                return
            acknowledged.append(job)

    client = threading.Thread(target=post_until_refused)
    client.start()
    eventually(lambda: len(acknowledged) >= 20)
    assert first.stop(how) == (-how if how == signal.SIGKILL else 0)
    client.join()
    assert {job["job"] for job in all_pages(run(), "/v1/jobs", "jobs")} >= set(acknowledged)


def test_a_store_that_cannot_be_written_ends_the_daemon_with_status_1(run, fleet):
    # Python ignores SIGXFSZ, and so does this child: a write past the limit fails instead.
    daemon = run(restore_signals=False)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    status, headers, _ = daemon.request("/v1/events", fleet.read_text())
    assert (status, headers["Retry-After"]) == (503, "1")
    assert daemon.process.wait(PATIENCE_S) == 1
    assert "cannot be stored" in daemon.log()


def test_an_address_in_use_fails_and_a_daemon_that_has_gone_is_named(daemon, tmp_path):
    address = daemon.url.removeprefix("http://")
    second = fleetpulse("run", "--data-dir", tmp_path / "other", "--listen", address, status=1)
    assert f"cannot listen on {address}" in second.stderr
    daemon.stop()
    assert daemon.url in fleetpulse("report", "--url", daemon.url, status=1).stderr
