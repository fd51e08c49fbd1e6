"""Whether throughput predictions come true."""

from layout import Board, Kind, Panel, Row, Unit
from promql import greatest, one_replica, per_second, series

DAY_S = 86_400


def score(metric: str, by: str = "") -> str:
    return greatest(one_replica(series(f"prediction_{metric}")), by)


ERRORS = {"{{predictor}}": score("median_error_ratio", "predictor")}
WITHIN_INTERVAL = {"within the interval": score("interval_coverage_ratio")}

ERROR = Panel(
    Kind.STAT,
    "Median error",
    "Of throughput as predicted at submission, over the latest attempts. The model should beat "
    "the lookup table.",
    Unit.RATIO,
    ERRORS,
)
CALIBRATION = Panel(
    Kind.STAT,
    "Within the 80% interval",
    "The share of the latest attempts that ran within their interval. It should be near 80%.",
    Unit.RATIO,
    WITHIN_INTERVAL,
    levels={0: "red", 0.6: "orange", 0.7: "green", 0.95: "orange"},
)
SCORED = Panel(
    Kind.STAT,
    "Attempts scored",
    "How many attempts these figures rest on. Under 50, they are mostly noise.",
    Unit.COUNT,
    {"attempts": score("scored_attempts")},
    levels={0: "orange", 50: "green"},
)
AGE = Panel(
    Kind.STAT,
    "Model age",
    "Time since the serving model was trained, on the replica with the oldest.",
    Unit.SECONDS,
    {"age": greatest(f"time() - {series('model_trained_timestamp_seconds')}")},
    levels={0: "green", 7 * DAY_S: "red"},
)
ERROR_OVER_TIME = Panel(
    Kind.LINES,
    "Median error over time",
    "A rise in both lines is new kinds of work. A rise in the model's alone is the model.",
    Unit.RATIO,
    ERRORS,
)
CALIBRATION_OVER_TIME = Panel(
    Kind.LINES,
    "Within the 80% interval, over time",
    "Below the dashed line the intervals are too narrow, and above it too wide.",
    Unit.RATIO,
    WITHIN_INTERVAL,
    levels={0.8: "green"},
    full_scale=1,
)

COVERED = Panel(
    Kind.LINES,
    "GPU time with a prediction",
    "The share of the latest attempts' GPU time that had one.",
    Unit.RATIO,
    {"covered": score("gpu_time_covered_ratio")},
    full_scale=1,
)
SAVING = Panel(
    Kind.LINES,
    "Estimated saving",
    "The share of cost that the first-ranked hardware would have saved. This is the model's own "
    "estimate, not a measurement.",
    Unit.RATIO,
    {"saving": score("estimated_saving_ratio")},
)

ROWS = Panel(
    Kind.LINES,
    "Runs learned from",
    "The size of the serving model's training set.",
    Unit.COUNT,
    {"{{instance}}": series("model_rows")},
)
TRAININGS = Panel(
    Kind.LINES,
    "Trainings per hour",
    "After a failure, the old model goes on serving.",
    Unit.COUNT,
    {
        "{{instance}}": f"3600 * {per_second('model_trainings_total')}",
        "{{instance}} failed": f"3600 * {per_second('model_training_failures_total')}",
    },
)
PINNED = Panel(
    Kind.LINES,
    "Pinned",
    "1 while a pinned model keeps newer ones from serving.",
    Unit.COUNT,
    {"{{instance}}": series("model_pinned")},
    full_scale=1,
)

BOARD = Board(
    "predictions",
    "Predictions",
    [
        Row(
            "Can the predictions be trusted?",
            [[ERROR, CALIBRATION, SCORED, AGE], [ERROR_OVER_TIME, CALIBRATION_OVER_TIME]],
        ),
        Row("What are they worth?", [[COVERED, SAVING]]),
        Row("Training, on each replica", [[ROWS, TRAININGS, PINNED]]),
    ],
    has_clusters=False,
)
