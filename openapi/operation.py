"""A route, with the parameters and errors that routes share."""

from dataclasses import dataclass, field
from typing import Literal

from .schema import TEXT, Fields, Json, Schema, integer, record

JSON = "application/json"

Right = Literal["none", "read", "write"]

SECURITY_SCHEMES = {
    "token": {
        "type": "http",
        "scheme": "bearer",
        "description": "Needed only where the daemon is configured with tokens. Each operation "
        "names the right that it needs, and a write token may also read.",
    }
}

PROBLEM = record(
    {
        "title": TEXT,
        "status": integer(400, 599),
        "detail": TEXT.about("What is wrong, for people"),
        "field": TEXT.optional.about("The parameter, header or JSON field at fault"),
    }
).named("Problem")

# Each error's name among the components, and its meaning.
ERRORS = {
    400: ("BadRequest", "A parameter or the body is wrong, or a parameter is unknown"),
    401: ("Unauthorized", "The route needs a token, and none that is known was given"),
    403: (
        "Forbidden",
        "The token may not write, writing is off, or the request's origin or host is not trusted",
    ),
    404: ("NotFound", "Something that the request names is not known"),
    409: ("Conflict", "No backup_dir is configured, or it cannot be used"),
    413: ("TooLarge", "The body is over 256 MiB"),
    415: ("UnsupportedEncoding", "Content-Encoding is neither gzip nor identity"),
    503: ("Unavailable", "The daemon is too busy, not ready, or cannot reach Kafka; try again"),
}

BOUND = TEXT.where(examples=["2026-03-01T10:00:00Z"])
CLUSTER = {"cluster": TEXT.about("Only this cluster")}
RANGE = {
    "from": BOUND.about("Where the range begins: a date, an RFC 3339 time or a Unix time"),
    "to": BOUND.about("Where it ends: the first instant that is left out"),
}
LIMIT = {"limit": integer(1, 1000).where(default=100).about("The most to list")}


@dataclass(frozen=True)
class Operation:
    name: str
    route: str  # Such as "GET /v1/jobs/{cluster}/{job}".
    summary: str
    answer: Schema
    query: Fields = field(default_factory=dict)
    required: tuple[str, ...] = ()  # Of the query.
    body: Fields = field(default_factory=dict)  # By media type.
    answer_types: tuple[str, ...] = (JSON,)
    errors: tuple[int, ...] = ()  # Beside those that any route may give.
    description: str = ""
    needs: Right | None = None  # By default, a GET needs to read and all else to write.

    @property
    def method(self) -> str:
        return self.route.split()[0].lower()

    @property
    def path(self) -> str:
        return self.route.split()[1]

    def to_json(self, tag: str) -> Json:
        answer = {media_type: {"schema": self.answer} for media_type in self.answer_types}
        right = self.needs or ("read" if self.method == "get" else "write")
        errors = {400, 503, *self.errors}
        errors.update([] if right == "none" else [401, 403], [413, 415] if self.body else [])
        operation = {
            "operationId": self.name,
            "tags": [tag],
            "summary": self.summary,
            "description": self.description,
            "security": [] if right == "none" else [{"token": [right]}, {}],
            "parameters": self._parameters(),
            "requestBody": self._request_body(),
            "responses": {"200": {"description": "The answer", "content": answer}}
            | {
                str(status): {"$ref": f"#/components/responses/{ERRORS[status][0]}"}
                for status in sorted(errors)
            },
        }
        return {key: value for key, value in operation.items() if value}

    def _parameters(self) -> list[Json]:
        placeholders = [part[1:-1] for part in self.path.split("/") if part.startswith("{")]
        return [
            *(_parameter(name, "path", TEXT.where(minLength=1), True) for name in placeholders),
            *(
                _parameter(name, "query", schema, name in self.required)
                for name, schema in self.query.items()
            ),
        ]

    def _request_body(self) -> Json:
        content = {media_type: {"schema": schema} for media_type, schema in self.body.items()}
        return {"required": True, "content": content} if content else {}


def _parameter(name: str, place: str, schema: Schema, is_required: bool) -> Json:
    keywords = dict(schema.keywords)
    parameter: Json = {"name": name, "in": place}
    if description := keywords.pop("description", None):
        parameter["description"] = description
    if place == "query":
        parameter["allowEmptyValue"] = not is_required
    if is_required:
        parameter["required"] = True
    return parameter | {"schema": keywords}


def error_responses() -> Json:
    responses: Json = {
        name: {"description": meaning, "content": {"application/problem+json": {"schema": PROBLEM}}}
        for name, meaning in ERRORS.values()
    }
    responses["Unavailable"]["headers"] = {
        "Retry-After": {"required": True, "schema": {"type": "integer"}, "description": "Seconds"}
    }
    responses["Unauthorized"]["headers"] = {"WWW-Authenticate": {"required": True, "schema": TEXT}}
    return responses
