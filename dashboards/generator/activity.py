"""Whether the GPUs that jobs hold are in use."""

from layout import NONE_IS_GOOD, Board, Kind, Panel, Row, Unit
from promql import WINDOW, fleet, hours, least, ratio, total

JOULES_PER_WATT_HOUR = 3600
STATE_COLOURS = {
    "working": "green",
    "busy": "green",
    "idle": "orange",
    "hung": "red",
    "unheld": "blue",
    "unattributed": "purple",
}


def seconds(states: str) -> str:
    return total(fleet("activity_gpu_seconds", WINDOW, f'state=~"{states}"'), "cluster")


WASTED = Panel(
    Kind.STAT,
    "Held and not working",
    "The share of jobs' sampled GPU time that was idle or hung. `fleetpulse activity` names the "
    "jobs.",
    Unit.RATIO,
    {"{{cluster}}": ratio(seconds("idle|hung"), seconds("idle|hung|working"))},
    levels={0: "green", 0.15: "orange", 0.3: "red"},
)
MEAN_UTIL = Panel(
    Kind.STAT,
    "Mean utilisation",
    "Of the GPUs that jobs held. A hung job shows 100%.",
    Unit.RATIO,
    {"{{cluster}}": least(fleet("gpu_util_ratio", WINDOW), "cluster")},
)
COVERAGE = Panel(
    Kind.STAT,
    "Sampled",
    "The share of allocated GPU time that has samples. The other figures leave out the rest.",
    Unit.RATIO,
    {"{{cluster}}": least(fleet("activity_coverage_ratio", WINDOW), "cluster")},
    levels={0: "red", 0.5: "orange", 0.9: "green"},
)
GPUS = Panel(
    Kind.STACK,
    "GPUs",
    "By their latest sample. No job holds the unheld, and nothing says which job holds the "
    "unattributed.",
    Unit.COUNT,
    {"{{state}}": total(fleet("gpus_sampled"), "state")},
    colours=STATE_COLOURS,
)
GPU_TIME = Panel(
    Kind.BARS,
    "Sampled GPU time",
    "By what the GPUs were doing.",
    Unit.GPU_HOURS,
    {"{{state}}": hours(total(fleet("activity_gpu_seconds", WINDOW), "state"))},
    colours=STATE_COLOURS,
)

IDLE_JOBS = Panel(
    Kind.STAT,
    "Idle now",
    "Jobs whose samples show almost no utilisation for the site's `squat_after_s`.",
    Unit.COUNT,
    {"jobs": total(fleet("idle_jobs")), "GPUs": total(fleet("idle_job_gpus"))},
    levels=NONE_IS_GOOD,
)
ENERGY = Panel(
    Kind.BARS,
    "GPU energy",
    "What the GPUs drew, by what it went to. Hosts and cooling are not in it.",
    Unit.WATT_HOURS,
    {"{{use}}": f"{total(fleet('gpu_energy_joules', WINDOW), 'use')} / {JOULES_PER_WATT_HOUR}"},
)

BOARD = Board(
    "activity",
    "Activity",
    [
        Row("Are the GPUs that jobs hold in use?", [[WASTED, MEAN_UTIL, COVERAGE], [GPUS, GPU_TIME]]),
        Row("Idle jobs and energy", [[IDLE_JOBS, ENERGY]]),
    ],
    window="24h",
)
