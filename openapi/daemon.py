"""Health, metrics, the status page, and this description."""

from .operation import Operation
from .schema import TEXT, Schema

PLAIN = ("text/plain",)
DOCUMENT = Schema({"type": "object"})

OPERATIONS = [
    Operation("get_health", "GET /healthz", "Say that it is alive", TEXT, answer_types=PLAIN),
    Operation(
        "get_readiness", "GET /readyz", "Say whether it has caught up", TEXT, answer_types=PLAIN
    ),
    Operation(
        "get_metrics", "GET /metrics", "Give Prometheus its metrics", TEXT, answer_types=PLAIN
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
