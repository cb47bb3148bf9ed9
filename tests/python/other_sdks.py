"""What the tests of the Go and the Java SDK share."""

import os
import shutil
import subprocess

import pytest

import every_event
from support import passed_count, patched

CHECKS = {"contract": 40, "explore": 100, "approvals": 250}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"left out, because {program} is not installed")


def run(*command, cwd, **variables):
    """Gives whether it passed, and its output."""
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=850)
    return done.returncode == 0, done.stdout + done.stderr


def copy_of(example, folder, *replacements):
    """Each replacement is a file, a text in it, and what takes its place."""
    shutil.copytree(example, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    for name, old, new in replacements:
        (path,) = folder.rglob(name)
        path.write_text(patched(path.read_text(), (old, new)))
    return folder


def assert_passes(check, done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert passed_count(done) >= CHECKS[check], done.stdout


def arrange_flow(api):
    """Gives the variables that the flow through every resource reads."""
    every = every_event.new_session(api)
    every_event.play(every)
    wrong = api.session(stream=False)
    api.mock.emit(wrong.id, {"type": "agent.message", "content": "no list"})
    delegation = {"delegate": [{"agent": "Ops", "message": "Check"}]}
    report = {"files": [{"name": "report.md", "content": "Done"}]}
    api.mock.scenario(
        [{"match": {"message": "delegate"}, "steps": [delegation]}, {"match": {"message": "report"}, "steps": [report]}]
    )
    api.mock.dream({"pending_ms": 3_600_000})
    self_hosted = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    return api.mock.env | {
        "EVERY_EVENT_SESSION_ID": every.id,
        "WRONG_EVENT_SESSION_ID": wrong.id,
        "SELF_HOSTED_ID": self_hosted,
        "SELF_HOSTED_KEY": api.mock.environment_key(self_hosted),
    }


def assert_flow_calls_every_operation(api, *command, cwd):
    variables = arrange_flow(api)
    earlier = len(api.mock.requests())
    passed, output = run(*command, cwd=cwd, **variables)
    assert passed, output
    served = api.routes_served("/v1/") - api.routes_served(("/v1/messages", "/v1/models"))
    assert len(served) == 95
    assert served - set(api.routes_requested()[earlier:]) == set()
