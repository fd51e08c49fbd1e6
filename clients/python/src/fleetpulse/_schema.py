"""The shapes of what is sent and received, and their encoding."""

import json
from collections.abc import Mapping, Sequence
from typing import TypedDict


class Descriptors(TypedDict, total=False):
    """What a job is, as docs/events.md defines it. `None` leaves a field unsaid."""

    hardware: str | None
    gpus: float | None
    nodes: str | Sequence[str] | None
    workload: str | None
    model: str | None
    run: str | None
    class_: str | None
    batch_size: float | None
    seq_len: float | None
    params: float | None
    precision: str | None
    tp: int | None
    pp: int | None
    dp: int | None
    unit: str | None
    total_steps: int | None
    user: str | None
    team: str | None
    priority: str | None
    kind: str | None
    time_limit_s: float | None
    min_runtime_s: float | None
    power_limit_watts: float | None
    features: Mapping[str, float | str] | None


class Option(TypedDict):
    """One candidate's prospects, as docs/prediction.md defines them."""

    id: str | None
    cluster: str | None
    hardware: str | None
    gpus: float
    throughput: float | None
    throughput_low: float | None
    throughput_high: float | None
    basis: str
    history_runs: int
    cost_per_hour: float | None
    cost_total: float | None
    throughput_per_cost: float | None
    throughput_per_watt: float | None
    power_limit_watts: float | None
    gpu_watts: float | None
    energy_kwh: float | None
    expected_goodput: float | None
    effective_throughput_per_cost: float | None
    runtime_s: dict[str, float] | None
    runtime_basis: str | None
    safe_limit_s: float | None
    free_gpus: float | None
    fits: bool | None
    wait_s: dict[str, float] | None
    finish_s: float | None
    has_power: bool | None
    feasible: bool
    meets_deadline: bool | None
    notes: list[str]


class Prediction(TypedDict):
    """The answer of `POST /v1/predict`. The best option is first."""

    model_version: int | None
    unit: str
    options: list[Option]


def encode(fields: Mapping[str, object]) -> bytes:
    """One line of JSON, without the fields that are `None`."""
    stated = {name: value for name, value in fields.items() if value is not None}
    if "class_" in stated:
        stated["class"] = stated.pop("class_")
    return json.dumps(stated, separators=(",", ":"), default=_plain).encode()


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's scalars and arrays.
        return value.tolist()
    return str(value)
