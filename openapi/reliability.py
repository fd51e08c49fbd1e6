"""What faults cost, and what to do about them."""

from .events import CATEGORIES, CATEGORY, JOB_ERROR, NODE_STATE, SEVERITY
from .operation import CLUSTER, LIMIT, RANGE, Operation
from .schema import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    TIME,
    array,
    each,
    integer,
    mapping,
    number,
    optional,
    record,
    words,
)

AS_OF = {"as_of": TIME.about("The time taken as now; null until there are events") | None}
DATELINE = each("from to", TIME | None) | AS_OF
NOTES = array(TEXT).about("Sentences for people")
LABELS = each("hardware team user", TEXT | None)
HOSTLIST = TEXT.about("A Slurm hostlist") | None

CAUSE = words(f"{CATEGORIES} node software hang unknown").named("Cause")
STOP_KIND = words("end restart local").named("StopKind")
ESTIMATE = (
    record(each("value low high", NUMBER | None))
    .about("A figure, and its 95% interval")
    .named("Estimate")
)
FAULT_FIELDS = {
    "time": TIME,
    "node": TEXT,
    "gpu": TEXT | None,
    "xid": COUNT | None,
    "category": CATEGORY,
}
FAULT = record(FAULT_FIELDS).named("Fault")
FAILURE = (
    record({"error": JOB_ERROR, "reason": TEXT, "rank": COUNT | None, "node": TEXT | None})
    .about("Why training stopped, by the job's own log. `rank`, on `node`, failed first")
    .named("Failure")
)
COST = record(
    {
        **each("gpu_hours recovery_gpu_hours lost_gpu_hours degraded_gpu_hours", NUMBER),
        "startup_gpu_hours": NUMBER,
        "estimated_gpu_hours": NUMBER.about("Assumed, for jobs that report no progress"),
        "money": NUMBER.about("At the configured prices, without `unpriced_gpu_hours`") | None,
        "unpriced_gpu_hours": NUMBER,
    }
).named("Cost")

STOPPED_JOB = record(
    {
        "job": TEXT,
        "attempt": COUNT,
        "time": TIME,
        "kind": STOP_KIND,
        "recovery": words("local checkpoint"),
        "node": TEXT | None,
        "failure": FAILURE | None,
        "gpus": NUMBER,
        **LABELS,
        "time_to_resume_s": NUMBER | None,
        "cost": COST,
    }
).named("StoppedJob")
INCIDENT = (
    record(
        {
            "cluster": TEXT,
            "time": TIME,
            "cause": CAUSE,
            "infrastructure": FLAG,
            "scope": words("job node rack burst"),
            "fault": FAULT | None,
            "failure": FAILURE | None,
            "hostlist": HOSTLIST,
            "rack": TEXT | None,
            "interruptions": COUNT,
            "time_to_resume_s": NUMBER | None,
            "cost": COST,
            "jobs": array(STOPPED_JOB).about("The 20 costliest"),
        }
    )
    .about("The interruptions that one failure caused")
    .named("Incident")
)
TALLY = each("count interruptions", COUNT) | {"cost": COST}
INCIDENTS = TALLY | {
    "by_cause": array(record({"cause": CAUSE} | TALLY)),
    "incidents": array(INCIDENT),
}

STATUS = {"state": NODE_STATE | None, **each("reason driver firmware", TEXT | None)}
NODE_HISTORY = {
    "faults": array(
        record(
            FAULT_FIELDS
            | {"severity": SEVERITY, "last_report": TIME, "message": TEXT | None}
            | {"needs_reset": FLAG.about("Whether it keeps the node down until a repair")}
        )
    ),
    "repairs": array(
        record({"time": TIME, **each("gpu check", TEXT | None), "category": CATEGORY | None})
    ),
    "states": array(record({"time": TIME} | STATUS)),
    "outages": array(record({"from": TIME, "to": TIME | None})),
    "incidents": array(INCIDENT),
}
NODE = record(
    {
        **each("cluster node", TEXT),
        "lemon": FLAG.about("Whether it fails far more than its exposure explains"),
        "action": words("none watch diagnose replace_gpu repair"),
        "advice": TEXT | None,
        "evidence": TEXT,
        **each("lemon_probability expected_failures days_in_service", NUMBER),
        **each("failures shared_failures warnings times_out_of_service interruptions", COUNT),
        "failures_by_cause": mapping(COUNT, keys=CAUSE),
        "last_failure": TIME | None,
        "job_deaths": record({**each("count users", COUNT), "expected": NUMBER | None}),
        "first_failures": COUNT.about("Jobs whose logs say that they failed on it first"),
        "cost": COST,
        "down": FLAG,
        **STATUS,
        **each("hardware rack", TEXT | None),
        **optional(NODE_HISTORY),
    }
).named("Node")
LACKS_SOUND_NODES = FLAG.about("Only faults name nodes, so rates are overstated")
CLUSTER_FAILURES = record(
    {
        "cluster": TEXT,
        **each("nodes nodes_down failures lemons", COUNT),
        "node_days": NUMBER,
        "failures_per_1000_node_days": ESTIMATE,
        "lacks_sound_nodes": LACKS_SOUND_NODES,
        "hostlist": HOSTLIST.about("Of the lemons"),
    }
).named("ClusterFailures")

