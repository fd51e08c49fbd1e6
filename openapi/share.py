"""Budgets: what teams are owed and receive, and advice on the queue."""

from .goodput import WAITS
from .operation import CLUSTER, LIMIT, RANGE, Operation
from .reliability import AS_OF, DATELINE, NOTES
from .schema import COUNT, FLAG, NUMBER, TEXT, TIME, array, each, optional, record, words

FIGURES = {
    "asked_gpu_hours": NUMBER.about("Running or waiting"),
    **each("owed_gpu_hours received_gpu_hours", NUMBER),
    "received_ratio": NUMBER.about("Received over owed") | None,
    "delivered_ratio": NUMBER.about("The part of what was owed that reached those owed it") | None,
    "waits": record(
        {"all": WAITS} | optional(each("batch interactive debug other never_started", WAITS))
    ).about("`all` and the kinds are of the jobs that started"),
    "top_priority_ratio": NUMBER | None,
    "squatting": record(
        {
            "jobs": COUNT | None,
            **each("wasted_gpu_hours gpus_now", NUMBER | None),
            "unknown_gpu_hours": NUMBER.about("Of attempts that report too little to be judged"),
        }
    ).named("Squatting"),
}
BUDGET = record(
    {
        "cluster": TEXT,
        **each("from period_ends runs_out", TIME | None),
        **each("weight gpu_hours spent_gpu_hours", NUMBER | None),
        "period": words("day week month quarter year") | None,
    }
).named("Budget")
TEAM = record(
    {
        "team": TEXT,
        **FIGURES,
        "budgets": array(BUDGET).about("One for each cluster where it has one"),
        "runs_out": TIME.about("When the first of them will be spent, if within its period") | None,
        "members": array(TEXT).about("For a default, the 20 largest teams that it stands for"),
        "member_count": COUNT.about("How many teams a default stands for"),
    }
).named("TeamShare")
CLUSTER_SHARE = record(
    {
        "cluster": TEXT,
        **each("has_budgets demand_understated", FLAG),
        **each("allocated_gpu_hours queued_gpu_hours", NUMBER),
        **each("capacity_gpu_hours utilization", NUMBER | None),
    }
).named("ClusterShare")
JOB = {**each("cluster job", TEXT), "team": TEXT | None, "gpus": NUMBER}
SQUATTER = record(
    {
        **JOB,
        "user": TEXT | None,
        "cause": words("no_progress low_utilization"),
        "since": TIME,
        "is_running": FLAG,
        "wasted_gpu_hours": NUMBER,
    }
).named("Squatter")
SHARE = record(
    {
        **DATELINE,
        **each("reference_hardware top_priority", TEXT | None),
        "demand_understated": FLAG.about("Some cluster ran jobs and showed none waiting"),
        "total": record(FIGURES).named("TotalShare"),
        "teams": array(TEAM).about("Each comes just before those below it, and includes them"),
        "clusters": array(CLUSTER_SHARE),
        "squatters": array(SQUATTER),
        "notes": NOTES,
    }
).named("Share")

POOL_HARDWARE = TEXT.about("Null where the whole cluster is one pool") | None
ADVISED = {
    **JOB,
    "hardware": POOL_HARDWARE,
    "budget": TEXT.about("The team that it counts under"),
    **each("recent_gpu_hours recent_owed_gpu_hours", NUMBER.about("Of that team, decayed")),
    "over_budget": FLAG,
}
QUEUED_JOB = record(
    {
        "position": COUNT.about("In its pool, from 1"),
        **ADVISED,
        "waiting_since": TIME,
        "expected_runtime_s": NUMBER.about("The predicted P90, up to its limit") | None,
        "reason": words("overdue fast_lane fair_share backfill too_large blocked"),
        "explanation": TEXT,
        "starts_now": FLAG.about("Null where the pool's size is not known") | None,
        "preempts": array(TEXT).about("Jobs to stop, so that it can start now"),
        "reserved_for": TIME.about("When the first job that must wait should fit") | None,
    }
).named("QueuedJob")
PREEMPTIBLE_JOB = record(
    ADVISED | {"preemptible_since": TIME, "unsaved_gpu_hours": NUMBER | None}
).named("PreemptibleJob")
DRAIN = record({**each("cluster node", TEXT), "jobs": array(TEXT), "drain_at": TIME})
POOL = record(
    {
        "cluster": TEXT,
        "hardware": POOL_HARDWARE,
        "gpus": NUMBER.about("In service, or still held by a job") | None,
        **each("held_gpus waiting_gpus", NUMBER),
        "waiting_jobs": COUNT,
    }
)
QUEUE = record(
    {
        **AS_OF,
        "jobs": array(QUEUED_JOB),
        "preemptible": array(PREEMPTIBLE_JOB).about("Least unsaved work first"),
        "drains": array(DRAIN.named("NodeDrain")),
        "pools": array(POOL.named("Pool")),
        "notes": NOTES,
    }
).named("Queue")

OPERATIONS = [
    Operation(
        "get_share",
        "GET /v1/share",
        "Show what each team was owed and received, and who squats",
        query=CLUSTER | RANGE | LIMIT,
        answer=SHARE,
        errors=(404,),
    ),
    Operation(
        "get_queue",
        "GET /v1/queue",
        "Show what should start, what may be preempted, and when nodes can drain",
        query=CLUSTER | LIMIT,
        answer=QUEUE,
        errors=(404,),
    ),
]
