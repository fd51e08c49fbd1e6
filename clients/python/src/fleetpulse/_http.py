"""Posts JSON to one replica of the daemon. Follows no redirect and uses no proxy."""

import collections
import contextlib
import http.client
import json
import os
import re
import ssl
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fleetpulse._errors import BadRequestError, UnavailableError
from fleetpulse._log import cause

MAX_ANSWER_BYTES = 16 << 20
_MAX_IDLE_CONNECTIONS = 16
_REFUSALS = (400, 413, 422)


class Token:
    """A bearer token. One that is in a file is read at each use, so it can be rotated."""

    def __init__(self, text: str | None) -> None:
        self._text = text or os.environ.get("FLEETPULSE_TOKEN")
        self._file = None if self._text else os.environ.get("FLEETPULSE_TOKEN_FILE")

    def read(self) -> str | None:
        text = self._text
        if self._file:  # The daemon's own token files may hold several, one a line.
            text = Path(self._file).read_text("latin-1").strip().partition("\n")[0]
        if text is None:
            return None
        # Checked here because http.client's own complaint would quote it.
        if not re.fullmatch(r"[!-~]+", text.strip()):
            raise ValueError("the token must be one word of printable ASCII")
        return text.strip()


class Replica:
    """Safe to share between threads, and across a fork."""

    def __init__(self, url: str, token: Token, ca_file: str | os.PathLike[str] | None) -> None:
        parts = urllib.parse.urlsplit(url)
        if "@" in url or parts.query:
            raise ValueError("a URL may hold no password or query; give a token as token=")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{url!r} is not a URL such as http://HOST:9840")
        self.url = url
        self._tls = _tls_context(ca_file) if parts.scheme == "https" else None
        self._address = parts.hostname, parts.port or (443 if self._tls else 80)
        self._prefix = parts.path.rstrip("/")
        self._token = token
        self._idle: collections.deque[tuple[int, http.client.HTTPConnection]] = collections.deque()

    def post(self, path: str, body: bytes, expected_key: str, timeout_s: float) -> dict[str, Any]:
        """The answer, which has `expected_key`. `timeout_s` bounds each wait on the socket."""
        try:
            token = self._token.read()
            status, text = self._exchange(self._prefix + path, body, token, timeout_s)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise UnavailableError(f"{self.url}: {cause(error)}") from None
        answer = _json_object(text)
        if status == 200 and expected_key in answer:
            return answer
        detail = str(answer.get("detail", "not an answer from fleetpulse"))
        if token:
            detail = detail.replace(token, "<token>")
        # A proxy's 400 is about the route to this replica, and says nothing of the request.
        if status in _REFUSALS and "detail" in answer:
            field = answer.get("field")
            raise BadRequestError(f"{field}: {detail}" if field else detail)
        raise UnavailableError(f"{self.url}: HTTP {status}: {detail}")

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _exchange(
        self, target: str, body: bytes, token: str | None, timeout_s: float
    ) -> tuple[int, bytes]:
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"

        def over(connection: http.client.HTTPConnection) -> tuple[int, bytes]:
            try:
                connection.request("POST", target, body, headers)
                with connection.getresponse() as response:
                    text = response.read(MAX_ANSWER_BYTES)
                    is_reusable = response.isclosed() and not response.will_close
            except BaseException:
                connection.close()
                raise
            if is_reusable and len(self._idle) < _MAX_IDLE_CONNECTIONS:
                self._idle.append((os.getpid(), connection))
            else:
                connection.close()
            return response.status, text

        if idle := self._take_idle():
            idle.sock.settimeout(timeout_s)
            # The daemon closes idle connections, and every request is safe to repeat.
            with contextlib.suppress(ConnectionError, ssl.SSLError):
                return over(idle)
        if self._tls:
            return over(
                http.client.HTTPSConnection(*self._address, timeout=timeout_s, context=self._tls)
            )
        return over(http.client.HTTPConnection(*self._address, timeout=timeout_s))

    def _take_idle(self) -> http.client.HTTPConnection | None:
        with contextlib.suppress(IndexError):
            while True:
                owner, connection = self._idle.pop()
                if owner == os.getpid():
                    return connection
                connection.close()  # Only this process's copy of the parent's socket.
        return None


def replicas_at(
    url: str | Sequence[str] | None, token: str | None, ca_file: str | os.PathLike[str] | None
) -> list[Replica]:
    """What is not given comes from the environment."""
    url = url or os.environ.get("FLEETPULSE_URL", "")
    urls = url.replace(",", " ").split() if isinstance(url, str) else url
    if not urls:
        raise ValueError("the daemon's address is not known: give url= or set FLEETPULSE_URL")
    ca_file = ca_file or os.environ.get("FLEETPULSE_CA_FILE") or None
    return [Replica(each, Token(token), ca_file) for each in urls]


def _tls_context(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ValueError(f"the CA file {ca_file} cannot be used: {cause(error)}") from None


def _json_object(text: bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
