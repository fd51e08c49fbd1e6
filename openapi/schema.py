"""A short way to write JSON Schema 2020-12.

    record({"job": TEXT, "step": COUNT | None, "by": TEXT.optional}).named("Progress")

A key is required unless it is `.optional`, and may be null only with `| None`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Schema:
    keywords: Json
    is_required: bool = True

    def where(self, **keywords: Any) -> Schema:
        return replace(self, keywords=self.keywords | keywords)

    def about(self, description: str) -> Schema:
        return self.where(description=description)

    def named(self, name: str) -> Schema:
        """A reference to this, which is then written once. Generated clients get a type of it."""
        return Schema({"$ref": Definition(name, self)})

    @property
    def optional(self) -> Schema:
        return replace(self, is_required=False)

    def __or__(self, other: Schema | None) -> Schema:
        if other is None and isinstance(kind := self.keywords.get("type"), str):
            words = {"enum": [*self.keywords["enum"], None]} if "enum" in self.keywords else {}
            return self.where(type=[kind, "null"], **words)
        return replace(self, keywords={"anyOf": [self, other or {"type": "null"}]})


@dataclass(frozen=True)
class Definition:
    name: str
    schema: Schema


Fields: TypeAlias = dict[str, Schema]

TEXT = Schema({"type": "string"})
FLAG = Schema({"type": "boolean"})
NUMBER = Schema({"type": "number"})
COUNT = Schema({"type": "integer", "minimum": 0})
RATIO = NUMBER.where(minimum=0, maximum=1)
TIME = TEXT.where(format="date-time")


def words(choices: str) -> Schema:
    return TEXT.where(enum=choices.split())


def integer(least: int, most: int) -> Schema:
    return COUNT.where(minimum=least, maximum=most)


def number(least: float, most: float) -> Schema:
    return NUMBER.where(minimum=least, maximum=most)


def positive(most: float) -> Schema:
    return NUMBER.where(exclusiveMinimum=0, maximum=most)


def array(item: Schema) -> Schema:
    return Schema({"type": "array", "items": item})


def mapping(value: Schema, keys: Schema | None = None) -> Schema:
    names = {"propertyNames": keys} if keys else {}
    return Schema({"type": "object", "additionalProperties": value, **names})


def record(fields: Fields) -> Schema:
    """An object that the daemon writes. A later version may add keys."""
    required = [key for key, field in fields.items() if field.is_required]
    return Schema(
        {"type": "object", "properties": fields} | ({"required": required} if required else {})
    )


def lenient_record(fields: Fields) -> Schema:
    """An object that the daemon reads. It ignores unknown keys, and takes null as absent."""
    nullable = {key: each if each.is_required else each | None for key, each in fields.items()}
    return record(nullable).where(additionalProperties=True)


def each(keys: str, schema: Schema) -> Fields:
    return dict.fromkeys(keys.split(), schema)


def optional(fields: Fields) -> Fields:
    return {key: field.optional for key, field in fields.items()}


class Renderer:
    """Turns schemas into plain JSON, and gathers the named ones that it meets."""

    def __init__(self, definitions_path: str) -> None:
        self._path = definitions_path
        self._met: dict[str, Schema] = {}
        self._rendered: Json = {}

    def render(self, value: Any) -> Any:
        match value:
            case Schema():
                return self.render(value.keywords)
            case Definition(name, schema):
                if name not in self._met:
                    self._met[name] = schema
                    self._rendered[name] = self.render(schema)
                elif self._met[name] is not schema:
                    raise ValueError(f"two schemas are named {name}")
                return f"{self._path}/{name}"
            case dict():
                return {key: self.render(item) for key, item in value.items()}
            case list():
                return [self.render(item) for item in value]
        return value

    def definitions(self) -> Json:
        return dict(sorted(self._rendered.items()))
