"""Whether the daemon's figures are up to date and whole."""

from layout import NONE_IS_GOOD, Board, Kind, Panel, Row, Unit
from promql import SCOPE, fleet, greatest, one_replica, per_second, series, total

# With every job selected, `up` alone would take in all that Prometheus scrapes.
OURS = f"and on (job) last_over_time({series('build_info')}[1d])"
UP = f"(up{{{SCOPE}}} {OURS})"
LAST_EVENT = greatest(fleet("last_event_timestamp_seconds"), "cluster, feed")


def input_rate(counter: str, by: str) -> str:
    return total(one_replica(per_second(counter)), by)


def worst_rate(counter: str, by: str = "") -> str:
    """For input that only the replica which received it may know of."""
    return greatest(per_second(counter), by)


def age(timestamp: str) -> str:
    return f"time() - {series(f'{timestamp}_timestamp_seconds')}"


READY = Panel(
    Kind.STAT,
    "Replicas ready",
    "Daemons that answer and have caught up with Kafka.",
    Unit.COUNT,
    {"ready": total(f"{series('ready')} or on (job, instance) 0 * {UP}")},
    levels={0: "red", 1: "green"},
)
DOWN = Panel(
    Kind.STAT,
    "Replicas down",
    "Daemons that Prometheus cannot scrape.",
    Unit.COUNT,
    {"down": total(f"1 - {UP}")},
    levels=NONE_IS_GOOD,
)
LAG = Panel(
    Kind.STAT,
    "Messages unread",
    "On the replica that is furthest behind. Unknown without Kafka.",
    Unit.COUNT,
    {"unread": greatest(total(series("consumer_lag_messages"), "job, instance"))},
    levels={0: "green", 10_000: "red"},
)
REJECTING = Panel(
    Kind.STAT,
    "Rejected",
    "Input that could not be used. /v1/rejected gives each cause.",
    Unit.PER_SECOND,
    {"rejected": total(worst_rate("events_rejected_total", "reason"))},
    levels={0: "green", 1e-9: "orange"},
)
FEEDS = Panel(
    Kind.LINES,
    "Age of each feed's newest event",
    "A line that keeps climbing is a feed gone quiet. Faults are rare in a sound cluster.",
    Unit.SECONDS,
    {"{{cluster}} {{feed}}": f"time() - {LAST_EVENT}"},
)
EVENTS = Panel(
    Kind.STACK,
    "Events accepted",
    "Duplicates included.",
    Unit.PER_SECOND,
    {"{{type}}": input_rate("events_total", "type")},
)

REJECTED = Panel(
    Kind.STACK,
    "Rejected, by reason",
    "/v1/rejected gives the cause, topic and offset of each.",
    Unit.PER_SECOND,
    {"{{reason}}": worst_rate("events_rejected_total", "reason")},
)
SKIPPED = Panel(
    Kind.STACK,
    "Skipped",
    "Sound records that yield no event, such as jobs without GPUs.",
    Unit.PER_SECOND,
    {"{{reason}}": input_rate("input_skipped_total", "reason")},
)
WARNINGS = Panel(
    Kind.STACK,
    "Warnings",
    "Input that was used but needs a look. The daemon's log says more.",
    Unit.PER_SECOND,
    {"{{kind}}": worst_rate("input_warnings_total", "kind")},
)

LAG_BY_TOPIC = Panel(
    Kind.LINES,
    "Consumer lag",
    "Messages in Kafka that are not read yet.",
    Unit.COUNT,
    {"{{instance}} {{topic}}": series("consumer_lag_messages")},
)
CONNECTED = Panel(
    Kind.LINES,
    "Connected",
    "1 while a broker answers.",
    Unit.COUNT,
    {"{{instance}}": series("kafka_connected")},
    full_scale=1,
)
LOST = Panel(
    Kind.LINES,
    "Lost and rewound",
    "Messages that left Kafka unread, and partitions that had to be read again.",
    Unit.PER_SECOND,
    {
        "{{instance}} lost": per_second("kafka_messages_lost_total"),
        "{{instance}} rewound": per_second("kafka_partitions_rewound_total"),
    },
)

FRESHNESS = Panel(
    Kind.LINES,
    "Age of the figures and of the store",
    "The figures' clock waits while a partition is behind. Commits go on while idle.",
    Unit.SECONDS,
    {"{{instance}} figures": age("as_of"), "{{instance}} last commit": age("last_commit")},
)
SCRAPE_TIME = Panel(
    Kind.LINES,
    "Scrape time",
    "How long /metrics takes to answer.",
    Unit.SECONDS,
    {"{{instance}}": f"scrape_duration_seconds{{{SCOPE}}} {OURS}"},
)
SERIES = Panel(
    Kind.LINES,
    "Series in a scrape",
    "The daemon keeps this under 20,000.",
    Unit.COUNT,
    {"{{instance}}": f"scrape_samples_scraped{{{SCOPE}}} {OURS}"},
)
FOLDED = Panel(
    Kind.LINES,
    "Past the series limit",
    "Names that are shown together as (other), and series that did not fit.",
    Unit.COUNT,
    {
        "{{label}} names": greatest(series("label_values_folded"), "label"),
        "series dropped": greatest(series("series_dropped")),
    },
)

BOARD = Board(
    "health",
    "Daemon health",
    [
        Row(
            "Are the figures up to date and whole?",
            [[READY, DOWN, LAG, REJECTING], [FEEDS, EVENTS]],
        ),
        Row("Input that yields no event", [[REJECTED, SKIPPED, WARNINGS]]),
        Row("Kafka", [[LAG_BY_TOPIC, CONNECTED, LOST]]),
        Row("The daemon", [[FRESHNESS, SCRAPE_TIME], [SERIES, FOLDED]]),
    ],
)