MTBI_ROW = record(
    {
        "key": TEXT | None,
        "gpu_hours": NUMBER,
        "interruptions": COUNT,
        "mtbi_gpu_hours": ESTIMATE,
        "target": words("met missed unclear") | None,
        "failures": COUNT | None,
        "node_days": NUMBER | None,
        "failures_per_1000_node_days": ESTIMATE,
    }
).named("MtbiRow")
RATE_CHANGE = record(
    {
        "window": words("24h 7d"),
        "signal": words("better steady worse") | None,
        **each("rate_ratio p_value", NUMBER | None),
        **each("recent baseline", record({"incidents": COUNT, "gpu_hours": NUMBER})),
    }
).named("RateChange")
RECOVERY = record(
    {"interruptions": COUNT, "cost_gpu_hours": NUMBER, "median_time_to_resume_s": NUMBER | None}
).named("Recovery")
CLUSTER_MTBI = record(
    {
        "cluster": TEXT,
        "target_gpu_hours": NUMBER,
        "has_fault_feed": FLAG,
        "lacks_sound_nodes": LACKS_SOUND_NODES,
        "total": MTBI_ROW,
        "changes": array(RATE_CHANGE),
        "recovery": record(each("local checkpoint", RECOVERY) | {"saved_gpu_hours": NUMBER | None}),
        **each("by_hardware by_cause by_size by_driver by_firmware", array(MTBI_ROW)),
    }
).named("ClusterMtbi")

TROUBLE_TOTALS = record({"jobs": COUNT, **each("gpus burning_gpus", NUMBER)})
STRAGGLER = record(
    {
        **each("cluster job", TEXT),
        "trouble": words("hung slow"),
        **each("gpus speed_ratio", NUMBER),
        "basis": words("own workload").about("Whose pace it is compared with"),
        "last_progress": TIME,
        "burning_gpus": NUMBER.about("GPU-hours wasted each hour"),
        **each("burned_gpu_hours money_per_hour", NUMBER | None),
        **LABELS,
    }
).named("Straggler")

GPU_USE = record(each("allocated idle spare down", NUMBER)).named("GpuUse")
DOMAIN = record(
    {
        "rack": TEXT,
        "gpus": GPU_USE,
        "spare_gpus_left": NUMBER,
        "can_form_slice": FLAG,
        "nodes_down": HOSTLIST,
    }
).named("Domain")
CAPACITY = record(
    {
        "cluster": TEXT,
        "gpus": GPU_USE,
        "slice_gpus": NUMBER | None,
        **each("domain_count broken_domains exhausted_domains spare_racks", COUNT | None),
        "domains": array(DOMAIN),
    }
).named("Capacity")

MAINTENANCE = record(
    {
        "cluster": TEXT,
        **each("kind pod", TEXT | None),
        **each("count without_gpus", COUNT),
        **each("p50_s max_s", NUMBER),
        **each("p90_s gpu_hours", NUMBER | None),
    }
).named("Maintenance")

OUTAGES = record(
    {
        **each("from to", TIME),
        **each("nodes outages max_nodes_down spare_nodes spare_nodes_if_independent", COUNT),
        "mean_nodes_down": NUMBER,
    }
).named("ObservedOutages")
SPARE_CHOICE = record(
    {
        **each("slice_gpus racks spare_racks provisioned_gpus", COUNT),
        "chance_whole": NUMBER.about("The share of time in which enough racks can form a slice"),
        "goodput_per_gpu_bought": NUMBER,
        **each("enough asked", FLAG),
    }
).named("SpareChoice")
SPARE_PLAN = record(
    {
        **each("gpus domain_gpus slice_gpus racks spare_racks", COUNT | None),
        **each("provisioned_gpus outside_gpus", COUNT | None),
        **each("overhead_of_provisioned overhead_of_active geometry_overhead", NUMBER | None),
        **each("node_gpus confidence", NUMBER),
        "observed": OUTAGES | None,
        "expected_goodput": NUMBER | None,
        "choices": array(SPARE_CHOICE),
        "notes": NOTES,
    }
).named("SparePlan")

