"""Switchboards, stranded power, and the rack moves that free it."""

from .operation import BOUND, CLUSTER, Operation
from .reliability import AS_OF, NOTES
from .schema import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    TIME,
    array,
    each,
    integer,
    number,
    optional,
    record,
    words,
)

RAISE = NUMBER.about("How much more every GPU can draw before a board is full") | None
FIGURES = {
    **each("limit_watts load_watts", NUMBER | None),
    "stranded_watts": NUMBER.about("Headroom that the tightest board leaves unusable") | None,
    **each("stranded_ratio stranded_gpus stranded_racks", NUMBER | None),
    "gpu_raise_watts": RAISE,
    "tightest_board": TEXT | None,
}
LOAD = {
    **each("peak_watts p99_watts max_swing_watts max_swing_ratio", NUMBER | None),
    **each("max_rise_watts_per_minute max_fall_watts_per_minute", NUMBER | None),
    "measured_s": NUMBER,
}
SERIES = array(NUMBER | None)
BANDS = each("low_watts high_watts", SERIES)

PARENT = TEXT.about("The meter whose readings include this board's") | None
BOARD = record(
    {
        "board": TEXT,
        **optional(LOAD),
        **each("limit_watts headroom_watts gpus max_swing_ratio", NUMBER | None),
        "load_watts": NUMBER.about("At its reading of least headroom"),
        "last_watts": NUMBER,
        "last_reading": TIME,
        "silent": FLAG,
        "reads_zero": FLAG.about("It read only 0 W. If it feeds GPUs, it is in no figure"),
        "parent": PARENT,
        "parent_inferred": FLAG.about("The parent was found from the readings"),
        "summed": FLAG.about("Its load and limit are in the cluster's"),
        **each("tightest_s overloaded_s", NUMBER.optional | None),
        "history": record(BANDS).optional,
    }
).named("Board")
TRIGGERS = array(words("start stop checkpoint")).about("What happened within a minute of it")
TRANSIENT = (
    record(
        {
            "board": TEXT.about("Null for the boards' sum") | None,
            "time": TIME,
            **each("low_watts high_watts swing_watts", NUMBER),
            "ramp_watts_per_minute": NUMBER | None,
            "coincided": TRIGGERS | None,
            "job_count": COUNT | None,
            "jobs": array(record({"job": TEXT, "gpus": NUMBER, "coincided": TRIGGERS})) | None,
        }
    )
    .about("The largest swing or ramp within a clock hour")
    .named("Transient")
)
HISTORY = (
    record(
        {
            "step_s": NUMBER,
            "time": array(TIME),
            **BANDS,
            **each("stranded_watts gpu_raise_watts", SERIES),
            "boards": array(COUNT).about("The fewest that were summed"),
        }
    )
    .about("Arrays of one length, with null for a gap")
    .named("PowerHistory")
)
SUMMARY = FIGURES | {"boards": array(BOARD)}
# A range without readings has none of these, and a report has them only with `detail`.
DETAIL = {
    "p99": record(FIGURES).about("With each board at its P99 load"),
    "total": record(LOAD).about("Of the boards' sum"),
    "history": HISTORY,
    "transients": array(TRANSIENT),
}
CLUSTER_POWER = {"cluster": TEXT} | SUMMARY | optional(DETAIL)
STRANDING = record(SUMMARY).named("Stranding")
POWER_VIEW = record(
    CLUSTER_POWER
    | each("from to", TIME)
    | {"now": STRANDING, "windows": record(each("1h 24h 7d 30d", STRANDING))}
).named("PowerView")

LOAD_BASIS = words("peak p99 racks")
BALANCE = record(
    {
        **each("stranded_watts stranded_ratio", NUMBER),
        "gpu_raise_watts": RAISE,
        "tightest_board": TEXT | None,
    }
).named("Balance")
MOVE = record(
    {
        **each("rack from to", TEXT),
        "watts": NUMBER,
        "step": COUNT.about("Moves that share a step depend on one another"),
        **each("before after", BALANCE),
    }
).named("Move")
WHAT_IF = record(
    {"raise_watts": NUMBER | None, "new_racks": COUNT, **each("fits_before fits_after", FLAG)}
)
PLANNED_BOARD = record(
    {
        "board": TEXT,
        "parent": PARENT,
        "limit_watts": NUMBER,
        "planned_limit_watts": NUMBER.about("The 95% of the limit that a plan may use"),
        "gpus": NUMBER | None,
        "load": LOAD_BASIS,
        "new_racks": COUNT,
        **each("before after", record({"load_watts": NUMBER, "gpu_raise_watts": RAISE})),
    }
).named("PlannedBoard")
POWER_PLAN = record(
    {
        "cluster": TEXT,
        "moves": array(MOVE),
        **each("before after", BALANCE),
        "bound": BALANCE.about("What splitting racks would reach"),
        "optimal": FLAG.about("Whether every better plan was ruled out"),
        "what_if": WHAT_IF | None,
        "boards": array(PLANNED_BOARD),
        "notes": NOTES,
    }
).named("PowerPlan")

RANGE = {
    "from": BOUND.about("Where the range begins; by default 30 days before its end"),
    "to": BOUND.about("Where it ends; by default at the last reading"),
}
WATTS = number(0, 1e11)

OPERATIONS = [
    Operation(
        "get_power",
        "GET /v1/power",
        "Show switchboards, stranded power, and swings and ramps",
        query={
            **CLUSTER,
            **RANGE,
            "step_s": integer(60, 366 * 86_400).about("Between points of the history"),
            "transients": integer(0, 100).where(default=10).about("How many to list"),
            "board": TEXT.about("List only this board's transients"),
        },
        answer=record(AS_OF | {"clusters": array(POWER_VIEW)}),
        errors=(404,),
    ),
    Operation(
        "plan_power",
        "GET /v1/plan/power",
        "Find the fewest service-rack moves that free the most power",
        query={
            "cluster": TEXT.about("Which cluster, if there are several"),
            **RANGE,
            "load": LOAD_BASIS.where(default="peak").about("What each board's load is taken from"),
            "max_moves": integer(0, 10**6).about("The most racks to move"),
            "min_gain_watts": WATTS.about("What a move must free to be worth making"),
            "pin": TEXT.about("Racks that must stay, with commas between"),
            "raise_watts": WATTS.about("What if every GPU's power cap rose by this much?"),
            "add_racks": integer(1, 10_000).about("What if this many racks were added?"),
            "rack_watts": WATTS.about("What each draws; by default as the mean compute rack"),
            "rack_gpus": number(0, 1e7).about("The GPUs in each"),
            "board": TEXT.about("Where they go; by default wherever leaves the most room"),
        },
        answer=POWER_PLAN,
    ),
]
