"""python3 -m openapi VERSION FOLDER: writes openapi.json and event.schema.json."""

import json
import sys
from pathlib import Path

from . import daemon, events, goodput, power, prediction, reliability, share
from .operation import SECURITY_SCHEMES, error_responses
from .schema import Json, Renderer

SUBJECTS = [events, goodput, reliability, power, share, prediction, daemon]

DESCRIPTION = """\
Goodput, MTBI, stranded power and throughput predictions for GPU training fleets.

Keys carry their unit, times are RFC 3339 in UTC, and a figure that is not known is null. Later \
versions may add keys. An unknown parameter is an error, and an empty one is absent. Every GET \
route also answers HEAD."""


def api_document(version: str) -> Json:
    tags = []
    paths: Json = {}
    for subject in SUBJECTS:
        tag = subject.__name__.rpartition(".")[2]
        tags.append({"name": tag, "description": subject.__doc__})
        for operation in subject.OPERATIONS:
            paths.setdefault(operation.path, {})[operation.method] = operation.to_json(tag)
    renderer = Renderer("#/components/schemas")
    document: Json = renderer.render(
        {
            "openapi": "3.1.0",
            "info": {"title": "fleetpulse", "version": version, "description": DESCRIPTION},
            "tags": tags,
            "paths": paths,
            "components": {"responses": error_responses(), "securitySchemes": SECURITY_SCHEMES},
        }
    )
    document["components"]["schemas"] = renderer.definitions()
    return document


def event_document() -> Json:
    renderer = Renderer("#/$defs")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A fleetpulse event",
        **renderer.render(events.ANY_EVENT),
        "$defs": renderer.definitions(),
    }


def main(version: str, folder: str) -> None:
    documents = {"openapi.json": api_document(version), "event.schema.json": event_document()}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, document in documents.items():
        Path(folder, name).write_text(json.dumps(document, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
