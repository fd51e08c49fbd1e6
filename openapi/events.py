"""Native events, and the routes that take them and list what was rejected."""

from .operation import JSON, LIMIT, Operation
from .schema import (
    COUNT,
    FLAG,
    NUMBER,
    RATIO,
    TEXT,
    TIME,
    Fields,
    Schema,
    array,
    each,
    integer,
    lenient_record,
    mapping,
    number,
    optional,
    positive,
    record,
    words,
)

END_STATES = "node_fail oom preempted maintenance timeout cancelled failed completed unknown"
CATEGORIES = "gpu memory nvlink pcie network thermal power host storage driver application other"
END_STATE = words(END_STATES).named("EndState")
CATEGORY = words(CATEGORIES).named("FaultCategory")
SEVERITY = words("fatal warning application").named("Severity")
RECOVERY_ACTION = words("restart_job reset").named("RecoveryAction")
JOB_ERRORS = "gpu_error cuda_oom nan_loss storage nccl_error nccl_timeout other"
JOB_ERROR = words(JOB_ERRORS).named("JobError")
NODE_STATE = words("up drained down").named("NodeState")

NO_NUL = r"^[^\x00]*$"
NAME = (
    TEXT.where(minLength=1, maxLength=1024, pattern=NO_NUL)
    .about("At most 1,024 bytes")
    .named("Name")
)
PROSE = TEXT.where(pattern=NO_NUL).about("Cut off after 16,384 bytes")
FULL_NODE_NAMES = TEXT.about("A hostlist that gives the event's nodes their domains")
WHOLE = integer(0, 2**53)
IDENTIFIER = (NAME | WHOLE).named("Identifier")
QUANTITY = number(0, 1e18)
GPUS = number(0, 1e7)
WATTS = number(0, 1e11)
SECONDS = number(0, 1830 * 86_400)
EVENT_TIME = (
    (TIME | NUMBER.where(minimum=631_152_000))
    .about("RFC 3339, or Unix time in s, ms, µs or ns; from 1990 to a day after its arrival")
    .named("EventTime")
)
FEATURES = (
    mapping(number(-1e30, 1e30) | NAME | FLAG, keys=NAME)
    .where(maxProperties=256)
    .about("Further numbers and strings for the predictors")
    .named("Features")
)

DESCRIPTORS = optional(
    {
        "hardware": NAME.about("The type of accelerator"),
        "gpus": GPUS,
        "nodes": (array(NAME).where(maxItems=100_000) | TEXT).about("Names, or a Slurm hostlist"),
        "workload": NAME.about("The recurring job that this is an instance of"),
        "model": NAME,
        "run": NAME.about("The training run, where one is a chain of jobs"),
        "class": NAME.about("One of a few words that the site chooses, such as pretraining"),
        "batch_size": QUANTITY.about("The global batch"),
        **each("seq_len params tp pp dp", QUANTITY),
        "precision": NAME,
        "unit": NAME.about("Of throughput: samples by default"),
        "total_steps": number(0, 2**53),
        "user": NAME,
        "team": NAME.about("A path such as research/nlp"),
        "priority": NAME,
        "kind": words("batch interactive debug"),
        "time_limit_s": positive(1e12),
        "min_runtime_s": number(0, 1e12).about("How long it must run before it may be preempted"),
        "features": FEATURES,
    }
)

JOB_DETAILS = (
    lenient_record(DESCRIPTORS | {"node": NAME.optional.about("The node that failed")})
    .about("What any event of a job may carry")
    .named("JobDetails")
)

_types: dict[str, Schema] = {}


def _event(kind: str, meaning: str, fields: Fields, also: Schema | None = None) -> None:
    head = {"type": TEXT.where(const=kind), "time": EVENT_TIME, "cluster": NAME.optional}
    head["full_node_names"] = FULL_NODE_NAMES.optional
    schema = lenient_record(head | fields).about(meaning)
    name = kind.title().replace(".", "").replace("_", "") + "Event"
    _types[kind] = (schema.where(allOf=[also]) if also else schema).named(name)


