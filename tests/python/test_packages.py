"""The commands of the README and the guides, the wheel and the npm package, installed outside the checkout."""

import os
import shutil
import subprocess
import sysconfig

import pytest

import readme
from support import BINARY, ROOT, cli, eventually

# One worker runs them all, since they share a clone and the npm package's build folder.
pytestmark = pytest.mark.xdist_group("packages")

CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("AGENTS_MOCK", "PYTEST"))}
EXAMPLE_TEST = (ROOT / "examples/test_approval.py").read_text()
RELEASES = sorted((ROOT / "tests/promises").glob("[0-9]*"))
MORE_TESTS = """
import os, pytest

def abandon(mock):
    mock.scenario({"steps": [{"calls": [{"tool": "bash"}]}]})
    beta = anthropic.Anthropic().beta
    agent = beta.agents.create(name="a", model="claude-opus-5", tools=[{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}])
    beta.sessions.create(agent=agent.id, environment_id=beta.environments.list().data[0].id, initial_events=[{"type": "user.message", "content": [{"type": "text", "text": "go"}]}])
    with open("urls", "a") as urls:
        print(mock.base_url, file=urls)

def test_abandons(agents_mock):
    abandon(agents_mock)

@pytest.mark.agents_mock_allow("unanswered_call")
@pytest.mark.parametrize("again", range(3))
def test_waives(agents_mock, again):
    assert anthropic.Anthropic().beta.sessions.list().data == []
    abandon(agents_mock)
"""


