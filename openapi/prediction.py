"""Which hardware suits a job or a served model, and the models behind that."""

from .events import DESCRIPTORS as EVENT_DESCRIPTORS
from .operation import JSON, Operation
from .reliability import NOTES
from .schema import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    TIME,
    Schema,
    array,
    each,
    lenient_record,
    mapping,
    number,
    optional,
    positive,
    record,
    words,
)

NAME = TEXT.where(maxLength=1024) | NUMBER
AMOUNT = number(0, 1e15)
POSITIVE = positive(1e15)

_SHAPES = {
    **each("hardware workload model run class precision unit user team priority kind", NAME),
    **each("gpus tp pp dp", POSITIVE),
    **each("batch_size seq_len params total_steps time_limit_s min_runtime_s", AMOUNT),
    "features": mapping(NAME | FLAG | None).where(maxProperties=256),
}
# A request has an event's descriptors, under limits of its own. Nodes play no part.
DESCRIPTORS = optional({key: _SHAPES[key] for key in EVENT_DESCRIPTORS if key != "nodes"})

HARDWARE = TEXT.where(minLength=1).about("A type that is built in, configured or has run")
CANDIDATE = (
    lenient_record(
        {
            **DESCRIPTORS,
            "hardware": HARDWARE | NUMBER,
            "id": NAME.optional.about("Echoed in its option"),
            "cluster": NAME.optional,
            "cost_per_gpu_hour": AMOUNT.optional,
        }
    )
    .about("Hardware, and whatever else differs from the request but `workload` and `unit`")
    .named("Candidate")
)
CANDIDATES = (
    array(HARDWARE | CANDIDATE)
    .where(minItems=1, maxItems=1000)
    .about("By default, all hardware that is configured or has run")
)
REQUEST = (
    lenient_record(
        DESCRIPTORS
        | optional(
            {
                "candidates": CANDIDATES,
                "objective": words("cost time effective_cost energy").where(default="cost"),
                "deadline_s": POSITIVE.about("Options that would take longer come last"),
                "job": NAME.about("Without a `workload`, whose history to use"),
                "cluster": NAME.about("The job's, and whose failure rate to expect"),
            }
        )
    )
    .where(examples=[{"model": "ResNet-50", "gpus": 4, "candidates": ["a100", "h100"]}])
    .named("PredictionRequest")
)
INFERENCE_REQUEST = (
    lenient_record(
        DESCRIPTORS
        | {"model": NAME, "prompt_tokens": AMOUNT}
        | optional(
            {
                "output_tokens": AMOUNT.about("By default, as in this model's samples"),
                "candidates": CANDIDATES,
                **each("max_ttft_s max_tpot_s max_latency_s", POSITIVE),
                "percentile": NUMBER.where(enum=[50, 90, 99], default=90),
            }
        )
    )
    .where(examples=[{"model": "llama2-70b", "params": 7e10, "prompt_tokens": 2000}])
    .named("InferenceRequest")
)

ECHO = (TEXT | NUMBER | None).about("As the candidate gave it")
RUNTIME_BASIS = words("throughput progress similar_jobs last_two limit").named("RuntimeBasis")
OPTION = record(
    {
        **each("id cluster", ECHO),
        "hardware": TEXT | None,
        "gpus": NUMBER,
        "throughput": NUMBER.about("The whole job's, in `unit` per second") | None,
        **each("throughput_low throughput_high", NUMBER.about("The 80% interval") | None),
        "basis": words("history model spec none"),
        "history_runs": COUNT,
        **each("cost_per_hour cost_total throughput_per_cost throughput_per_watt", NUMBER | None),
        **each("expected_goodput effective_throughput_per_cost", NUMBER | None),
        "runtime_s": record(each("p10 p50 p90", NUMBER)) | None,
        "runtime_basis": RUNTIME_BASIS | None,
        "safe_limit_s": NUMBER.about("A time limit that the job is unlikely to reach") | None,
        "feasible": FLAG.about("False if it is not expected to fit in memory"),
        "meets_deadline": FLAG | None,
        "notes": NOTES,
    }
).named("Option")
PREDICTION = record(
    {"model_version": TEXT | None, "unit": TEXT, "options": array(OPTION).about("Best first")}
).named("Prediction")
INFERENCE_OPTION = record(
    {
        "id": ECHO,
        "hardware": TEXT,
        **each("tp batch_size", NUMBER),
        "basis": words("measured new_deployment new_kind none"),
        **each("ttft_s tpot_s latency_s", record(each("p50 p90 p99", NUMBER)) | None),
        "cost_per_million_tokens": NUMBER | None,
        "meets_objective": FLAG | None,
        "feasible": FLAG,
        "notes": NOTES,
    }
).named("InferenceOption")
INFERENCE_PREDICTION = record(
    {"model_version": TEXT | None, "options": array(INFERENCE_OPTION).about("Best first")}
).named("InferencePrediction")

