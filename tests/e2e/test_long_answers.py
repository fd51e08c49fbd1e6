"""A long answer is sent in parts, in bounded memory, and holds up no other."""

import csv
import http.client
import io
import json
import socket
import time
from urllib.parse import urlsplit

import pytest
from harness import eventually, finished_job, fleetpulse, lines
from test_floods import cpu_s, peak_memory_mib

JOBS = 100_000
EVERY_JOB = "/v1/report?by=job&limit=all"
LONG_ANSWERS_AT_ONCE = 4
ODD_NAME = 'x"groups":[{\\'


def job_id(number):
    return f"{number:05}" if number else ODD_NAME


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A store in which each job is larger than the one before, and few are of the user `rare`."""
    path = tmp_path_factory.mktemp("long")
    jobs = (
        finished_job(job_id(n), time=1772362800 + n / 100, user="usual" if n % 9000 else "rare")
        for n in range(JOBS)
    )
    fleetpulse("ingest", "--data-dir", path / "store", "-", stdin=lines(*jobs))
    return path


@pytest.fixture
def daemon(folder, launch):
    started = launch("run", "--data-dir", folder / "store", "--clock", "event")
    eventually(started.is_ready)
    return started


def ask(daemon, method="GET", target=EVERY_JOB, version="1.1"):
    """Returns the response, of which only the head has been read."""
    with socket.create_connection(("127.0.0.1", urlsplit(daemon.url).port), timeout=90) as client:
        client.sendall(f"{method} {target} HTTP/{version}\r\nHost: localhost\r\n\r\n".encode())
        response = http.client.HTTPResponse(client, method=method)
    response.begin()
    return response


def wait_until_idle(daemon):
    def is_idle():
        before_s = cpu_s(daemon)
        time.sleep(0.5)
        return cpu_s(daemon) - before_s < 0.05

    eventually(is_idle)


def test_every_job_is_listed_in_less_memory_than_the_answer_takes(daemon):
    daemon.json(f"/v1/report?by=job&limit=1&offset={JOBS - 1}")  # Fills RocksDB's cache.
    wait_until_idle(daemon)
    with open(f"/proc/{daemon.process.pid}/clear_refs", "w") as peak:
        peak.write("5")  # Resets the peak, which opening the store has raised.
    before_mib = peak_memory_mib(daemon)
    body = ask(daemon).read()
    assert peak_memory_mib(daemon) - before_mib < len(body) / 2**20
    keys = [group["key"] for group in json.loads(body)["groups"]]
    assert keys == [job_id(n) for n in reversed(range(JOBS))]


def test_clients_that_do_not_read_hold_up_no_other_and_free_their_places(daemon):
    stalled = [ask(daemon) for _ in range(LONG_ANSWERS_AT_ONCE)]
    assert [each.status for each in stalled] == [200] * LONG_ANSWERS_AT_ONCE
    assert daemon.json("/v1/report")["attempts"] == JOBS
    assert "long answers" in daemon.json(EVERY_JOB, status=503)["detail"]
    stalled.pop().close()
    eventually(lambda: ask(daemon, "HEAD").status == 200)
    assert daemon.stop() == 0
    with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
        stalled[0].read()


def test_a_long_page_says_that_more_follow_even_without_chunks(daemon):
    response = ask(daemon, target="/v1/report?by=job&limit=5000&offset=7", version="1.0")
    assert not response.chunked
    page = json.load(response)
    assert [group["key"] for group in page["groups"]] == [job_id(JOBS - 8 - n) for n in range(5000)]
    assert "offset=5007" in page["next"]


def test_a_slow_read_stops_when_its_client_hangs_up(daemon):
    target = f"/v1/report?by=job&limit=1&offset={JOBS - 1}"
    wait_until_idle(daemon)
    before_s = cpu_s(daemon)
    daemon.json(target)
    whole_s, before_s = cpu_s(daemon) - before_s, cpu_s(daemon)
    with socket.create_connection(("127.0.0.1", urlsplit(daemon.url).port)) as client:
        client.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        eventually(lambda: cpu_s(daemon) > before_s + 0.02)
    wait_until_idle(daemon)
    assert cpu_s(daemon) - before_s < 0.75 * whole_s


def test_the_command_prints_csv_of_an_answer_in_parts(daemon, folder):
    for source in (["--url", daemon.url], ["--data-dir", folder / "store"]):
        text = fleetpulse("report", "--by", "job", "--offset", JOBS - 8000, "--csv", *source).stdout
        jobs = [row["job"] for row in csv.DictReader(io.StringIO(text))]
        assert jobs == [job_id(n) for n in reversed(range(8000))]


def test_jobs_by_id_are_found_far_apart(daemon):
    jobs = daemon.json("/v1/jobs?user=rare")["jobs"]
    assert [job["job"] for job in jobs] == sorted(map(job_id, range(0, JOBS, 9000)))


def test_an_answer_without_chunks_that_is_cut_short_ends_in_a_reset(daemon):
    response = ask(daemon, version="1.0")
    assert daemon.stop() == 0
    with pytest.raises(ConnectionResetError):
        response.read()
