"""Tokens and TLS, between the daemon and its clients."""

import http.client
import json
import re
import secrets
import socket
import ssl
import subprocess

import pytest
from harness import PATIENCE_S, environment, finished_job, fleetpulse, lines
from test_kafka import dead_broker

READER, WRITER = secrets.token_hex(16), secrets.token_hex(16)
EVENT = lines(finished_job("a"))
PREDICTION = '{"model": "m", "prompt_tokens": 1, "candidates": ["h100"]}'


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def make_certificate(folder, name, *options):
    """Writes NAME.crt and NAME.key, and returns the first."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    command = ["openssl", "req", "-x509", *key, *files, "-subj", f"/CN={name}", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.crt"


def issue(folder, names="IP:127.0.0.1", days=30):
    """Makes the daemon's certificate, with the intermediate authority's after it."""
    options = ["-CA", "issuer.crt", "-CAkey", "issuer.key", "-days", str(days)]
    own = make_certificate(folder, "daemon", *options, "-addext", f"subjectAltName={names}")
    own.write_text(own.read_text() + (folder / "issuer.crt").read_text())


@pytest.fixture
def config(tmp_path):
    (tmp_path / "read").write_text(READER + "\n")
    (tmp_path / "write").write_text(WRITER + "\n")
    path = tmp_path / "fleetpulse.toml"
    path.write_text('read_token_file = "read"\nwrite_token_file = "write"\nlog_level = "debug"\n')
    return path


@pytest.fixture
def root(tmp_path):
    certificate = make_certificate(tmp_path, "root")
    make_certificate(tmp_path, "issuer", "-CA", "root.crt", "-CAkey", "root.key")
    return certificate


@pytest.fixture
def secure(config, root, run, tmp_path):
    """A daemon with TLS and both tokens."""
    issue(tmp_path)
    tls = 'tls_certificate_file = "daemon.crt"\ntls_key_file = "daemon.key"\n'
    config.write_text(config.read_text() + tls)
    daemon = run("--config", config)
    daemon.trust(root)
    daemon.headers = bearing(WRITER)
    return daemon


def test_every_route_asks_for_its_right(config, run):
    daemon = run("--config", config)
    listing = daemon.request("/routes", headers=bearing(READER))[2]
    routes = re.findall(r"^ *(GET|POST) +([^\s?]+)", listing, re.MULTILINE)
    assert {("POST", "/v1/events"), ("GET", "/metrics")} <= set(routes)
    for method, pattern in [*routes, ("GET", "/"), ("GET", "/page/app.js")]:
        target, body = re.sub("[{}]", "", pattern), "" if method == "POST" else None
        nobody, stranger, reader, writer = (
            daemon.request(target, body, headers)[0]
            for headers in ({}, bearing(READER[:-1]), bearing(READER), bearing(WRITER))
        )
        assert nobody == stranger == (200 if target in ("/healthz", "/readyz") else 401), target
        writes = method == "POST" and not target.startswith(("/v1/predict", "/v1/route"))
        assert (reader == 403) == writes, target
        assert reader != 401, target
        assert writer not in (401, 403), target
    for route in ("/v1/predict", "/v1/predict/inference"):
        assert daemon.json(route, PREDICTION, bearing(READER))["options"]


def test_readyz_names_the_brokers_only_to_a_reader(config, run):
    with dead_broker() as brokers:
        daemon = run("--config", config, "--brokers", brokers)
        assert "Kafka" in daemon.json("/readyz", headers=bearing(READER), status=503)["detail"]
        assert "Kafka" not in daemon.json("/readyz", status=503)["detail"]


def test_a_name_that_was_pointed_at_loopback_is_refused_until_it_is_allowed(run, tmp_path):
    config = tmp_path / "fleetpulse.toml"
    config.write_text("")
    daemon = run("--config", config)
    rebound = {"Host": "fleet.example", "Origin": "http://fleet.example"}
    assert "allowed_hosts" in daemon.json("/v1/events", EVENT, rebound, status=403)["detail"]
    daemon.json("/v1/report", headers=rebound, status=403)
    config.write_text('allowed_hosts = ["fleet.example"]')
    daemon.reload()
    assert daemon.json("/v1/events", EVENT, rebound)["accepted"] == 1


def test_tokens_are_rotated_by_a_reload(config, run, tmp_path):
    daemon = run("--config", config)
    successor = secrets.token_hex(16)

    def statuses_under(tokens):
        (tmp_path / "write").write_text(tokens)
        daemon.reload()
        return [daemon.request("/v1/events", "", bearing(each))[0] for each in (WRITER, successor)]

    assert statuses_under(f"{successor}\n{WRITER}\n") == [200, 200]
    assert statuses_under(successor) == [401, 200]
    assert statuses_under("") == [401, 200]  # An emptied file opens nothing.


def test_commands_reach_a_daemon_over_tls_with_a_token(secure, root, fleet, tmp_path):
    assert secure.url.startswith("https://")
    writer = environment(FLEETPULSE_CA_FILE=root, FLEETPULSE_TOKEN_FILE=tmp_path / "write")
    reader = environment(FLEETPULSE_CA_FILE=root, FLEETPULSE_TOKEN=READER)
    url = ["--url", secure.url]
    fleetpulse("send", *url, fleet, env=writer)
    assert json.loads(fleetpulse("report", "--json", *url, env=reader).stdout)["attempts"] > 0
    fleetpulse("predict", *url, stdin=PREDICTION, env=reader)
    assert "write token" in fleetpulse("send", *url, fleet, env=reader, status=1).stderr
    nobody = environment(FLEETPULSE_CA_FILE=root)
    assert "FLEETPULSE_TOKEN" in fleetpulse("report", *url, env=nobody, status=1).stderr


def test_a_command_checks_the_certificates_issuer_and_name(secure, root, tmp_path):
    def complaint(url, ca_file, status=1):
        env = environment(FLEETPULSE_CA_FILE=ca_file, FLEETPULSE_TOKEN=READER)
        return fleetpulse("report", "--url", url, env=env, status=status).stderr

    by_name = secure.url.replace("127.0.0.1", "localhost")
    assert "not trusted" in complaint(secure.url, "")
    assert "not trusted" in complaint(secure.url, make_certificate(tmp_path, "stranger"))
    assert "cannot read certificates" in complaint(secure.url, tmp_path / "none")
    assert "hostname mismatch" in complaint(by_name, root)
    issue(tmp_path, "DNS:localhost")
    secure.reload()
    assert complaint(by_name, root, status=0) == ""
    assert "IP address mismatch" in complaint(secure.url, root)


def test_the_wrong_scheme_is_explained_both_ways(secure, launch, tmp_path):
    plain_url = secure.url.replace("https", "http")
    assert "use https://" in fleetpulse("report", "--url", plain_url, status=1).stderr
    plain = launch("run", "--data-dir", tmp_path / "plain")
    tls_url = plain.url.replace("http", "https")
    assert "plain http://" in fleetpulse("report", "--url", tls_url, status=1).stderr


def test_a_reload_renews_the_certificate_and_a_bad_one_leaves_the_old(secure, root, tmp_path):
    def expiry():
        return secure.total("tls_certificate_expiry_timestamp_seconds")

    def certificate_of(connection):
        connection.request("GET", "/healthz")
        assert connection.getresponse().read() == b"ok\n"
        return connection.sock.getpeercert()

    def connect():
        context = ssl.create_default_context(cafile=root)
        address = secure.url.removeprefix("https://")
        return http.client.HTTPSConnection(address, timeout=PATIENCE_S, context=context)

    kept = connect()
    first = certificate_of(kept)
    assert expiry() == ssl.cert_time_to_seconds(first["notAfter"])
    issue(tmp_path, days=60)
    secure.reload()
    second = certificate_of(connect())
    assert expiry() == ssl.cert_time_to_seconds(second["notAfter"])
    assert certificate_of(kept) == first != second

    chain, key = (tmp_path / "daemon.crt"), (tmp_path / "daemon.key")
    for file, text, words in [
        (key, (tmp_path / "root.key").read_text(), "does not belong"),
        (key, "not a key", "not a private key"),
        (chain, chain.read_text()[:-100], "cut short"),
    ]:
        file.write_text(text)
        assert words in secure.reload()
        assert certificate_of(connect()) == second


def test_no_secret_is_shown(secure, config, tmp_path):
    shown = [
        secure.request("/v1/events", EVENT, bearing(READER))[2],
        secure.request("/v1/report", headers=bearing(WRITER + "x"))[2],
        secure.scrape(),
        fleetpulse("check-config", config).stdout,
        fleetpulse("report", "--url", secure.url.replace("//", f"//me:{READER}@"), status=2).stderr,
    ]
    misplaced = environment(FLEETPULSE_WRITE_TOKEN_FILE=WRITER)
    shown.append(fleetpulse("check-config", config, env=misplaced, status=2).stderr)
    (tmp_path / "write").write_text(f"token = {WRITER}")
    assert "write_token_file, line 1" in secure.reload()
    key = (tmp_path / "daemon.key").read_text().splitlines()[1]
    for secret in (READER, WRITER, key):
        assert secret not in "".join([*shown, secure.log()])


def test_a_token_file_that_is_missing_stops_the_daemon_but_no_report(config, store, tmp_path):
    (tmp_path / "read").unlink()
    args = ["--config", config, "--data-dir", store, "--listen", "127.0.0.1:0"]
    assert "read_token_file" in fleetpulse("run", *args, status=2).stderr
    fleetpulse("report", "--config", config, "-", stdin=EVENT)


def test_beyond_loopback_it_starts_only_with_a_read_token_or_leave_to_go_without(tmp_path, store):
    config = tmp_path / "open.toml"
    # The port is taken, so that even a daemon that failed to refuse could not listen.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"0.0.0.0:{taken.getsockname()[1]}"
        config.write_text(f'listen = "{listen}"\n')
        for command in (
            ["check-config", config],
            ["run", "--config", config, "--data-dir", store],
            ["demo", "--listen", listen, "--gpus", 8, "--days", 0.1],
        ):
            env = environment(FLEETPULSE_WRITE_TOKEN=WRITER)
            assert "allow_anonymous_read" in fleetpulse(*command, env=env, status=2).stderr
    assert not store.exists()

    def access(**variables):
        return fleetpulse("check-config", config, env=environment(**variables)).stdout

    assert "reading needs a token" in access(FLEETPULSE_READ_TOKEN=READER)
    assert "anyone may read" in access(FLEETPULSE_ALLOW_ANONYMOUS_READ="true")
    config.write_text(config.read_text() + "allow_anonymous_read = true\n")
    assert "anyone may read" in access()