def _job_event(kind: str, meaning: str, fields: Fields) -> None:
    _event(kind, meaning, {"job": IDENTIFIER, **fields}, also=JOB_DETAILS)


def _at_least_one(fields: Fields) -> Schema:
    choices = [lenient_record({key: field}) for key, field in fields.items()]
    return lenient_record(optional(fields)).where(anyOf=choices)


THROUGHPUT = QUANTITY.optional.about("The whole job's work per second, in its unit")

_job_event("job.submitted", "The job is waiting, and could run", {"pod": NAME.optional})
_job_event("job.started", "The job was given its GPUs", {"submitted": EVENT_TIME.optional})
_job_event(
    "job.ended",
    "The job gave its GPUs back. With `started`, this describes a whole attempt",
    {
        "state": END_STATE,
        **each("started submitted", EVENT_TIME.optional.about("Up to 1,830 days before `time`")),
        "throughput": THROUGHPUT,
        "reason": PROSE.optional,
    },
)
RANKS = integer(0, 10**7).optional
_job_event(
    "job.resumed",
    "The training loop begins, with `step` steps done",
    {"step": WHOLE, "world_size": RANKS.about("Stands in for `gpus` where no event states them")},
)
_job_event(
    "job.error",
    "The trainer ran into an error. Unless progress follows, that is why it stopped",
    {
        "error": JOB_ERROR.optional,
        "reason": PROSE.optional,
        "rank": RANKS.about("The rank that failed first, on `node`"),
    },
)
_job_event(
    "job.progress",
    "`step` steps are done",
    {"step": WHOLE, "throughput": THROUGHPUT, "gpu_util": RATIO.optional},
)
_job_event(
    "job.checkpoint",
    "A checkpoint of `step` is durable, and blocked training for `duration_s`",
    {"step": WHOLE, "duration_s": SECONDS.optional},
)
_job_event(
    "job.paused",
    "Training waited for the `duration_s` before `time`",
    {"duration_s": SECONDS, "reason": PROSE.optional},
)
_job_event(
    "job.degraded",
    "One replica was out for the `duration_s` before `time`, while the others trained on",
    {"gpus_down": GPUS, "duration_s": SECONDS},
)
_job_event(
    "pod.started",
    "One of the job's pods began to run. `gpus` are the pod's own",
    {"pod": NAME, "restart": WHOLE.optional},
)
_job_event(
    "pod.ended", "That pod stopped", {"pod": NAME, "state": END_STATE, "reason": PROSE.optional}
)
_event(
    "gpu.fault",
    "Something broke on the node. `category` and `severity` default from the Xid",
    {"node": NAME}
    | optional({"gpu": IDENTIFIER, "xid": WHOLE, "category": CATEGORY, "severity": SEVERITY})
    | optional({"message": PROSE, "hardware": NAME, "rack": NAME})
    | optional({"check": NAME, "recovery_action": RECOVERY_ACTION}),
)
_event(
    "gpu.repaired",
    "That fault is over; without `category` or `check`, all of the node's",
    {"node": NAME} | optional({"gpu": IDENTIFIER, "category": CATEGORY, "check": NAME}),
)
_event(
    "gpu.last_xid",
    "A sample of a gauge that keeps the GPU's last Xid; 0 is none",
    {"node": NAME, "xid": WHOLE, "gpu": IDENTIFIER.optional},
)
_event(
    "node.state",
    "The scheduler's view. A change to `up` repairs all of the node's faults",
    {"node": NAME, "state": NODE_STATE}
    | optional({"reason": PROSE, "gpus": GPUS, **each("hardware driver firmware", NAME)}),
)
_event(
    "node.maintenance",
    "Planned work that ended at `time`",
    {"kind": NAME, "duration_s": SECONDS},
    also=_at_least_one(each("node pod", NAME)),
)
_event(
    "power.reading",
    "A switchboard's load, which may be up to three times `limit_watts`",
    {"board": NAME, "watts": WATTS}
    | optional({"limit_watts": positive(1e11), "gpus": GPUS, "parent": NAME}),
)
_event(
    "inference.sample",
    "How long one request to a served model took",
    each("model hardware", NAME)
    | each("prompt_tokens output_tokens", QUANTITY)
    | {"id": NAME.optional}
    | {key: DESCRIPTORS[key] for key in ("tp", "batch_size", "params", "precision", "features")},
    also=_at_least_one(each("ttft_s tpot_s latency_s", SECONDS)),
)
_LISTED_JOB = lenient_record(
    {"job": IDENTIFIER}
    | optional({"state": words("running waiting held"), "pod": NAME, "reason": PROSE})
)
_event(
    "jobs.listed",
    "A poll of the scheduler showed these jobs, running unless they say otherwise",
    {
        "jobs": array(IDENTIFIER | _LISTED_JOB).where(maxItems=100_000),
        "scheduler": NAME.optional,
        "covers": PROSE.optional.about("`*` if the list is complete, and so ends what it lacks"),
    },
)

