"""What a dashboard says, apart from how Grafana spells it."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto


class Kind(Enum):
    STAT = auto()  # A large figure for each series, now.
    NAMES = auto()  # Which series there are, now.
    BARS = auto()  # A bar for each series, now.
    LINES = auto()  # Over time.
    STACK = auto()  # Over time, as parts of a whole.


class Unit(StrEnum):
    COUNT = "short"
    GPU_HOURS = "si: GPU-h"  # Without the space, Grafana would read the G as giga.
    PER_SECOND = "cps"
    RATIO = "percentunit"
    SECONDS = "s"
    WATT_HOURS = "watth"
    WATTS = "watt"


# Each colour holds from its value up.
Levels = dict[float, str]
NONE_IS_GOOD: Levels = {0: "green", 1: "red"}


@dataclass(frozen=True)
class Panel:
    kind: Kind
    title: str
    description: str
    unit: Unit
    queries: dict[str, str]  # PromQL, by its legend.
    levels: Levels = field(default_factory=dict)
    colours: dict[str, str] = field(default_factory=dict)  # By the name of a series.
    full_scale: float | None = None
    when_empty: str = "Unknown"


@dataclass(frozen=True)
class Row:
    title: str
    lines: list[list[Panel]]  # The panels of a line share its width equally.


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    rows: list[Row]  # The first one's title is the question that the board answers.
    has_clusters: bool = True
    window: str | None = None  # The default, on a board whose figures are over a window.
