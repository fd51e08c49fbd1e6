"""How much power is stranded, and which switchboard strands it."""

from layout import NONE_IS_GOOD, Board, Kind, Levels, Panel, Row, Unit
from promql import WINDOW, fleet, greatest, least, total

BOARD_LABELS = "cluster, board"
BOARD_NAME = "{{cluster}} {{board}}"
NOW = 'window="now"'
LOAD_LEVELS: Levels = {0: "green", 0.9: "orange", 0.95: "red"}


def by_board(metric: str) -> str:
    return greatest(fleet(f"switchboard_{metric}"), BOARD_LABELS)


def by_cluster(metric: str, *matchers: str) -> str:
    return greatest(fleet(metric, *matchers), "cluster")


# A silent board's last reading would pass for a steady load.
LIVE_WATTS = f"({by_board('power_watts')} and {by_board('silent')} == 0)"
LOAD = f"{LIVE_WATTS} / {by_board('limit_watts')}"

STRANDED = Panel(
    Kind.STAT,
    "Stranded",
    "Headroom that no GPU can use once the tightest board is full, with each board at its peak in "
    "the window.",
    Unit.WATTS,
    {"stranded": total(fleet("stranded_power_watts", WINDOW))},
)
STRANDED_SHARE = Panel(
    Kind.STAT,
    "Share stranded",
    "Stranded power over the sum of the boards' limits.",
    Unit.RATIO,
    {"{{cluster}}": by_cluster("stranded_power_ratio", WINDOW)},
    levels={0: "green", 0.05: "orange", 0.1: "red"},
)
STRANDED_GPUS = Panel(
    Kind.STAT,
    "In GPUs",
    "How many more GPUs the stranded power would run.",
    Unit.COUNT,
    {"GPUs": total(fleet("stranded_power_gpus", WINDOW))},
)
SILENT = Panel(
    Kind.STAT,
    "Silent boards",
    "Boards without a recent reading. The panels of load leave them out.",
    Unit.COUNT,
    {"silent": total(fleet("switchboard_silent"))},
    levels=NONE_IS_GOOD,
)
FULLEST = Panel(
    Kind.BARS,
    "Load against limit, now",
    "Fullest first. Uneven bars are stranded power; `fleetpulse plan power` finds the moves that "
    "level them.",
    Unit.RATIO,
    {BOARD_NAME: f"sort_desc({LOAD})"},
    levels=LOAD_LEVELS,
    full_scale=1,
)
STRANDED_OVER_TIME = Panel(
    Kind.LINES,
    "Stranded power",
    "Plan on the window's figure. The one for now also moves when a board merely idles.",
    Unit.WATTS,
    {
        "{{cluster}}": by_cluster("stranded_power_watts", WINDOW),
        "{{cluster}}, now": by_cluster("stranded_power_watts", NOW),
    },
)

PEAKS = Panel(
    Kind.LINES,
    "Peak load against limit",
    "Each board's greatest reading in five minutes, so that spikes between scrapes show.",
    Unit.RATIO,
    {BOARD_NAME: f"{by_board('peak_power_watts')} / {by_board('limit_watts')}"},
    levels={0.95: "red"},
)
DRAW = Panel(
    Kind.LINES,
    "Load",
    "Each board's latest reading. They are not stacked, since a board's includes its PDUs'.",
    Unit.WATTS,
    {BOARD_NAME: LIVE_WATTS},
)
RAISE = Panel(
    Kind.LINES,
    "Room to raise each GPU's cap",
    "How much more every GPU can draw before a board is full. Negative if one was overloaded.",
    Unit.WATTS,
    {"{{cluster}}": least(fleet("gpu_power_raise_watts", WINDOW), "cluster")},
)

CLUSTER_SWINGS = Panel(
    Kind.LINES,
    "Swings by cluster",
    "The greatest (max - min) / max of the total load within a minute, over five minutes.",
    Unit.RATIO,
    {"{{cluster}}": by_cluster("cluster_power_swing_ratio")},
    levels={0.3: "red"},
)
BOARD_SWINGS = Panel(
    Kind.LINES,
    "Swings by board",
    "The greatest (max - min) / max of a board's load within a minute, over five minutes.",
    Unit.RATIO,
    {BOARD_NAME: by_board("swing_ratio")},
)
RAMPS = Panel(
    Kind.LINES,
    "Ramp per minute",
    "The steepest rise or fall of the total load from minute to minute, over five minutes.",
    Unit.WATTS,
    {"{{cluster}}": f"60 * {by_cluster('cluster_power_ramp_watts_per_second')}"},
)

BOARD = Board(
    "power",
    "Power",
    [
        Row(
            "How much power is stranded, and by which board?",
            [[STRANDED, STRANDED_SHARE, STRANDED_GPUS, SILENT], [FULLEST, STRANDED_OVER_TIME]],
        ),
        Row("Headroom", [[PEAKS, DRAW, RAISE]]),
        Row("Transients", [[CLUSTER_SWINGS, BOARD_SWINGS, RAMPS]]),
    ],
    window="7d",
)
