"""Where GPU time went: reports, and jobs one by one."""

from .events import CATEGORY, END_STATE, END_STATES, NEXT
from .events import DESCRIPTORS as EVENT_DESCRIPTORS
from .operation import CLUSTER, LIMIT, RANGE, Operation
from .power import CLUSTER_POWER
from .prediction import RUNTIME_BASIS
from .reliability import (
    AS_OF,
    CAUSE,
    DATELINE,
    ESTIMATE,
    FAILURE,
    FAULT,
    INCIDENTS,
    NOTES,
    STOP_KIND,
)
from .schema import (
    COUNT,
    FLAG,
    NUMBER,
    RATIO,
    TEXT,
    TIME,
    array,
    each,
    integer,
    mapping,
    record,
    words,
)

GPU_HOURS = record(
    {
        "allocated": NUMBER.about("The sum of all the others but `queued`"),
        **each("productive startup checkpoint paused stalled lost recovery", NUMBER),
        **each("degraded shutdown unreported queued", NUMBER),
    }
).named("GpuHours")
INTERRUPTIONS = record(
    each("all infrastructure local planned", COUNT) | {"by_cause": mapping(COUNT, keys=CAUSE)}
).named("Interruptions")
LEDGER = {
    "gpu_hours": GPU_HOURS,
    "goodput": RATIO.about("The productive share of the GPU time that reported progress") | None,
    "goodput_coverage": RATIO.about("The share of GPU time that reported progress") | None,
    "goodput_estimated": RATIO.about("Of all GPU time, with assumptions for the rest") | None,
    "interruptions": INTERRUPTIONS,
}

FAULTS = record(
    {
        **each("count repairs nodes_down", COUNT),
        "by_category": mapping(COUNT, keys=CATEGORY),
        "mttr_hours": NUMBER | None,
    }
).named("Faults")
FIGURES = {
    **DATELINE,
    **each("attempts attempts_without_gpus", COUNT),
    **LEDGER,
    "mtbi_gpu_hours": record(each("all infrastructure", ESTIMATE)),
    "interruptions_per_8k_gpu_day": record(each("all infrastructure", NUMBER | None)),
    "faults": (FAULTS | None).about("Null for a job, a run or a label"),
    "power": array(record(CLUSTER_POWER).named("ClusterPower")),
}
GROUP_BY = words("cluster hardware class team user run job hour day state size")
WAITS = record({"jobs": COUNT, **each("mean_s p50_s p90_s max_s", NUMBER | None)}).named("Waits")
MIX_ROW = record(
    {"key": TEXT, "attempts": COUNT, "allocated_gpu_hours": NUMBER, "waits": WAITS}
).named("MixRow")
GROUP = record(
    {
        "key": TEXT.about("Null for attempts without the label") | None,
        "cluster": TEXT.optional.about("Of a job or a run"),
        **FIGURES,
        "waits": WAITS.optional,
    }
).named("Group")
REPORT = record(
    {
        **FIGURES,
        "incidents": record(INCIDENTS).about("With the five costliest"),
        "clusters_without_fault_feed": array(TEXT),
        "feed_outages": array(record({"cluster": TEXT, "from": TIME, "to": TIME | None})).about(
            "When a cluster's feed had stopped. `to` is null while it still has"
        ),
        "notes": NOTES,
        "job_mix": record(each("by_state by_size", array(MIX_ROW))).optional,
        "by": GROUP_BY.optional,
        "groups": array(GROUP).optional,
        "next": NEXT.optional,
    }
).named("Report")

