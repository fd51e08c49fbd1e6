"""What a data scientist would try first, as baselines for the scorers. Needs scikit-learn."""

import math
from itertools import combinations_with_replacement
from typing import Any

from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import BayesianRidge

Event = dict[str, Any]

SIZES = ("gpus", "tp", "batch_size", "seq_len", "prompt_tokens", "output_tokens")


def inputs_of(event: Event) -> tuple[dict[str, float], dict[str, float]]:
    """The logs of the sizes, with the batch for each GPU, and a flag for each feature's value."""
    logs = {name: math.log(event[name]) for name in SIZES if name in event}
    if "batch_size" in logs:
        logs["batch_size"] -= logs.get("gpus", 0)
    return logs, {f"{name}={value}": 1.0 for name, value in event.get("features", {}).items()}


def flat(event: Event) -> dict[str, Any]:
    logs, flags = inputs_of(event)
    return logs | flags | {name: event.get(name, 0) for name in ("model", "hardware", "params")}


def crossed(event: Event) -> dict[str, float]:
    """A quadratic in the inputs, for the fleet, the model, the hardware and the two together."""
    logs, flags = inputs_of(event)
    terms = {"1": 1.0} | logs | flags
    terms |= {f"{a}*{b}": logs[a] * logs[b] for a, b in combinations_with_replacement(logs, 2)}
    terms |= {f"{flag}*{name}": logs[name] for flag in flags for name in logs}
    scopes = ("", event["model"], event["hardware"], f"{event['model']} on {event['hardware']}")
    return {f"{scope}: {name}": value for scope in scopes for name, value in terms.items()}


def predict(known: list[Event], asked: list[Event], outcome: str) -> dict[str, list[float]]:
    """Each learner's predictions of `outcome`, fitted to its log."""
    learners = {
        "trees": (flat, GradientBoostingRegressor(n_estimators=400, max_depth=4, random_state=0)),
        "ridge": (crossed, BayesianRidge()),
    }
    logs = [math.log(event[outcome]) for event in known]
    predictions = {}
    for name, (encode, learner) in learners.items():
        columns = DictVectorizer(sparse=False)
        learner.fit(columns.fit_transform(map(encode, known)), logs)
        predictions[name] = list(
            map(math.exp, learner.predict(columns.transform(map(encode, asked))))
        )
    return predictions