SCHEDULE = (
    "gpus mtbf_s write_s restart_s interval_s expected_goodput current_interval_s current_goodput"
)
CHECKPOINT_ADVICE = record(
    each("cluster job", TEXT) | each(f"{SCHEDULE} saving_gpu_hours_per_day", NUMBER)
).named("CheckpointAdvice")
CHECKPOINT_PLAN = record(
    each(SCHEDULE, NUMBER | None) | {"jobs": array(CHECKPOINT_ADVICE), "notes": NOTES}
).named("CheckpointPlan")

HARDWARE = {"hardware": TEXT.about("Use what was observed on this hardware")}
SPAN_S = number(0.001, 1e10)

OPERATIONS = [
    Operation(
        "list_incidents",
        "GET /v1/incidents",
        "Show what interruptions cost, by cause and one by one",
        query={
            **CLUSTER,
            **RANGE,
            "cause": CAUSE.about("Only this cause"),
            "node": TEXT.about("Only what this node is to blame for"),
            "job": TEXT.about("Only this job"),
            "sort": words("cost time").where(default="cost").about("Costliest or newest first"),
            **LIMIT,
        },
        answer=record(DATELINE | INCIDENTS),
        errors=(404,),
    ),
    Operation(
        "list_nodes",
        "GET /v1/nodes",
        "Rank the nodes that fail too often, by default over 90 days",
        query={
            **CLUSTER,
            **RANGE,
            "node": TEXT.about("Show this node alone, with its history and without `clusters`"),
            **LIMIT,
        },
        answer=record(
            DATELINE | {"clusters": array(CLUSTER_FAILURES).optional, "nodes": array(NODE)}
        ),
        errors=(404,),
    ),
    Operation(
        "get_mtbi",
        "GET /v1/mtbi",
        "Show MTBI by hardware, cause, job size, driver and firmware",
        query=CLUSTER | RANGE,
        answer=record(DATELINE | {"clusters": array(CLUSTER_MTBI)}),
        errors=(404,),
    ),
    Operation(
        "list_stragglers",
        "GET /v1/stragglers",
        "List the running jobs that have hung or slowed down",
        query=CLUSTER | LIMIT,
        answer=record(AS_OF | each("hung slow", TROUBLE_TOTALS) | {"jobs": array(STRAGGLER)}),
        errors=(404,),
    ),
    Operation(
        "get_spares",
        "GET /v1/spares",
        "Show GPUs allocated, idle, spare and down, and each domain's spares",
        query=CLUSTER | LIMIT,
        answer=record(AS_OF | {"clusters": array(CAPACITY)}),
        errors=(404,),
    ),
    Operation(
        "get_maintenance",
        "GET /v1/maintenance",
        "Show how long maintenance takes, by kind and pod",
        query=CLUSTER | RANGE | LIMIT,
        answer=record(DATELINE | each("by_kind by_pod", array(MAINTENANCE))),
        errors=(404,),
    ),
    Operation(
        "plan_spares",
        "GET /v1/plan/spares",
        "Lay a job out in racks, and say how many spares its outages call for",
        query={
            "gpus": integer(1, 10**7).about("The size of the job"),
            "domain": integer(1, 10**5).where(default=72).about("GPUs in a rack's NVLink domain"),
            "slice": integer(1, 10**7).about("Those of them that the job uses; by default all"),
            "spare_racks": number(0, 1).about("Spare racks for each working one"),
            "confidence": number(0.5, 0.9999).where(default=0.99).about("The time to cover"),
            "nodes": integer(1, 10**7).about("The observed fleet's size, if events name only some"),
            "node_gpus": integer(1, 10**5).about("GPUs in a node; by default as observed, else 8"),
            **HARDWARE,
            **CLUSTER,
            **RANGE,
        },
        answer=SPARE_PLAN,
        errors=(404,),
    ),
    Operation(
        "plan_checkpoint",
        "GET /v1/plan/checkpoint",
        "Say how often to checkpoint, and what running jobs would save by it",
        description="The failure rate is the observed one, unless one of its three forms is given.",
        query={
            "gpus": number(1, 1e7).about("The size of the job"),
            "write_s": SPAN_S.about("How long a checkpoint blocks"),
            "restart_s": number(0, 1e10).about("From a failure to training"),
            "interval_s": SPAN_S.about("An interval to compare with the best"),
            "mtbi_gpu_hours": number(1, 1e10).about("The failure rate"),
            "failures_per_1000_node_days": number(0.001, 1e6).about("The same, by node"),
            "mtbf_s": SPAN_S.about("The same, as the whole job's time between failures"),
            "node_gpus": number(1, 1e5).where(default=8).about("For a rate by node"),
            **HARDWARE,
            **CLUSTER,
            **LIMIT,
        },
        answer=CHECKPOINT_PLAN,
        errors=(404,),
    ),
]
