"""Lists what the installed Python SDK has and the mock lacks, as Markdown. Usage: drift.py [BINARY]

It exits 1 if the mock lacks something, or if it finds so little in the SDK that the comparison would prove nothing.
"""

import ast
import importlib
import json
import re
import subprocess
import sys
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import anthropic
import typing_extensions
from anthropic.types.beta.sessions import BetaManagedAgentsSessionEventType

RESOURCES = Path(anthropic.__file__).parent / "resources/beta"
AREAS = [
    "agents",
    "environments",
    "sessions",
    "vaults",
    "files",
    "skills",
    "memory_stores",
    "deployments",
    "deployment_runs",
    "dreams",
]
# They are sent as headers, or stay in the SDK.
NO_FIELDS = {"betas", "workspace_id", "anthropic_worker_id", "extra_headers", "extra_query", "extra_body", "timeout"}
# Somewhat less than the SDK has. Fewer means that its source has a new layout, which this script cannot read.
AT_LEAST = {"operations": 90, "request fields": 650, "event types": 35}


@dataclass
class Operation:
    resource: str
    name: str
    verb: str
    path: str
    fields: set[str]


def sdk_operations() -> Iterator[Operation]:
    for area in AREAS:
        for file in sorted([*RESOURCES.glob(f"{area}.py"), *RESOURCES.glob(f"{area}/**/[!_]*.py")]):
            parts = file.relative_to(RESOURCES).with_suffix("").parts
            module = importlib.import_module(".".join(["anthropic.resources.beta", *parts]))
            resource = next(node for node in ast.parse(file.read_text()).body if isinstance(node, ast.ClassDef))
            for method in (node for node in resource.body if isinstance(node, ast.FunctionDef)):
                source = ast.unparse(method)
                verb = re.search(r"self\._(get|post|delete|put|patch)", source)
                path = re.search(r"'(/v1/[^'?]*)", source)
                if verb and path:
                    fields = signature_fields(getattr(getattr(module, resource.name), method.name), path[1])
                    yield Operation(".".join(dict.fromkeys(parts)), method.name, verb[1], path[1], fields)


def signature_fields(method: Any, path: str) -> set[str]:
    """The fields of a request's query and body, which are the method's other arguments."""
    fields = set()
    for name, hint in typing_extensions.get_type_hints(method).items():
        if name not in NO_FIELDS and name != "return" and f"{{{name}}}" not in path:
            fields |= {name, *sdk_fields(hint, f"{name}.")}
    return fields


def sdk_fields(hint: Any, prefix: str = "") -> Iterator[str]:
    """Every field at every depth, as a dotted path."""
    if typing_extensions.is_typeddict(hint):
        for name, inner in typing_extensions.get_type_hints(hint).items():
            yield prefix + name
            yield from sdk_fields(inner, f"{prefix}{name}.")
    elif typing.get_origin(hint) is not typing.Literal:
        for inner in typing.get_args(hint):
            yield from sdk_fields(inner, prefix)


def mock_fields(schema: Any, schemas: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """The same for a JSON schema. A free-form object ends in `*`."""
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rsplit("/", 1)[1]]
    if schema.get("additionalProperties") is True:
        yield prefix + "*"
    for name, inner in schema.get("properties", {}).items():
        yield prefix + name
        yield from mock_fields(inner, schemas, f"{prefix}{name}.")
    for inner in [*schema.get("oneOf", []), *schema.get("anyOf", []), schema.get("items")]:
        yield from mock_fields(inner, schemas, prefix)


def lacking_fields(operation: Operation, described: dict[str, Any], schemas: dict[str, Any]) -> list[str]:
    ours = {parameter["name"].replace("[", "_").rstrip("]_") for parameter in described["parameters"]}
    for media in described.get("requestBody", {}).get("content", {}).values():
        ours |= {field.removesuffix("[]") for field in mock_fields(media["schema"], schemas)}
    free = tuple(field[:-1] for field in ours if field.endswith(".*"))
    return sorted(field for field in operation.fields if field not in ours and not field.startswith(free))


def mock_description(binary: str) -> Any:
    with subprocess.Popen([binary, "--port", "0", "--quiet"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with urlopen(server.stdout.readline().split()[-1] + "/_mock/openapi.json") as response:
                return json.load(response)
        finally:
            server.terminate()


def listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "none"


def compare(description: Any, operations: list[Operation], event_types: list[str]) -> tuple[str, bool]:
    """Gives the report, and whether the mock has all of it."""
    field_count = sum(len(operation.fields) for operation in operations)
    found = {"operations": len(operations), "request fields": field_count, "event types": len(event_types)}
    for what, least in AT_LEAST.items():
        if found[what] < least:
            sys.exit(f"Found {found[what]} {what} in the SDK, and it has at least {least}. Has its layout changed?")

    table: dict[str, tuple[list[str], list[str]]] = {}
    fields: list[str] = []
    for operation in operations:
        described = description["paths"].get(operation.path, {}).get(operation.verb)
        table.setdefault(operation.resource, ([], []))[described is None].append(operation.name)
        if described:
            lacking = lacking_fields(operation, described, description["components"]["schemas"])
            fields += [f"{operation.resource}.{operation.name}: {field}" for field in lacking]
    emulated = sum(len(present) for present, _ in table.values())
    events = [kind for kind in event_types if kind not in description["info"]["x-event-types"]]

    lines = [
        f"Python SDK {anthropic.__version__}: {emulated} of {len(operations)} operations are emulated.\n",
        "| Resource | Emulated | Not emulated |\n|---|---|---|",
        *(f"| `{resource}` | {listed(present)} | {listed(absent)} |" for resource, (present, absent) in table.items()),
        f"\nOf the {field_count:,} request fields, at any depth, the emulated operations lack: {listed(fields)}.",
        f"\nOf the {len(event_types)} event types, the mock writes only through `emit`: {listed(events)}.",
    ]
    return "\n".join(lines), emulated == len(operations) and not fields and not events


def sdk_event_types() -> list[str]:
    return list(typing.get_args(BetaManagedAgentsSessionEventType))


def main() -> None:
    description = mock_description(sys.argv[1] if sys.argv[1:] else "agents-mock")
    report, has_all = compare(description, list(sdk_operations()), sdk_event_types())
    print(report)
    sys.exit(not has_all)


if __name__ == "__main__":
    main()
