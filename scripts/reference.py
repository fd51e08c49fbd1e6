"""reference.py PROGRAM FOLDER: writes the reference pages there, from what the code declares."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "packaging"))

from manual import Entry, commands, output_of, shared_options  # noqa: E402

Schema = dict[str, Any]
Blocks = Iterator[str]

# A maximum this large only keeps arithmetic from overflowing, and is not worth a reader's time.
LEAST_UNSTATED_MAXIMUM = 1e15
METRIC = re.compile(r'\{\s*"([a-z0-9_]+)",\s*((?:"(?:[^"\\]|\\.)*"\s*)+)\}')


def table(headings: str, rows: Iterable[Iterable[str]]) -> str:
    """`headings` has commas between them. Without rows there is no table."""
    head = headings.split(", ")
    lines = [head, ["---"] * len(head), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if lines[2:] else ""


def codes(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def command_line(program: str) -> Blocks:
    def options(entries: Iterable[Entry]) -> str:
        rows = ([codes([f"{e.name} {e.placeholder}".strip()]), e.help] for e in entries)
        return table("Option, Meaning", rows)

    leaves = {" ".join(each.words): each for each in commands(program) if not each.subcommands}
    shared = shared_options(list(leaves.values()))
    yield "# Commands"
    yield "[Asking questions](../queries.md) has the rules that they share."
    links = ([f"[`{name}`](#{name.replace(' ', '-')})", c.summary] for name, c in leaves.items())
    yield table("Command, Does", links)
    yield "## Common options"
    yield options(shared[name] for name in sorted(shared))
    for name, command in leaves.items():
        yield from (f"## {name}", f"    {command.usage}", f"{command.summary}.")
        own = [each for each in command.options if each not in shared.values()]
        yield options(command.positionals + own)
        if common := [each.name for each in command.options if each not in own]:
            yield f"[Common options](#common-options): {codes(common)}."


def alternatives(schema: Schema) -> list[Schema]:
    """The schemas of which a value matches one, without that of null."""
    listed = schema.get("anyOf", schema.get("oneOf"))
    if listed is None:
        return [] if schema.get("type") == "null" else [schema]
    return [leaf for each in listed for leaf in alternatives(each)]


def type_of(schema: Schema) -> str:
    """In words. A named schema is a link to its heading."""
    if "anyOf" in schema or "oneOf" in schema:
        return " or ".join(map(type_of, alternatives(schema)))
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "enum" in schema or "const" in schema:
        return codes(word for word in schema.get("enum") or [schema["const"]] if word is not None)
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"map to {type_of(schema['additionalProperties'])}"
    kinds = schema.get("type", "object")
    kind: str = kinds if isinstance(kinds, str) else kinds[0]
    if schema.get("maximum", LEAST_UNSTATED_MAXIMUM) < LEAST_UNSTATED_MAXIMUM:
        return f"{kind} up to {schema['maximum']:,}"
    return "time" if schema.get("format") == "date-time" else kind


def about(schema: Schema) -> str:
    said = [
        each["description"] for each in (schema, *schema.get("anyOf", ())) if "description" in each
    ]
    default = [f"By default `{schema['default']}`"] if "default" in schema else []
    return ". ".join(said[:1] + default)


def keys(schema: Schema, is_input: bool, prefix: str = "") -> Iterator[list[str]]:
    """A row for each key, and for those of the unnamed objects within."""
    for each in alternatives(schema):
        if "items" in each:
            yield from keys(each["items"], is_input, prefix.removesuffix(".") + "[].")
        for key, value in each.get("properties", {}).items():
            mark = " (required)" if is_input and key in each.get("required", ()) else ""
            yield [f"`{prefix}{key}`{mark}", type_of(value), about(value)]
            yield from keys(value, is_input, f"{prefix}{key}.")


def definition(name: str, schema: Schema) -> Blocks:
    yield f"### {name}"
    yield about(schema) and f"{about(schema)}."
    yield (
        table("Key, Type, Meaning", keys(schema, name.endswith("Request")))
        or f"Type: {type_of(schema)}."
    )


def content(title: str, message: Schema) -> Blocks:
    """What a request or a response holds."""
    for media, body in message.get("content", {}).items():
        schema = body.get("schema", {}) if media == "application/json" else {}
        yield f"{title}: `{media}`" + (f", {type_of(schema)}." if schema else ".")
        yield table("Key, Type, Meaning", keys(schema, title == "Body"))


def http_api(api: Schema) -> Blocks:
    yield "# HTTP API"
    yield api["info"]["description"].partition("\n\n")[2]
    yield "`GET /openapi.json` serves this. See also [asking questions](../queries.md)."
    for tag in api["tags"]:
        yield from (f"## {tag['name'].capitalize()} routes", f"{tag['description']}.")
        for path, methods in api["paths"].items():
            for method, route in methods.items():
                if tag["name"] not in route["tags"]:
                    continue
                rights = [
                    right for way in route.get("security", ()) for right in way.get("token", ())
                ]
                needs = "".join(f" Needs the right to {right}." for right in rights)
                yield f"### {method.upper()} {path}"
                yield f"{route['summary']}.{needs} {route.get('description', '')}".strip()
                rows = (
                    [
                        f"`{each['name']}`" + " (required)" * each.get("required", False),
                        type_of(each["schema"]),
                        about(each["schema"] | each),
                    ]
                    for each in route.get("parameters", ())
                )
                yield table("Parameter, Type, Meaning", rows)
                yield from content("Body", route.get("requestBody", {}))
                yield from content("Answer", route["responses"]["200"])
    yield from ("## Objects", "### Event", "See [events](events.md).")
    for name, schema in sorted(api["components"]["schemas"].items()):
        if not name.endswith(("Event", "JobDetails")):
            yield from definition(name, schema)


def events(document: Schema) -> Blocks:
    shared = dict(document["$defs"])
    types = [shared.pop(each["$ref"].rpartition("/")[2]) for each in document["oneOf"]]
    rows = {
        each["properties"]["type"]["const"]: list(keys(each, is_input=True))[1:] for each in types
    }
    common = [row for row in rows["job.started"] if all(row in own for own in rows.values())]
    yield "# Event types"
    yield "[Events](../events.md) says how they are read. `fleetpulse schema events` prints this."
    yield "Every event has its `type`, and these keys."
    yield table("Key, Type, Meaning", common)
    for name, schema in sorted(zip(rows, types, strict=True)):
        yield from (f"## {name}", f"{schema['description']}.")
        yield table("Key, Type, Meaning", (row for row in rows[name] if row not in common))
        for part in (schema, *schema.get("allOf", ())):
            if "$ref" in part:
                yield f"It also takes the keys of {type_of(part)}."
            if one_of := [key for way in part.get("anyOf", ()) for key in way["required"]]:
                yield f"It needs one of {codes(one_of)}."
    yield "## Shared types"
    for name, schema in shared.items():
        yield from definition(name, schema)


def configuration() -> Blocks:
    """In the example, `###` begins a heading and `##` prose."""
    yield "# Configuration"
    example = (ROOT / "daemon/config/every-key.toml").read_text(encoding="utf-8")
    for part in re.split(r"((?:^##.*\n)+)", example, flags=re.MULTILINE):
        if part.startswith("###"):
            yield part[1:].strip()
        elif part.startswith("##"):
            yield re.sub(r"^## ?", "", part, flags=re.MULTILINE).strip()
        elif part.strip():
            yield f"```toml\n{part.strip()}\n```"


def metrics() -> Blocks:
    """From the sources, since a scrape lacks every metric whose figure is not known."""
    yield "# List of metrics"
    yield "Those that end in `_total` are counters. [Metrics](../metrics.md) explains the labels."
    subjects: dict[str, list[list[str]]] = {}
    for path in sorted([*ROOT.glob("answers/*/*.cc"), *ROOT.glob("daemon/*/*.cc")]):
        source = path.read_text(encoding="utf-8")
        subject = path.parent.name
        if subject == "metrics":
            subject = "the daemon" if path.parts[-3] == "daemon" else path.stem
        for declared in re.findall(r'^constexpr \S*Metrics? \w+\{.*?"\}+;', source, re.M | re.S):
            for name, literals in METRIC.findall(declared):
                text = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals)).replace("\\", "")
                subjects.setdefault(subject, []).append([f"`fleetpulse_{name}`", text])
    for subject, rows in subjects.items():
        yield from (f"## {subject.capitalize()}", table("Metric, Meaning", rows))


def alerts() -> Blocks:
    yield "# List of alerts"
    yield "[Alerts](../alerts.md) says how to load them. `recording.yml` defines their series."
    rules = yaml.safe_load((ROOT / "dashboards/prometheus/alerts.yml").read_text(encoding="utf-8"))
    for group in rules["groups"]:
        yield f"## {group['name'].removeprefix('fleetpulse-').capitalize()}"
        for rule in group["rules"]:
            said = rule["annotations"]
            yield f"### {rule['alert']}"
            yield f"`{rule['labels']['severity']}`, after `{rule['for']}`. {said['summary']}"
            yield from (said["action"], f"```promql\n{rule['expr'].strip()}\n```")


def main(program: str, folder: str) -> None:
    api, schema = (json.loads(output_of(program, "schema", each)) for each in ("api", "events"))
    pages = {
        "cli": command_line(program),
        "http-api": http_api(api),
        "events": events(schema),
        "configuration": configuration(),
        "metrics": metrics(),
        "alerts": alerts(),
    }
    for name, blocks in pages.items():
        text = "\n\n".join(["<!-- Written by `make docs`. Do not edit. -->", *filter(None, blocks)])
        Path(folder, f"{name}.md").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
