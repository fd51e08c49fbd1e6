"""Asks the daemon where a job should run."""

import dataclasses
import os
import queue
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, cast

from fleetpulse._errors import UnavailableError
from fleetpulse._http import Replica, replicas_at
from fleetpulse._log import Outage
from fleetpulse._schema import Option, Prediction, encode

# Requests to one replica that may outlive their deadline, as a hung name look-up makes them do.
_MAX_OVERDUE = 32


@dataclasses.dataclass(frozen=True)
class Choice:
    """Where to run."""

    name: str
    """One of the candidates' names, or the fallback."""
    option: Option | None
    """What is predicted there; `None` for the fallback."""
    fallback_reason: str | None
    """Why the fallback was taken; `None` if it was not."""


class Router:
    """A client of `POST /v1/predict` that answers or gives up within `timeout_s`.

    `url` is one replica's, or several. The one that last answered is asked first. The next is
    asked as soon as that fails, or has used its share of the time, and the first answer wins.
    Safe to share between threads and across a fork.
    """

    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        *,
        timeout_s: float = 1.0,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        if not 0 < timeout_s <= threading.TIMEOUT_MAX:
            raise ValueError(f"timeout_s must be finite and above 0, not {timeout_s}")
        self._replicas = replicas_at(url, token, ca_file)
        self._timeout_s = timeout_s
        self._preferred = self._replicas[0]
        self._deadlines: dict[Replica, dict[threading.Thread, float]] = {
            replica: {} for replica in self._replicas
        }
        self._outage = Outage("jobs go to their fallback")

    def predict(self, **request: Any) -> Prediction:
        """The daemon's answer to a request, whose fields docs/prediction.md lists.

        Raises `BadRequestError` if the request is wrong, and `UnavailableError` if no replica
        answers in time.
        """
        body = encode(request)
        deadline = time.monotonic() + self._timeout_s
        unasked = sorted(self._replicas, key=lambda replica: replica is not self._preferred)
        outcomes: queue.SimpleQueue[tuple[Replica, Prediction | Exception]] = queue.SimpleQueue()
        failures: dict[Replica, Exception] = {}

        while len(failures) < len(self._replicas) and (left_s := deadline - time.monotonic()) > 0:
            share_s = left_s / max(len(unasked), 1)
            if unasked:
                self._ask(unasked.pop(0), body, deadline, outcomes)
            try:
                replica, outcome = outcomes.get(timeout=share_s)
            except queue.Empty:
                continue
            if isinstance(outcome, UnavailableError):
                failures[replica] = outcome
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                self._preferred = replica
                return outcome

        late = f"no answer within {self._timeout_s:g} s"
        raise UnavailableError(
            "; ".join(str(failures.get(each, f"{each.url}: {late}")) for each in self._replicas)
        )

    def choose(
        self, candidates: Mapping[str, str | Mapping[str, Any]], *, fallback: str, **request: Any
    ) -> Choice:
        """The best of `candidates`, or `fallback` if the daemon is away or can rank none of them.

        Each name, such as a partition's, maps to its hardware or to the fields of a candidate.
        Raises `BadRequestError` if the request is wrong.
        """
        if not candidates:
            return Choice(fallback, None, "there are no candidates")
        named = [
            {**({"hardware": fields} if isinstance(fields, str) else fields), "id": name}
            for name, fields in candidates.items()
        ]
        try:
            options = self.predict(candidates=named, **request)["options"]
        except UnavailableError as error:
            self._outage.begin(error)
            return Choice(fallback, None, str(error))
        self._outage.end()

        for option in options:
            if option["feasible"] and _is_ranked(option, request.get("objective")):
                return Choice(cast(str, option["id"]), option, None)
        notes = dict.fromkeys(note for option in options for note in option["notes"])
        return Choice(fallback, None, "; ".join(["no candidate is feasible and ranked", *notes]))

    def close(self) -> None:
        """Closes the connections that are kept between requests."""
        for replica in self._replicas:
            replica.close()

    def __enter__(self) -> "Router":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Router({[replica.url for replica in self._replicas]})"

    def _ask(
        self,
        replica: Replica,
        body: bytes,
        deadline: float,
        outcomes: queue.SimpleQueue[tuple[Replica, Prediction | Exception]],
    ) -> None:
        """Asks on a thread, since no socket timeout bounds a name look-up or a trickle of bytes."""
        under_way = self._deadlines[replica]

        def ask() -> None:
            try:
                answer = replica.post("/v1/predict", body, "options", self._timeout_s)
                outcomes.put((replica, cast(Prediction, answer)))
            except Exception as error:
                outcomes.put((replica, error))
            finally:
                del under_way[thread]

        now = time.monotonic()
        overdue = sum(due < now and each.is_alive() for each, due in under_way.copy().items())
        if overdue >= _MAX_OVERDUE:
            outcomes.put((replica, UnavailableError(f"{replica.url}: earlier requests still hang")))
            return
        thread = threading.Thread(target=ask, name="fleetpulse-router", daemon=True)
        under_way[thread] = deadline
        try:
            thread.start()
        except RuntimeError as error:
            del under_way[thread]
            outcomes.put((replica, UnavailableError(f"{replica.url}: {error}")))


def _is_ranked(option: Option, objective: str | None) -> bool:
    """Whether the option's place rests on a figure. The daemon lists the others too."""
    if objective == "finish" and option["wait_s"] is not None:
        return True
    if objective in ("time", "finish"):
        return option["runtime_s"] is not None and option["throughput"] is not None
    if objective == "energy":
        return option["throughput_per_watt"] is not None
    return option["throughput"] is not None and option["cost_per_hour"] is not None
