"""Tokens and TLS."""

import traceback

import pytest
from harness import PATIENCE_S

from fleetpulse import Router, UnavailableError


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
        (tmp_path / "token").write_text(f"{token}\n")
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
