"""Tokens and TLS."""

import subprocess
import traceback

import pytest
from harness import PATIENCE_S, eventually
from support import job_when

from fleetpulse import Reporter, Router, UnavailableError


def test_the_token_is_the_arguments_else_the_variables_else_the_files(
    stand_in, monkeypatch, tmp_path
):
    def sent_by(router):
        with router:
            router.predict()
        return stand_in.requests[-1][1]["Authorization"]

    def router(**settings):
        return Router(stand_in.url, timeout_s=PATIENCE_S, **settings)

    assert sent_by(router()) is None
    monkeypatch.setenv("FLEETPULSE_TOKEN_FILE", str(tmp_path / "token"))
    from_file = router()
    for token in ("first", "rotated"):
        (tmp_path / "token").write_text(f"{token}\nolder\n")
        assert sent_by(from_file) == f"Bearer {token}"
    monkeypatch.setenv("FLEETPULSE_TOKEN", "variable")
    assert sent_by(router()) == "Bearer variable"
    assert sent_by(router(token="argument")) == "Bearer argument"


@pytest.mark.parametrize("token", ["hunter2", "hunter2\nX-Other: 1", "hunter2\u2603"])
def test_no_error_log_or_repr_shows_the_token(token, stand_in, caplog):
    caplog.set_level("DEBUG")
    stand_in.answer = (401, {"detail": f"Bearer {token} is not known"})
    with Router(stand_in.url, token=token, timeout_s=PATIENCE_S) as router:
        with pytest.raises(UnavailableError, match="token") as raised:
            router.predict()
        choice = router.choose({"pool": "h100"}, fallback="any")
        shown = [
            vars(router),
            router,
            choice,
            caplog.text,
            traceback.format_exception(raised.value),
        ]
    assert "hunter2" not in repr(shown)


def test_a_url_with_a_password_is_refused_unseen(dead_url):
    with pytest.raises(ValueError, match="no password") as raised:
        Router(dead_url.replace("//", "//ada:hunter2@"))
    assert "hunter2" not in str(raised.value)


def test_both_clients_reach_the_real_daemon_with_tls_and_tokens(run, tmp_path, monkeypatch, caplog):
    reader, writer = "reader-" + "r" * 32, "writer-" + "w" * 32
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    names = "-subj /CN=pulse -addext subjectAltName=IP:127.0.0.1"
    command = f"openssl req -x509 {key} {names} -out cert.pem".split()
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "read").write_text(reader)
    (tmp_path / "write").write_text(writer)
    (tmp_path / "site.toml").write_text(
        'read_token_file = "read"\nwrite_token_file = "write"\n'
        'tls_certificate_file = "cert.pem"\ntls_key_file = "key.pem"\n'
    )
    daemon = run("--config", tmp_path / "site.toml")

    def predict(**settings):
        with Router(daemon.url, timeout_s=PATIENCE_S, **settings) as router:
            return [router.predict(candidates=["h100"], gpus=8) for _ in range(2)][-1]

    with pytest.raises(UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
        predict(token=reader)
    with pytest.raises(UnavailableError, match="HTTP 401"):
        predict(ca_file=tmp_path / "cert.pem")
    monkeypatch.setenv("FLEETPULSE_CA_FILE", str(tmp_path / "cert.pem"))
    assert predict(token=reader)["options"][0]["hardware"] == "h100"

    # Events that one token may not write wait for a token that may.
    (tmp_path / "trainer").write_text(reader)
    monkeypatch.setenv("FLEETPULSE_TOKEN_FILE", str(tmp_path / "trainer"))
    reporter = Reporter(daemon.url, job="j")
    reporter.resumed(7)
    eventually(lambda: "HTTP 403" in caplog.text)
    (tmp_path / "write").replace(tmp_path / "trainer")
    daemon.trust(tmp_path / "cert.pem")
    daemon.headers["Authorization"] = f"Bearer {reader}"
    job_when(daemon, "default/j", lambda job: job["step"] == 7)
    reporter.close(timeout_s=PATIENCE_S)
    assert reader not in caplog.text
