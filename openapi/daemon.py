"""Health, metrics, backups, the status page, and this description."""

from .operation import Operation
from .schema import COUNT, TEXT, TIME, Schema, array, integer, record

PLAIN = ("text/plain",)
DOCUMENT = Schema({"type": "object"})
BACKUP = {"id": COUNT, "taken": TIME, "size_bytes": COUNT}

OPERATIONS = [
    Operation(
        "get_health", "GET /healthz", "Say that it is alive", TEXT, answer_types=PLAIN, needs="none"
    ),
    Operation(
        "get_readiness",
        "GET /readyz",
        "Say whether it has caught up",
        TEXT,
        answer_types=PLAIN,
        needs="none",
    ),
    Operation(
        "get_metrics", "GET /metrics", "Give Prometheus its metrics", TEXT, answer_types=PLAIN
    ),
    Operation(
        "back_up",
        "POST /v1/backup",
        "Back the store up to the configured folder",
        query={"keep": integer(1, 10_000).where(default=7).about("How many of the newest to keep")},
        answer=record(BACKUP | {"folder": TEXT, "backups": array(record(BACKUP))}).named("Backup"),
        errors=(409,),
    ),
    Operation("get_page", "GET /", "Show the status page", TEXT, answer_types=("text/html",)),
    Operation(
        "get_page_file",
        "GET /page/{file}",
        "Give one of the status page's files",
        answer=TEXT,
        answer_types=("text/*", "image/svg+xml"),
        errors=(404,),
    ),
    Operation("list_routes", "GET /routes", "List the other routes", TEXT, answer_types=PLAIN),
    Operation("get_openapi", "GET /openapi.json", "Describe this API", DOCUMENT),
    Operation("get_event_schema", "GET /event.schema.json", "Describe events", DOCUMENT),
]
