"""What the callbacks for trainers have in common."""

from collections.abc import Mapping
from typing import Any

from fleetpulse._reporter import Reporter
from fleetpulse._schema import Descriptors


class Training:
    """A reporter for each training that a callback sees. `reporter` is silent between them."""

    _one_has_finished = False

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self.reporter = Reporter(rank=1)
        self.is_under_way = False

    def begin(self, step: int, rank: int, found: Descriptors) -> None:
        settings: dict[str, Any] = {"rank": rank, **found, **self._options}
        if self.is_under_way:  # The trainer is trying again, perhaps with a smaller batch.
            changed: dict[str, Any] = {name: settings[name] for name in found}
            self.reporter.resumed(step, **changed)
            return
        self.reporter = Reporter(**settings)
        self.is_under_way = True
        if step == 0 and Training._one_has_finished:
            # The next of a sweep. A resume from 0 would say that the earlier ones were lost.
            self.reporter.progress(0)
        else:
            self.reporter.resumed(step)

    def end(self, error: BaseException | None = None) -> None:
        if self.is_under_way:
            self.is_under_way = False
            Training._one_has_finished = error is None
            self.reporter.__exit__(type(error), error, None)