JOB_STATES = "queued running silent ended"
DESCRIPTORS = record(EVENT_DESCRIPTORS | {"nodes": array(TEXT).optional}).named("Descriptors")
FINISH = record(
    each("p10 p50 p90", TIME) | {"basis": RUNTIME_BASIS, "hits_limit": FLAG | None}
).named("Finish")
SUMMARY = {
    **each("cluster job", TEXT),
    "state": words(JOB_STATES),
    "end_state": END_STATE | None,
    "attempt_count": COUNT,
    "started": TIME | None,
    "last_event": TIME,
    "step": COUNT | None,
    "throughput": NUMBER.about("In `unit` per second") | None,
    "finish": (FINISH | None).about("When a running job is expected to end"),
    "unit": TEXT,
    "descriptors": DESCRIPTORS,
}
ATTEMPT = record(
    {
        "started": TIME,
        "ended": TIME | None,
        "state": END_STATE | None,
        "reason": TEXT | None,
        "failure": FAILURE | None,
        "throughput": NUMBER | None,
        "descriptors": DESCRIPTORS,
        "sizes": array(record({"from": TIME, "gpus": NUMBER})),
        "placements": array(record({"from": TIME, "nodes": array(TEXT)})),
        **LEDGER,
    }
).named("Attempt")
INTERRUPTION = record(
    {
        "time": TIME,
        "attempt": COUNT.about("A position in `attempts`"),
        "kind": STOP_KIND,
        "cause": CAUSE,
        "infrastructure": FLAG,
        "fault": FAULT | None,
        "failure": FAILURE | None,
        "cost_gpu_hours": record(each("recovery lost degraded startup total", NUMBER)),
    }
).named("Interruption")
POINT = record(
    {"time": TIME, "step": COUNT | None, **each("throughput steps_per_s gpu_util", NUMBER | None)}
).named("ThroughputPoint")
JOB = record(
    {
        **SUMMARY,
        "ledger": record(LEDGER),
        "attempts": array(ATTEMPT),
        "interruptions": array(INTERRUPTION),
        "throughput_history": array(POINT),
    }
).named("Job")
TIMELINE = record(
    {
        **each("from to", TIME | None),
        "period_s": NUMBER | None,
        "periods": array(record({"from": TIME, "gpu_hours": GPU_HOURS})),
        "checkpoint_count": COUNT,
        "checkpoints": array(record({"time": TIME, "step": COUNT})),
    }
).named("Timeline")
CLUSTER_SUMMARY = record(
    {"cluster": TEXT, **each("first_event last_event", TIME), "mtbi_target_gpu_hours": NUMBER}
).named("Cluster")

OPERATIONS = [
    Operation(
        "get_report",
        "GET /v1/report",
        "Show goodput, MTBI and stranded power",
        query={
            **CLUSTER,
            "job": TEXT.about("Only this job"),
            **RANGE,
            "by": GROUP_BY.about("Add `groups`"),
            "limit": TEXT.where(pattern="^(all|[1-9][0-9]{0,8})$").about(
                "The most groups to give, or `all`. By default 1000 jobs or runs, and all else"
            ),
            "offset": integer(0, 1_000_000_000).about("Leave out so many groups first"),
            "detail": words("power jobs").about(
                "Add each board's P99, history and transients; or `job_mix`"
            ),
        },
        answer=REPORT,
    ),
    Operation(
        "list_jobs",
        "GET /v1/jobs",
        "List jobs, a page at a time",
        query={
            **CLUSTER,
            "state": words(f"{JOB_STATES} {END_STATES}").about("Where it stands, or how it ended"),
            "team": TEXT.about("Only this team and those below it"),
            **LIMIT,
            "after_cluster": TEXT.about("The cluster of the last job of the page before"),
            "after_job": TEXT.about("That job"),
        },
        answer=record({"jobs": array(record(SUMMARY).named("JobSummary")), "next": NEXT}),
    ),
    Operation(
        "get_job",
        "GET /v1/jobs/{cluster}/{job}",
        "Show a job's attempts, interruptions and throughput",
        query={"points": integer(1, 100_000).where(default=1000).about("The most in the history")},
        answer=JOB,
        errors=(404,),
    ),
    Operation(
        "get_timeline",
        "GET /v1/timelines/{cluster}/{job}",
        "Show a job's ledger over time, and its checkpoints",
        query={"from": RANGE["from"], "to": RANGE["to"].about("Where it ends")},
        answer=TIMELINE,
        errors=(404,),
    ),
    Operation(
        "list_clusters",
        "GET /v1/clusters",
        "List clusters, with their targets",
        answer=record(AS_OF | {"clusters": array(CLUSTER_SUMMARY)}),
    ),
]
