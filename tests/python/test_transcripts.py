"""`import` and `compare`, on sessions that are exported through the SDK."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, call, cli, confirm, custom, custom_result, mcp_toolset, of, toolset, types, waiting

STEPS = [
    {"think": True, "say": "Looking: {a: 1}\n  indented \n\n", "calls": [{"tool": "bash"}, {"tool": "hub/list"}]},
    {"calls": [{"tool": "lookup", "input": {"no": "no", "code": "010", "ratio": 0.1, "none": None, "<<": "~"}}]},
    {"say": "Café ✓"},
]


def play(session):
    """Allows the first ask and denies the second."""
    first, second = waiting(session.turn("Tidy up"))
    (lookup,) = waiting(session.turn(confirm(first), confirm(second, "deny", deny_message="No")))
    session.turn(custom_result(lookup))
    session.turn("Thanks")
    return session.history()


def export(api, session, path):
    command = [sys.executable, ROOT / "examples/export.py", session.id]
    run = subprocess.run(command, env=api.mock.env, capture_output=True, timeout=60)
    assert run.returncode == 0, run.stderr
    path.write_bytes(run.stdout)
    return path


def without_ids(events):
    text = json.dumps([{**event.to_dict(mode="json"), "processed_at": None, "usage": None} for event in events])
    return re.sub(r"(sevt|sthr)_\w+", "id", text)


@pytest.fixture
def recorded(api, tmp_path):
    api.mock.scenario({"match": {"message": "Tidy"}, "steps": STEPS})
    session = api.session(toolset("always_ask"), mcp_toolset(), custom())
    return play(session), export(api, session, tmp_path / "incident.jsonl")


@pytest.mark.parametrize("has_session_object", [True, False])
def test_an_exported_session_becomes_fixtures_that_play_it_again(recorded, start, tmp_path, has_session_object):
    events, file = recorded
    if not has_session_object:
        file.write_text(file.read_text().split("\n", 1)[1])
    run = cli("import", file, "--out", tmp_path / "fixtures")
    assert run.returncode == 0 and "holds the session's text" in run.stderr
    ids = dict(line.split(": ") for line in run.stdout.splitlines()[-2:])
    api = start("--fixtures", tmp_path / "fixtures")
    again = play(api.session(agent=ids["agent"], environment_id=ids["environment"]))
    assert without_ids(again) == without_ids(events) and api.rules() == []

    second = cli("import", file, "--out", tmp_path / "fixtures")
    assert second.returncode == 1 and "exists already" in second.stderr


def test_the_printed_scenarios_can_be_posted(recorded, api):
    events, file = recorded
    api.mock.reset()
    api.mock.scenario(cli("import", file).stdout)
    assert types(play(api.session(toolset("always_ask"), mcp_toolset(), custom()))) == types(events)


def test_compare_exits_by_what_it_finds_and_says_what_it_set_aside(recorded, tmp_path):
    events, file = recorded
    same = cli("compare", file)
    assert same.returncode == 0 and f"no difference in {len(events)} events" in same.stdout
    assert "set aside: ids; times" in same.stdout

    changed = tmp_path / "changed.jsonl"
    changed.write_text(re.sub('(evaluated_permission": ?)"ask"', r'\1"allow"', file.read_text(), count=1))
    run = cli("compare", file, changed, "--json")
    report = json.loads(run.stdout)
    assert (run.returncode, report["ok"], report["transcripts"][0]["differences"]) == (1, False, [])
    first = report["transcripts"][1]["differences"][0]
    assert (first["kind"], first["event_id"]) == ("permission", of(events, "tool_use")[0].id)


def test_a_given_agent_replaces_the_recorded_one(recorded, tmp_path):
    (tmp_path / "ops.yaml").write_text("name: Ops\nmodel: claude-opus-5-5\ntools: [{type: agent_toolset_20260401}]\n")
    run = cli("compare", recorded[1], "--agent", tmp_path / "ops.yaml")
    assert run.returncode == 1 and '`evaluated_permission` is "ask" in the transcript and "allow"' in run.stdout


def test_import_writes_nothing_that_looks_like_a_credential(api, tmp_path):
    secrets = ["sk-ant-api03-" + "Qx7" * 12, "ghp_" + "a1B2" * 9, "hunter2-secret", "opensesame42"]
    command = f"curl -H 'Authorization: Bearer {secrets[2]}' https://me:{secrets[3]}@example.com"
    secrets += ["pathT0ken" * 3, "queryT0ken", "nested-secret"]
    servers = [{"type": "url", "name": "hub", "url": f"https://tools.example/{secrets[4]}/v1?tenant={secrets[5]}"}]
    agent = api.agent(toolset(), mcp_toolset(), system=f"Use {secrets[1]}", mcp_servers=servers)
    session = api.session(agent=agent.id)
    session.turn(f"My key is {secrets[0]}\n" + call(command=command, password=secrets[3], cookies={"id": secrets[6]}))
    file = export(api, session, tmp_path / "s.jsonl")
    printed, written = cli("import", file), cli("import", file, "--out", tmp_path / "out")
    output = printed.stdout + written.stdout + "".join(path.read_text() for path in (tmp_path / "out").rglob("*.yaml"))
    assert "curl" in output and not [secret for secret in secrets if secret in output]
    assert "looked like a credential" in printed.stderr and cli("check", tmp_path / "out").returncode == 0


@pytest.mark.parametrize("command", ["import", "compare"])
def test_a_broken_transcript_is_refused_with_its_line(recorded, command):
    lines = recorded[1].read_text().splitlines()
    lines[6] = lines[6][:-9]
    recorded[1].write_text("\n".join(lines))
    run = cli(command, recorded[1])
    assert run.returncode == 1 and "incident.jsonl:7: this is not JSON" in run.stderr


def test_recordings_of_the_service_show_no_difference():
    if not (folder := os.environ.get("AGENTS_MOCK_RECORDINGS")):
        pytest.skip("set AGENTS_MOCK_RECORDINGS to a folder with recordings of the service")
    run = cli("compare", *Path(folder).rglob("*.sse"), *Path(folder).rglob("*.jsonl"))
    assert run.returncode == 0, run.stdout + run.stderr
