"""Whether predictions of throughput, runtime and inference latency come true."""

from layout import Board, Kind, Panel, Row, Unit
from promql import greatest, one_replica, per_second, series

DAY_S = 86_400


def live(metric: str, by: str = "") -> str:
    return greatest(one_replica(series(metric)), by)


def score(metric: str, by: str = "") -> str:
    return live(f"prediction_{metric}", by)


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

RUNTIME_ACCURACIES = {"{{predictor}}": live("runtime_accuracy_ratio", "predictor")}

RUNTIME_ACCURACY = Panel(
    Kind.STAT,
    "Runtime accuracy",
    "The lesser of predicted and actual runtime over the greater, so higher is better. The model "
    "should beat both the user's limit and the mean of the user's last two jobs.",
    Unit.RATIO,
    RUNTIME_ACCURACIES,
)
RUNTIME_SCORED = Panel(
    Kind.STAT,
    "Runtimes scored",
    "How many ended attempts these figures rest on. Under 50, they are mostly noise.",
    Unit.COUNT,
    {"attempts": live("runtime_scored_attempts")},
    levels={0: "orange", 50: "green"},
)
RUNTIME_FALLBACK = Panel(
    Kind.STAT,
    "Last-two rule serving",
    "1 while that rule has lately done better than the model, and answers in its place.",
    Unit.COUNT,
    {"serving": live("runtime_serves_last_two")},
    levels={0: "green", 1: "orange"},
)
RUNTIME_ACCURACY_OVER_TIME = Panel(
    Kind.LINES,
    "Runtime accuracy over time",
    "A fall in every line is work that is harder to foresee.",
    Unit.RATIO,
    RUNTIME_ACCURACIES,
    full_scale=1,
)
RUNTIME_COVERAGE = Panel(
    Kind.LINES,
    "Attempts that ended within a bound",
    "It should be near 90% for P90, and near 95% for the suggested time limit.",
    Unit.RATIO,
    {"{{bound}}": live("runtime_coverage_ratio", "bound")},
    levels={0.9: "green"},
    full_scale=1,
)

INFERENCE_ERROR = Panel(
    Kind.LINES,
    "Median error of latency",
    "On the latest samples, before the model had learned from them.",
    Unit.RATIO,
    {"error": live("inference_median_error_ratio")},
)
INFERENCE_COVERAGE = Panel(
    Kind.LINES,
    "Samples within a bound",
    "It should be near 90% for P90, and near 99% for P99.",
    Unit.RATIO,
    {"{{bound}}": live("inference_coverage_ratio", "bound")},
    levels={0.9: "green"},
    full_scale=1,
)
INFERENCE_SAMPLES = Panel(
    Kind.STAT,
    "Inference samples",
    "Those that the serving model learned from, and those that its score rests on.",
    Unit.COUNT,
    {"learned from": live("inference_model_rows"), "scored": live("inference_scored_samples")},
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
        "{{instance}} inference failed": (
            f"3600 * {per_second('inference_training_failures_total')}"
        ),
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
            "Can throughput predictions be trusted?",
            [[ERROR, CALIBRATION, SCORED, AGE], [ERROR_OVER_TIME, CALIBRATION_OVER_TIME]],
        ),
        Row("What are they worth?", [[COVERED, SAVING]]),
        Row(
            "Runtime, beside the user's limit and the last-two rule",
            [
                [RUNTIME_ACCURACY, RUNTIME_SCORED, RUNTIME_FALLBACK],
                [RUNTIME_ACCURACY_OVER_TIME, RUNTIME_COVERAGE],
            ],
        ),
        Row("Inference latency", [[INFERENCE_ERROR, INFERENCE_COVERAGE, INFERENCE_SAMPLES]]),
        Row("Training, on each replica", [[ROWS, TRAININGS, PINNED]]),
    ],
    has_clusters=False,
)