def run(*command, cwd, check=True, **env):
    done = subprocess.run(command, cwd=cwd, env=CLEAN | env, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def clone():
    with readme.fresh_clone() as clone:
        yield clone


@pytest.fixture(scope="module")
def installed(clone):
    clone.run(readme.INSTALL.commands)


@pytest.mark.timeout(900)
def test_the_readmes_first_command_finds_the_bug_that_it_shows(clone, installed):
    clone.follow(readme.APPROVALS)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("guide", readme.GUIDES, ids=lambda guide: guide.stem)
def test_each_guide_of_the_readme_works_as_written(clone, installed, guide):
    clone.follow(*readme.steps_of(guide))


@pytest.mark.timeout(900)
def test_the_readmes_server_and_client_commands_work_together(clone, installed):
    with clone.serving(readme.SERVE.commands):
        assert clone.run(readme.RUN_CLIENT.commands).split() == ["requires_action", "end_turn"]


@pytest.mark.timeout(900)
def test_the_wheel_gives_each_test_a_workspace_and_fails_it_on_a_finding(tmp_path, start, clone, installed):
    python = clone.folder / ".venv/bin/python"
    # xdist is borrowed, which saves installing it again.
    (next(clone.folder.glob(".venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "test_app.py").write_text(EXAMPLE_TEST + MORE_TESTS)
    (tmp_path / "pytest.ini").write_text(f"[pytest]\nagents_mock_fixtures = {ROOT / 'fixtures'}")

    output = run(python, "-m", "pytest", "-n", "2", cwd=tmp_path, check=False)
    assert "1 failed, 4 passed" in output and "error[unanswered_call]: The bash call" in output, output

    running = start("--fixtures", ROOT / "fixtures").server.base_url
    run(python, "-m", "pytest", "-k", "waives", cwd=tmp_path, AGENTS_MOCK_URL=running)
    assert (tmp_path / "urls").read_text().split()[-1] == running


@pytest.mark.timeout(900)
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_python_program_written_against_a_release_still_works(tmp_path, clone, installed, release):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    assert " passed" in run(clone.folder / ".venv/bin/python", "-m", "pytest", cwd=tmp_path)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    binary = shutil.copy(BINARY, project / "agents-mock")
    run("strip", binary, cwd=project)
    tarball = run(ROOT / "scripts/pack-npm", binary, cwd=ROOT).split()[-1]
    (project / "package.json").write_text("{}")
    run("npm", "install", "--offline", "--no-audit", ROOT / "dist" / tarball, cwd=project)
    for name in ["@anthropic-ai", "@types", "vitest"]:
        (project / "node_modules" / name).symlink_to(ROOT / "node_modules" / name)
    return project


MODULES = 'import Anthropic from "@anthropic-ai/sdk"; import { agentsMockCases, useAgentsMock } from "agents-mock";'
REQUIRED = (
    'const Anthropic = require("@anthropic-ai/sdk"); const { agentsMockCases, useAgentsMock } = require("agents-mock");'
)
TOOLS = ROOT / "node_modules/.bin"
# A file's name, its first line, the command, the flags for the set-up entry, and how the counts are printed.
RUNNERS = {
    "node": (
        "node.test.mjs",
        MODULES + 'import * as runner from "node:test";',
        ["node", "--test", "--test-reporter=tap"],
        ["--import", "agents-mock/setup"],
        "# pass {passed}\n# fail {failed}",
    ),
    "vitest": (
        "vitest.test.mjs",
        MODULES + 'import * as runner from "vitest";',
        [TOOLS / "vitest", "run", "--reporter=default"],
        ["--config", "with-set-up.mjs"],
        "{failed} failed | {passed} passed",
    ),
    "jest": (
        "jest.test.js",
        REQUIRED + "const runner = globalThis;",
        [TOOLS / "jest"],
        ["--setupFiles=agents-mock/setup", "--"],
        "{failed} failed, {passed} passed",
    ),
}


def run_suite(project, runner, suite, passed, failed, with_set_up=False, **env):
    name, imports, command, set_up_flags, counts = RUNNERS[runner]
    (project / name).write_text(imports + (ROOT / "tests/typescript" / suite).read_text())
    (project / "with-set-up.mjs").write_text('export default { test: { setupFiles: ["agents-mock/setup"] } };')
    # Nothing listens on this port, so a client that escapes the mock reaches nobody.
    env |= {"NO_COLOR": "1", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9", "ANTHROPIC_API_KEY": "real"}
    env["WITH_SET_UP"] = "1" * with_set_up
    output = run(*command, *set_up_flags * with_set_up, name, cwd=project, check=False, **env)
    assert counts.format(passed=passed, failed=failed) in output, output
    return output


@pytest.mark.timeout(600)
@pytest.mark.parametrize("runner", RUNNERS)
def test_the_npm_package_fails_a_test_on_a_finding_and_saves_its_page(project, runner, tmp_path):
    output = run_suite(project, runner, "package-suite.js", passed=2, failed=1, AGENTS_MOCK_HTML=str(tmp_path))
    assert "error[unanswered_call]" in output
    abandons, approves, waives = (path.read_text() for path in sorted(tmp_path.iterdir()))
    assert f'"label":"{RUNNERS[runner][0]} > abandons"' in abandons
    assert ['"rule":"unanswered_call"' in page for page in (abandons, approves, waives)] == [True, False, False]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("with_set_up", [True, False], ids=["at-import", "before-all"])
@pytest.mark.parametrize("runner", RUNNERS)
def test_the_npm_package_checks_a_long_lived_client_in_each_test(project, runner, with_set_up):
    output = run_suite(project, runner, "long-lived-suite.js", passed=3, failed=4, with_set_up=with_set_up)
    for words in [
        "error[unanswered_call]",
        "get deny, but the client answered allow",
        "error[no_requests]",
        "warning[other_key]",
        "warning[invalid_request]",
    ]:
        assert words in output, output


@pytest.mark.timeout(600)
@pytest.mark.parametrize("runner", RUNNERS)
def test_the_npm_package_runs_cases_and_explores(project, runner, tmp_path):
    output = run_suite(project, runner, "cases-suite.js", passed=6, failed=4, AGENTS_MOCK_HTML=str(tmp_path))
    assert sorted('"outcome":"failed"' in path.read_text() for path in tmp_path.iterdir()) == [False] * 5 + [True] * 5
    for words in ["the turn ended with refusal", "gave up", "failed an assertion", "The stream ends cleanly after"]:
        assert words in output, output


@pytest.mark.timeout(600)
def test_the_npm_package_has_a_strict_mode_and_a_command(project):
    output = run_suite(project, "node", "long-lived-suite.js", passed=2, failed=5, AGENTS_MOCK_STRICT="1")
    assert "in strict mode" in output
    assert "0 errors" in run(
        "node_modules/.bin/agents-mock", "run", "--allow", "no_requests", "--", "true", cwd=project
    )


@pytest.mark.timeout(600)
def test_the_set_up_entry_says_why_its_server_does_not_start_and_leaves_none_behind(project):
    script = 'require("agents-mock/setup"); console.log(process.env.ANTHROPIC_BASE_URL)'
    assert "missing: " in run("node", "-e", script, cwd=project, check=False, AGENTS_MOCK_FIXTURES="missing")
    port = run("node", "-e", script, cwd=project).strip().rsplit(":", 1)[1]
    eventually(lambda: cli("health", "--port", port).returncode == 1)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_typescript_program_written_against_a_release_still_compiles_and_works(project, release):
    folder = shutil.copytree(release, project / release.name)
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"]
    run(ROOT / "node_modules/.bin/tsc", *options, "helper.test.mts", cwd=folder)
    output = run("node", "--test", "--test-reporter=tap", "helper.test.mjs", cwd=folder)
    assert "# fail 0" in output and "# pass 0" not in output


@pytest.mark.timeout(600)
def test_jest_has_one_server_at_a_time_and_hooks_may_be_registered_twice(project):
    (project / "own-set-up.js").write_text(
        REQUIRED + 'require("agents-mock").setUpAgentsMock(); useAgentsMock(globalThis);'
    )
    suite = (ROOT / "tests/typescript/package-suite.js").read_text()
    note_url = 'afterAll(() => require("fs").appendFileSync("urls", process.env.ANTHROPIC_BASE_URL + "\\n"));'
    probe = """test("the last file's server is gone", async () => {
        for (const url of require("fs").readFileSync("urls", "utf8").split("\\n").filter(Boolean)) await expect(fetch(url)).rejects.toThrow();
    });"""
    (project / "urls").write_text("")
    for name in ["one", "two"]:
        (project / f"{name}.twice.test.js").write_text(RUNNERS["jest"][1] + suite + note_url + probe)
    output = run(
        TOOLS / "jest",
        "-i",
        "--setupFilesAfterEnv=./own-set-up.js",
        "--",
        "twice",
        cwd=project,
        check=False,
        NO_COLOR="1",
    )
    assert "2 failed, 6 passed" in output and "Deprecation" not in output, output
