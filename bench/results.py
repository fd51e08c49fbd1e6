"""What a measurement yields, and the check that its sides gave the same answer."""

import math
from dataclasses import dataclass


@dataclass
class Result:
    measure: str
    ours: str
    beside: str = ""
    target: str = ""
    is_met: bool | None = None

    HEADER = "| Measure | fleetpulse | Beside | Target | |\n|---|---|---|---|---|"

    def __str__(self) -> str:
        verdict = {True: "met", False: "**missed**", None: ""}[self.is_met]
        return f"| {self.measure} | {self.ours} | {self.beside} | {self.target} | {verdict} |"


def require_same(what: str, ours: object, theirs: object) -> None:
    """A fast wrong answer is worth nothing."""
    if isinstance(ours, float) and isinstance(theirs, float):
        agree = math.isclose(ours, theirs, rel_tol=1e-6)
    else:
        agree = ours == theirs
    if not agree:
        raise AssertionError(f"the answers differ in {what}: {ours} against {theirs}")
