"""reference.py PROGRAM FOLDER: writes the reference pages there, from what the code declares."""

import ast
import json
import re
import subprocess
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
        for constant in re.findall(r'^constexpr \S*Metrics? \w+\{.*?"\}+;', source, re.M | re.S):
            for name, pieces in METRIC.findall(constant):
                text = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', pieces)).replace("\\", "")
                subjects.setdefault(subject, []).append([f"`fleetpulse_{name}`", text])
    for subject, rows in subjects.items():
        yield from (f"## {subject.capitalize()}", table("Metric, Meaning", rows))


def alerts() -> Blocks:
    yield "# List of alerts"
    yield "[Load them](../metrics.md#alerts) with `recording.yml`, which defines their series."
    rules = yaml.safe_load((ROOT / "dashboards/prometheus/alerts.yml").read_text(encoding="utf-8"))
    for group in rules["groups"]:
        yield f"## {group['name'].removeprefix('fleetpulse-').capitalize()}"
        for rule in group["rules"]:
            said = rule["annotations"]
            yield f"### {rule['alert']}"
            yield f"`{rule['labels']['severity']}`, after `{rule['for']}`. {said['summary']}"
            yield from (said["action"], f"```promql\n{rule['expr'].strip()}\n```")


def python_client() -> Blocks:
    """From the docstrings of the public classes."""

    def docstring(node: ast.ClassDef | ast.FunctionDef) -> Blocks:
        text, _, arguments = (ast.get_docstring(node) or "").partition("\nArgs:")
        yield text.strip()
        rows = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE)
        yield table("Argument, Meaning", ([f"`{k}`", " ".join(v.split())] for k, v in rows))

    yield "# Python classes"
    yield "[Python client](../python.md) says how to use them."
    for name in ("Reporter", "Router"):
        path = ROOT / f"clients/python/src/fleetpulse/_{name.lower()}.py"
        module = ast.parse(path.read_text(encoding="utf-8"))
        [own] = (
            each for each in module.body if isinstance(each, ast.ClassDef) and each.name == name
        )
        yield from (f"## {name}", *docstring(own))
        for method in own.body:
            if isinstance(method, ast.FunctionDef) and not re.match("_(?!_init)", method.name):
                called = method.name.replace("__init__", name)
                arguments = ast.unparse(method.args).removeprefix("self").removeprefix(", ")
                yield from (f"```python\n{called}({arguments})\n```", *docstring(method))


def declared(path: str, name: str) -> str:
    """The C++ declaration of the constant `name`, in a file of the readers."""
    source = (ROOT / "connectors/formats" / path).read_text(encoding="utf-8")
    body: str = re.findall(rf"\b{name}\b ?[={{].*?;$", source, re.M | re.S)[0]
    return body


def literals(source: str) -> list[str]:
    return re.findall(r'"([^"]*)"', source)


def in_words(constant: str) -> str:
    """`LimitWatts` gives `limit_watts`."""
    return re.sub(r"\B([A-Z])", r"_\1", constant).lower()


def answer(program: str, arguments: str, lines: Iterable[str] = ()) -> str:
    command = [program, *arguments.split(), "-"]
    text = "\n".join(lines)
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def xids(program: str) -> Blocks:
    """By asking about a node that had each Xid once."""
    fault = {"type": "gpu.fault", "node": "n"}
    sent = (json.dumps(fault | {"time": 1e9 + 3600 * xid, "xid": xid}) for xid in range(1, 500))
    node = json.loads(answer(program, "nodes --node n --limit 1000 --json", sent))["nodes"][0]
    groups: dict[tuple[str, str, bool], list[int]] = {}
    for each in node["faults"]:
        if each["category"] != "other":
            key = (each["severity"], each["category"], each["needs_reset"])
            groups.setdefault(key, []).append(each["xid"])
    yield from ("## Xids", "Any other is a `warning` of the category `other`.")
    rows = (
        [codes([severity]), codes([category]), "yes" * resets, ", ".join(map(str, sorted(each)))]
        for (severity, category, resets), each in sorted(groups.items())
    )
    yield table("Severity, Category, Needs a reset, Xids", rows)