THROUGHPUT_SCORES = record(
    {
        **each("attempts measured_attempts", COUNT),
        **each("median_error lookup_table_median_error interval_coverage", NUMBER | None),
        "gpu_hours": NUMBER,
        **each("gpu_hours_covered cost estimated_saving_ratio", NUMBER | None),
    }
)
UNIT_MODEL = record(
    {
        **each("setups outliers trees", COUNT),
        "cross_validation": record(
            each(
                "repeat reconfigured ran_elsewhere new_workload new_model new_hardware",
                record({"setups": COUNT, "median_error": NUMBER | None}).named("HeldOutError"),
            )
        ),
        "importance": mapping(NUMBER).about("Each input's share of the learned variation"),
    }
)
TRIAL = record({"attempts": COUNT, **each("median_error incumbent_median_error", NUMBER)})
VERSION = record(
    {"version": TEXT, "trained_at": TIME, "rows": COUNT, "promoted": FLAG, "trial": TRIAL | None}
)
RUNTIME_SCORES = record(
    {
        "attempts": COUNT,
        **each("accuracy last_two_accuracy under_p10 under_p50 under_p90 under_safe_limit", NUMBER),
        "user_limit_accuracy": NUMBER | None,
    }
)
INFERENCE_SCORES = record({"samples": COUNT, **each("median_error under_p90 under_p99", NUMBER)})
MODELS = record(
    {
        "throughput": record(
            {
                "serving": TEXT | None,
                "pinned": FLAG,
                **each("rows trainings failures", COUNT),
                "live": THROUGHPUT_SCORES | None,
                "units": mapping(UNIT_MODEL),
                "versions": array(VERSION),
            }
        ),
        "runtime": record(
            {"attempts": COUNT, "serves_last_two": FLAG, "live": RUNTIME_SCORES | None}
        ),
        "inference": record(
            {
                "serving": TEXT | None,
                **each("rows failures", COUNT),
                "live": INFERENCE_SCORES | None,
            }
        ),
    }
).named("Models")


def _one_or_many(schema: Schema) -> Schema:
    return schema | array(schema)


BATCHES = "An array of requests gets an array of responses."

OPERATIONS = [
    Operation(
        "predict",
        "POST /v1/predict",
        "Rank hardware for a job",
        description=BATCHES,
        needs="read",
        body={JSON: _one_or_many(REQUEST)},
        answer=_one_or_many(PREDICTION),
    ),
    Operation(
        "predict_inference",
        "POST /v1/predict/inference",
        "Rank hardware for serving a model",
        description=BATCHES,
        needs="read",
        body={JSON: _one_or_many(INFERENCE_REQUEST)},
        answer=_one_or_many(INFERENCE_PREDICTION),
    ),
    Operation("get_models", "GET /v1/models", "Describe the models behind predictions", MODELS),
    Operation(
        "pin_model",
        "POST /v1/models/pin",
        "Serve one model until it is unpinned",
        query={"version": TEXT.about("One that /v1/models lists")},
        required=("version",),
        answer=MODELS,
        errors=(404,),
    ),
    Operation(
        "roll_back_model",
        "POST /v1/models/roll-back",
        "Pin the model before the serving one",
        answer=MODELS,
        errors=(404,),
    ),
    Operation("unpin_model", "POST /v1/models/unpin", "Let the next training take over", MODELS),
]
