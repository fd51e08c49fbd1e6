"""The package's logger, and the guard that keeps its failures out of the caller's code."""

import functools
import logging
from collections.abc import Callable
from typing import ParamSpec

log = logging.getLogger("fleetpulse")

_Arguments = ParamSpec("_Arguments")


def never_raises(function: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """Logs the function's first exception, and drops the rest: it may be called on every step."""
    has_warned = False

    @functools.wraps(function)
    def guarded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        nonlocal has_warned
        try:
            function(*args, **kwargs)
        except Exception as error:
            if not has_warned:
                has_warned = True
                log.warning("fleetpulse: %s did nothing: %s", function.__qualname__, cause(error))

    return guarded


def cause(error: BaseException) -> str:
    """Never the exception's `repr`, whose arguments may hold the text that was being decoded."""
    return str(error) or type(error).__name__


class Outage:
    """Logs when something stops working and when it works again, and nothing in between."""

    def __init__(self, consequence: str) -> None:
        self._consequence = consequence
        self._is_on = False

    def begin(self, error: BaseException) -> None:
        if not self._is_on:
            self._is_on = True
            log.warning("fleetpulse: %s: %s", self._consequence, cause(error))

    def end(self) -> None:
        if self._is_on:
            self._is_on = False
            log.info("fleetpulse: connected again")