ANY_EVENT = Schema({"oneOf": list(_types.values())}).about(
    "An event as a producer should write it. fleetpulse also reads looser forms, such as numbers "
    "in quotes. It rejects what breaks a rule that only a description here can state."
)
EVENT = ANY_EVENT.named("Event")

REJECTION = {
    "line": COUNT.about("Where in the message it begins"),
    "reason": words(
        "malformed unknown_type missing_field invalid_field future_time too_large sealed"
    ),
    "field": TEXT | None,
    "cause": TEXT,
}
ACKNOWLEDGEMENT = record(
    {
        **each("accepted rejected", COUNT),
        "errors": array(record(REJECTION)).about("The first 10,000"),
        "skipped": mapping(COUNT).about("Sound records that yield no event, by reason"),
        "warnings": array(TEXT),
    }
).named("Acknowledgement")
REJECTED_INPUT = record(
    {
        "id": COUNT,
        "received": TIME,
        "source": TEXT.about("A topic, a file's name or `http`"),
        "topic": TEXT | None,
        **each("partition offset", COUNT | None),
        **REJECTION,
        "text": TEXT.about("The event's own fields as JSON; empty for any other input"),
    }
).named("RejectedInput")
NEXT = TEXT.about("The path and query of the following page") | None

FORMATS = (
    "auto json csv jobcomp sacct squeue sinfo kubernetes log kernel training nvsentinel "
    "prometheus telegraf redfish"
)

OPERATIONS = [
    Operation(
        "send_events",
        "POST /v1/events",
        "Take events",
        description="The status is 200 even when some were rejected, and means that the rest are "
        "durable. Sending an event twice changes nothing.",
        query={
            "cluster": TEXT.about("The cluster of events that name none"),
            "format": words(FORMATS).where(default="auto").about("If it should not be detected"),
            "source": TEXT.about("Read the body as the configuration's [sources.NAME] says"),
            "job": TEXT.about("The job of a training log"),
            "node": TEXT.about("The host of a kernel log that names none"),
            "time_zone": TEXT.about("Of times that have none, such as Europe/Paris"),
        },
        body={
            JSON: EVENT | array(EVENT),
            "text/csv": TEXT,
            "text/plain": TEXT.about("JSON Lines, or any other format that fleetpulse reads"),
        },
        answer=ACKNOWLEDGEMENT,
    ),
    Operation(
        "list_rejected",
        "GET /v1/rejected",
        "List input that could not be used, newest first",
        query=LIMIT | {"before": integer(1, 2**63 - 1).about("Only those older than this id")},
        answer=record({"total": COUNT, "rejected": array(REJECTED_INPUT), "next": NEXT}),
    ),
]
