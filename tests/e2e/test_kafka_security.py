"""SASL and TLS, against a real broker that asks for them."""

import json
import subprocess
import uuid

import pytest
from harness import ROOT, Topics, environment, eventually, finished_job, fleetpulse, lines

SCRAM_WARNING = "cannot log in to Kafka 4 with SCRAM"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """The folder of its addresses, certificates and password."""
    if not environment().get("FLEETPULSE_TEST_BROKERS"):
        pytest.skip("set FLEETPULSE_TEST_BROKERS to run the tests that need Kafka")
    folder = tmp_path_factory.mktemp("kafka")
    script, env = ROOT / "scripts" / "kafka", environment(FLEETPULSE_KAFKA_DIR=folder)
    try:
        subprocess.run([script, "start", "--secure"], env=env, check=True)
        yield folder / "secure"
    finally:
        subprocess.run([script, "stop"], env=env, check=True)


def table(name, values):
    return f"[{name}]\n" + "".join(f'"{key}" = {json.dumps(str(v))}\n' for key, v in values.items())


@pytest.fixture
def connect(broker, tmp_path):
    """Makes a configuration for one of the broker's listeners."""

    def configure(listener, properties):
        address = (broker / f"{listener}-address").read_text().strip()
        topics = Topics(address, uuid.uuid4().hex, tmp_path / "kafka.toml")
        common = {"security.protocol": "SSL", "ssl.ca.location": broker / "ca.crt"}
        if listener == "sasl":
            common |= {"security.protocol": "SASL_SSL", "sasl.username": "fleetpulse"}
        topics.configure(table("kafka.properties", common | properties))
        if listener == "sasl":
            topics.configure(table("kafka.property_files", {"sasl.password": broker / "password"}))
        return topics

    return configure


def assert_events_flow(topics, daemon):
    assert topics.send("-", stdin=lines(finished_job("sent"))) == 1
    assert daemon.json("/v1/events", lines(finished_job("posted")))["accepted"] == 1
    eventually(lambda: daemon.json("/v1/report")["attempts"] == 2)


def wait_for_problem(daemon, words):
    eventually(lambda: words in daemon.json("/readyz", status=503)["detail"])


def test_tls_with_a_client_certificate(broker, connect, run):
    pair = {
        "ssl.certificate.location": broker / "client.crt",
        "ssl.key.location": broker / "client.key",
    }
    topics = connect("tls", pair)
    assert_events_flow(topics, run("--config", topics.config))


def test_sasl_plain_with_a_password_file_that_no_log_shows(broker, connect, run):
    topics = connect("sasl", {"sasl.mechanism": "PLAIN", "debug": "security,conf,broker"})
    daemon = run("--config", topics.config, env=environment(FLEETPULSE_LOG_LEVEL="debug"))
    assert_events_flow(topics, daemon)
    assert "restart" not in daemon.reload()
    assert "sasl.password" in daemon.log()
    assert (broker / "password").read_text().strip() not in daemon.log()


def test_a_wrong_password_from_the_environment_is_explained_and_not_shown(connect, run):
    topics = connect("sasl", {"sasl.mechanism": "PLAIN"})
    env = environment(FLEETPULSE_KAFKA_PROPERTIES_SASL_PASSWORD="not-this-one")
    daemon = run("--config", topics.config, env=env)
    wait_for_problem(daemon, "Authentication failed")
    assert "not-this-one" not in daemon.log() + daemon.request("/readyz")[2] + daemon.scrape()


def test_a_broker_whose_certificate_is_not_trusted_is_refused(broker, connect, run):
    topics = connect("sasl", {"sasl.mechanism": "PLAIN", "ssl.ca.location": broker / "client.crt"})
    wait_for_problem(run("--config", topics.config), "certificate verify failed")


def test_scram_fails_exactly_where_the_daemon_says_at_start_up_that_it_will(connect, run):
    topics = connect("sasl", {"sasl.mechanism": "SCRAM-SHA-512"})
    daemon = run("--config", topics.config)
    if SCRAM_WARNING in daemon.log():
        wait_for_problem(daemon, "Authentication failed")
    else:
        assert_events_flow(topics, daemon)


@pytest.mark.parametrize(
    ("properties", "status", "words"),
    [
        ({"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER"}, 2, "OAUTHBEARER"),
        ({"security.protocol": "TLS"}, 2, "security.protocol"),
        ({"sasl.username": "me"}, 0, "sasl.* properties have no effect"),
        ({"ssl.ca.location": "ca.crt"}, 0, "ssl.* properties have no effect"),
    ],
)
def test_check_config_finds_properties_that_cannot_work(properties, status, words, tmp_path):
    config = tmp_path / "kafka.toml"
    config.write_text(table("kafka.properties", properties))
    assert words in fleetpulse("check-config", config, status=status).stderr
