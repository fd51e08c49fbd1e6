"""Where the GPU-hours went."""

from layout import Board, Kind, Panel, Row, Unit
from promql import WINDOW, fleet, greatest, hours, one_replica, ratio, series, total

REPORTED = 'bucket!="unreported"'
NOT_KEPT = 'bucket!="productive"'
WASTED = 'bucket!~"productive|unreported"'
BUCKET_COLOURS = {
    "productive": "green",
    "startup": "blue",
    "checkpoint": "light-blue",
    "paused": "purple",
    "stalled": "orange",
    "lost": "red",
    "recovery": "dark-red",
    "degraded": "yellow",
    "shutdown": "dark-blue",
    "unreported": "#808080",
}


def gpu_time(*matchers: str, by: str = "") -> str:
    return total(fleet("gpu_seconds", WINDOW, *matchers), by)


def goodput(by: str = "") -> str:
    return ratio(gpu_time('bucket="productive"', by=by), gpu_time(REPORTED, by=by))


GOODPUT = Panel(
    Kind.STAT,
    "Goodput",
    "The productive share of the GPU time that was reported.",
    Unit.RATIO,
    {"goodput": goodput()},
)
COVERAGE = Panel(
    Kind.STAT,
    "Coverage",
    "The share of GPU time for which trainers reported progress. Goodput describes only this.",
    Unit.RATIO,
    {"coverage": ratio(gpu_time(REPORTED), gpu_time())},
    levels={0: "red", 0.5: "orange", 0.9: "green"},
)
ALLOCATED = Panel(
    Kind.STAT,
    "Allocated",
    "GPU time that jobs held in the window.",
    Unit.GPU_HOURS,
    {"allocated": hours(gpu_time())},
)
NOT_PRODUCTIVE = Panel(
    Kind.STAT,
    "Not productive",
    "Reported GPU time that went to anything but training that was kept.",
    Unit.GPU_HOURS,
    {"not productive": hours(gpu_time(WASTED))},
)
LOSSES = Panel(
    Kind.BARS,
    "What took the rest",
    "GPU time that was not known to be productive, largest first.",
    Unit.GPU_HOURS,
    {"{{bucket}}": f"sort_desc({hours(gpu_time(NOT_KEPT, by='bucket'))})"},
    colours=BUCKET_COLOURS,
)
SHARES = Panel(
    Kind.STACK,
    "Share of GPU time",
    "Each point covers the window that ends there. Pick 1h to see single incidents.",
    Unit.RATIO,
    {"{{bucket}}": f"{gpu_time(by='bucket')} / on () group_left () ({gpu_time()} > 0)"},
    colours=BUCKET_COLOURS,
    full_scale=1,
)

BY_CLASS = Panel(
    Kind.LINES,
    "Goodput by class, against its target",
    "A class has a target if the configuration gives it a goodput_target.",
    Unit.RATIO,
    {
        "{{class}}": goodput("class"),
        "{{class}} target": greatest(one_replica(series("goodput_target_ratio")), "class"),
    },
    full_scale=1,
)
BY_CLUSTER = Panel(
    Kind.LINES,
    "Goodput by cluster",
    "The estimate also covers unreported time, by assumption.",
    Unit.RATIO,
    {
        "{{cluster}}": goodput("cluster"),
        "{{cluster}}, estimated": greatest(
            fleet("cluster_goodput_estimated_ratio", WINDOW), "cluster"
        ),
    },
    full_scale=1,
)
BY_HARDWARE = Panel(
    Kind.BARS,
    "Goodput by hardware",
    "Worst first.",
    Unit.RATIO,
    {"{{hardware}}": f"sort({goodput('hardware')})"},
    full_scale=1,
)
LOSSES_BY_HARDWARE = Panel(
    Kind.BARS,
    "Not productive, by hardware",
    "Where a point of goodput is worth most.",
    Unit.GPU_HOURS,
    {"{{hardware}}": f"sort_desc({hours(gpu_time(WASTED, by='hardware'))})"},
)

GPUS = Panel(
    Kind.STACK,
    "GPUs allocated",
    "GPUs that running attempts hold.",
    Unit.COUNT,
    {"{{hardware}}": total(fleet("gpus_allocated"), "hardware")},
)
QUEUED = Panel(
    Kind.STACK,
    "Waited for",
    "GPU time that jobs spent in the queue, in the window. It is no part of allocated time.",
    Unit.GPU_HOURS,
    {"{{class}}": hours(total(fleet("queued_gpu_seconds", WINDOW), "class"))},
)
ATTEMPTS = Panel(
    Kind.LINES,
    "Open attempts",
    "A silent attempt has said nothing for so long that its end was probably lost.",
    Unit.COUNT,
    {"{{state}}": total(fleet("attempts_open"), "state")},
)

BOARD = Board(
    "goodput",
    "Goodput",
    [
        Row(
            "Where did the GPU-hours go?",
            [[GOODPUT, COVERAGE, ALLOCATED, NOT_PRODUCTIVE], [LOSSES, SHARES]],
        ),
        Row("Who loses them?", [[BY_CLASS, BY_CLUSTER], [BY_HARDWARE, LOSSES_BY_HARDWARE]]),
        Row("Demand", [[GPUS, QUEUED, ATTEMPTS]]),
    ],
    window="24h",
)
