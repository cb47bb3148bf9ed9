"""Writes the first inputs for the targets `transcript` and `project`. `scripts/fuzz` runs it."""

import json
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from agents_mock import Server, Workspace

CORPUS = Path(__file__).parent / "corpus"
HEADERS = {"anthropic-version": "2023-06-01", "anthropic-beta": "managed-agents-2026-04-01"}
ID_FIELDS = {"user.tool_confirmation": "tool_use_id", "user.custom_tool_result": "custom_tool_use_id"}
LOCKED = {"kind": "agent", "id": "agent_01" + "a" * 22, "version": "2"}
# In the order of `PROJECT_FILES` in src/fuzzing.rs.
PROJECT = [
    """---
model: claude-opus-5-5
tools: [../tools/*.json, {type: agent_toolset_20260401, default_config: {permission_policy: {type: always_ask}}}]
skills: [../skills/notes]
multiagent: {type: coordinator, agents: [./helper.yaml, {type: self}]}
---
Lead the team.""",
    """name: Helper
model: {id: claude-opus-5-5}
mcp_servers: [{type: url, name: wiki, url: "https://wiki.example/mcp"}]
tools: [{type: mcp_toolset, mcp_server_name: wiki, configs: [{name: edit, enabled: false}]}]""",
    '{"type": "custom", "name": "count", "description": "Counts", "input_schema": {"type": "object"}}',
    "---\nname: notes\ndescription: Takes notes\n---\n",
    "config: {type: cloud, networking: {type: limited, allowed_hosts: [a.example], allow_mcp_servers: true}}",
    """agent: ../agents/lead.md
environment_id: ../environments/box.yaml
schedule: {type: cron, expression: 0 3 * * *, timezone: UTC}
initial_events: [{type: user.message, content: [{type: text, text: go}]}]""",
    "display_name: Keys",
    "name: Notes",
    json.dumps({"version": 1, "resources": {"./agents/lead.md": LOCKED}}),
    '- {agent: "*", tool: "wiki/*", at_most: always_ask}',
    "name: Loose\nmodel: claude-opus-5-5",
]


def api(url: str, mock: Workspace, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(f"{url}/v1/{path}", data, HEADERS | {"x-api-key": mock.api_key})) as response:
        return json.load(response)


def history_of(url: str, mock: Workspace, case: str) -> Any:
    """Plays a case with no faults, and allows every call."""
    given = mock.control("POST", "case", {"case": case})["run"]["case"]
    mock.control("DELETE", "faults")
    first = {"type": "user.message", "content": [{"type": "text", "text": "go"}]}
    params = {"agent": given["agent_id"], "environment_id": given["environment_id"], "initial_events": [first]}
    session = f"sessions/{api(url, mock, 'sessions', params)['id']}"
    for _ in range(5):
        mock.advance_clock(10_000)
        for call in mock.control("GET", f"{session}/decisions")["data"]:
            if (kind := call["waiting_for"]) in ID_FIELDS:
                answer = {"result": "allow"} if kind == "user.tool_confirmation" else {"content": []}
                event = {"type": kind, ID_FIELDS[kind]: call["event_id"], **answer}
                api(url, mock, f"{session}/events", {"events": [event]})
    return api(url, mock, f"{session}/events")


def main() -> None:
    (CORPUS / "project/seed").write_text("\f".join(PROJECT))
    with Server("--quiet") as server:
        for number, case in enumerate(server.workspace().control("GET", "cases")["data"]):
            page = history_of(server.base_url, server.workspace(), case["name"])
            lines = [json.dumps(event) for event in page["data"]]
            forms = [json.dumps(page), "\n".join(lines), "".join(f"event: message\ndata: {line}\n\n" for line in lines)]
            (CORPUS / "transcript" / case["name"]).write_text(forms[number % len(forms)])


if __name__ == "__main__":
    main()