def kubernetes_keys() -> Blocks:
    labels = "kubernetes/pod_labels.cc"
    group, index = (declared(labels, name) for name in ("kLeaderWorkerSet", "kGroupIndex"))
    yield "## Kubernetes labels that name a job"
    yield "The first that a pod has, as a label or an annotation, names its job."
    yield f"{codes(literals(declared(labels, 'kJobLabels').replace('kLeaderWorkerSet', group)))}."
    yield f"A LeaderWorkerSet is one job for each {codes(literals(index))}, such as `lm-0`."
    yield "## Kubernetes resources that ask for GPUs"
    yield f"{codes(literals(declared('kubernetes/gpu_resources.cc', 'kResources')))}."
    yield "A model's name, as in `nvidia.com/a100`, counts too, and so do these annotations:"
    yield f"{codes(literals(declared('kubernetes/gpu_resources.cc', 'kAnnotations')))}."


def exporter_series() -> Blocks:
    def series(name: str) -> list[tuple[str, str]]:
        source = declared("exporters/gpu_series.cc", name)
        return re.findall(r'"(\w+)", GpuQuantity::k(\w+)', source)

    exporters = series("kDcgmMetrics"), series("kAmdMetrics")
    rows = (
        [codes([in_words(field)]), *(codes(n for n, f in own if f == field) for own in exporters)]
        for _, field in exporters[0]
    )
    yield from ("## GPU exporters' series", "AMD's may also begin with `amd_`.")
    yield table("Field, dcgm-exporter, AMD", rows)


def training_errors() -> Blocks:
    phrases: dict[str, list[str]] = {}
    for phrase, error in re.findall(
        r'\{"([^"]+)", k(\w+)', declared("training/errors.cc", "kErrors")
    ):
        phrases.setdefault(in_words(error), []).append(phrase)
    yield "## Errors in training logs"
    yield table("Error, Phrases", ([codes([error]), codes(own)] for error, own in phrases.items()))


def headings() -> Blocks:
    def words(source: str) -> str:
        return codes("".join(literals(source)).split())

    synonyms: dict[str, list[str]] = {}
    for heading, field in re.findall(r'"(\w+)", k(\w+)', declared("csv/headings.cc", "kSynonyms")):
        synonyms.setdefault(in_words(field), []).append(heading)
    yield "## CSV headings"
    yield "Case, spaces, `_` and `-` are ignored: `Submit Time` is `submittime`."
    yield table(
        "Field, In any table", ([codes([key]), codes(own)] for key, own in synonyms.items())
    )
    jobs = "csv/job_columns.cc"
    aliases = re.findall(r"\{k(\w+),([^}]*)\}", declared(jobs, "kAliases"))
    others = {
        "the wait": "kWaits",
        "GPUs of each worker (`plangpu` in percent)": "kGpusOfEachWorker",
        "workers, which multiply those": "kWorkers",
        "thousandths of each GPU": "kShareOfEachGpu",
    }
    rows = [[in_words(field).replace("_", " "), words(own)] for field, own in aliases]
    rows += [[meaning, words(declared(jobs, name))] for meaning, name in others.items()]
    yield table("Column, In a table of jobs", rows)
    states = re.findall(r'\{\{(?:k(\w+))?\}, (".*")', declared("csv/job_rows.cc", "words"))
    rows = [[codes([state.lower()]) if state else "not ended", words(own)] for state, own in states]
    yield table("State, Words beside fleetpulse's and Slurm's", rows)


def lists(program: str) -> Blocks:
    yield "# Built-in lists"
    yield from xids(program)
    yield from kubernetes_keys()
    yield from exporter_series()
    yield from training_errors()
    yield from headings()
    yield "## Columns of `report --csv`"
    yield "With `--by`, the group's key comes first, after `cluster` for a job or a run."
    yield f"{codes(answer(program, 'report --csv').splitlines()[0].split(','))}."


def main(program: str, folder: str) -> None:
    api, schema = (json.loads(output_of(program, "schema", each)) for each in ("api", "events"))
    pages = {
        "cli": command_line(program),
        "http-api": http_api(api),
        "events": events(schema),
        "configuration": configuration(),
        "metrics": metrics(),
        "alerts": alerts(),
        "lists": lists(program),
        "python": python_client(),
    }
    for name, blocks in pages.items():
        text = "\n\n".join(["<!-- Written by `make docs`. Do not edit. -->", *filter(None, blocks)])
        Path(folder, f"{name}.md").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
