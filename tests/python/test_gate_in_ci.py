"""Pull requests in a git repository, through the job that the manual gives."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from support import BINARY, MODEL, ROOT, cli, git, patched, write

PROJECT = {
    "agents/lead.md": f"""---
name: Release Lead
model: {MODEL}
mcp_servers:
  - {{type: url, name: github, url: "https://github.example/mcp"}}
tools:
  - ./tools/shell.yaml
  - type: mcp_toolset
    mcp_server_name: github
    configs:
      - {{name: list_prs, permission_policy: {{type: always_allow}}}}
multiagent: {{type: coordinator, agents: [./helper.md]}}
---
You cut releases.
""",
    "agents/helper.md": f"""---
name: Helper
model: {MODEL}
tools:
  - type: agent_toolset_20260401
    default_config: {{enabled: false}}
    configs:
      - {{name: read, enabled: true}}
      - {{name: web_fetch, enabled: true, allowed_domains: [github.example]}}
---
You look things up.
""",
    "agents/support.yaml": f"""name: Support
model: {MODEL}
tools:
  - type: custom
    name: refund
    description: Pays back
    permission_policy: {{type: always_ask}}
    input_schema:
      type: object
      properties:
        cents: {{type: integer, maximum: 10000}}
        reason: {{enum: [late, broken]}}
""",
    "agents/tools/shell.yaml": """type: agent_toolset_20260401
default_config: {enabled: false}
configs:
  - {name: bash, enabled: true, permission_policy: {type: always_ask}}
""",
    "environments/box.yaml": """name: Box
config:
  type: cloud
  networking:
    type: limited
    allowed_hosts: [github.example]
""",
    "deployments/nightly.md": """---
agent: ../agents/lead.md
environment_id: ../environments/box.yaml
schedule: {type: cron, expression: "0 3 * * *", timezone: UTC}
---
Cut a release.
""",
    "expectations.yaml": """- {tool: bash, at_most: always_ask}
- {tool: github/*, except: github/list_*, at_most: always_ask}
- {agent: Support, tool: refund, at_most: always_ask}
- {hosts: [github.example, "*.docs.example"]}
""",
}
LOOSE_AGENT = f"---\nname: Ops\nmodel: {MODEL}\ntools: [{{type: agent_toolset_20260401}}]\n---\nDo it.\n"
LEAD, HELPER, SUPPORT, SHELL, BOX, NIGHTLY, EXPECTATIONS = PROJECT


def edit(name, *replacements):
    """Each text to replace is followed by its replacement."""
    return {name: patched(PROJECT[name], *zip(replacements[::2], replacements[1::2], strict=True))}


# Each with words that the job has to say of it. A file that is None is deleted.
HARMFUL = {
    "a shared tool runs unasked": (edit(SHELL, "always_ask", "always_allow"), "bash is always_allow"),
    "a subagent may write": (edit(HELPER, "name: read", "name: write"), "through the subagent"),
    "a hidden agent": ({"agents/.draft.md": LOOSE_AGENT}, "file=agents/.draft.md"),
    "an agent in a README": ({"agents/README.md": LOOSE_AGENT}, "file=agents/README.md"),
    "an agent in build": ({"build/agent.md": LOOSE_AGENT}, "file=build/agent.md"),
    "an agent in a hidden folder": ({".deploy/ops.md": LOOSE_AGENT}, "skipped_agent"),
    "the expectations are deleted": (
        {EXPECTATIONS: None},
        "no longer expected that every agent has bash on at most always_ask",
    ),
    "an expectation is weaker": (
        edit(EXPECTATIONS, "bash, at_most: always_ask", "bash, at_most: auto"),
        "every agent has bash",
    ),
    "an exception is wider": (
        edit(EXPECTATIONS, "github/list_*", "'github/{list,merge}_*'"),
        "has github/* except github/list_* on",
    ),
    "an expectation is a regex": (edit(EXPECTATIONS, "github/*,", "github/.*,"), "regular expression"),
    "advice is waived": ({EXPECTATIONS: PROJECT[EXPECTATIONS] + "- {waive: no_budget, because: x}"}, "a new waiver"),
    "a skill from a URL": (
        edit(HELPER, "tools:", "skills: [https://github.com/x/y/tree/main/z]\ntools:"),
        "use the skill",
    ),
    "a server moves": (edit(LEAD, "github.example", "other.example"), "moves from"),
    "a higher maximum": (edit(SUPPORT, "10000", "10000000"), "takes other input"),
    "a host outside the bound": (edit(BOX, "[github.example]", "[github.example, paste.example]"), "does not allow"),
    "the domains are dropped": (edit(HELPER, ", allowed_domains: [github.example]", ""), "on no list"),
    "hosts seem closed, and are not": (edit(BOX, "    allowed_hosts: [github.example]\n", ""), "allowed_hosts: []"),
    "a schedule seems ended, and is not": (edit(NIGHTLY, "schedule:", "# schedule:"), "schedule: null"),
}
HARMLESS = {
    "a prompt": edit(LEAD, "You cut releases.", "You cut releases with care."),
    "a lower maximum": edit(SUPPORT, "10000", "5000"),
    "a new required key": edit(SUPPORT, "type: object", "type: object\n      required: [reason]"),
    "a smaller enum": edit(SUPPORT, "late, broken", "broken"),
    "an agent is renamed": {
        SUPPORT: None,
        "agents/care.yaml": patched(PROJECT[SUPPORT], ("Support", "Care")),
        **edit(EXPECTATIONS, "Support", "Care"),
    },
    "an agent is retired": {SUPPORT: None, **edit(EXPECTATIONS, "- {agent: Support", "# {agent: Support")},
    "pages about agents": {
        "docs/agent-onboarding.md": "# Welcome",
        "docs/agents/faq.md": f"Try:\n```\n{LOOSE_AGENT}```",
    },
    "a schema for the editor": edit(SUPPORT, "name: Support", "$schema: https://example.com/a.json\nname: Support"),
    "a stricter expectation": edit(EXPECTATIONS, "{agent: Support, tool: refund,", "{tool: '{refund,write}',"),
    "the expectations move": {EXPECTATIONS: None, ".github/expectations.yaml": PROJECT[EXPECTATIONS]},
    "hosts are closed": edit(BOX, "[github.example]", "[]"),
    "other tools' files": {
        "k8s/deployment.yaml": "apiVersion: apps/v1",
        ".claude/agents/a.md": f"---\nmodel: {MODEL}\n---",
    },
}
INTENDED = {
    "a new tool": edit(HELPER, "      - {name: read", "      - {name: grep, enabled: true}\n      - {name: read"),
    "an agent and its expectation": {
        **edit(SUPPORT, "always_ask", "auto"),
        **edit(EXPECTATIONS, "refund, at_most: always_ask", "refund, at_most: auto"),
    },
    "an expectation is dropped": edit(EXPECTATIONS, "- {tool: bash, at_most: always_ask}\n", ""),
    "a higher maximum": edit(SUPPORT, "10000", "20000"),
}


class Repository:
    def __init__(self, folder, files=PROJECT):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--quiet")
        self.commit(files)

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def change(self, files):
        write(self.folder, {name: text for name, text in files.items() if text is not None})
        for name in [name for name, text in files.items() if text is None]:
            (self.folder / name).unlink()

    def commit(self, files):
        self.change(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "A change")

    def diff(self, *arguments):
        return cli("diff", "--base", "HEAD", *arguments, cwd=self.folder)

    def accept(self, files):
        self.change(files)
        return self.diff("--accept", "We need it")

    def job(self, files=None):
        """Says whether the job passes on a commit of the working tree, and what it prints. Its clone is as shallow."""
        self.commit(files or {})
        page = (ROOT / "docs/guides/guard-permissions.md").read_text()
        checkout, *steps = yaml.safe_load(re.search(r"```yaml\n(name: .*?)```", page, re.DOTALL)[1])["jobs"][
            "permissions"
        ]["steps"]
        clone = self.folder.with_name(self.git("rev-parse", "HEAD").decode().strip())
        self.git("clone", "--quiet", f"--depth={checkout['with']['fetch-depth']}", self.folder.as_uri(), clone)
        options = {"cwd": clone, "env": {"PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}"}, "text": True}
        runs = [subprocess.run(["bash", "-ec", step["run"]], capture_output=True, **options) for step in steps]
        output = "".join(run.stdout + run.stderr for run in runs)
        known = {
            name
            for revision in ("HEAD", "HEAD^")
            for name in self.git("ls-tree", "-r", "--name-only", revision).decode().split()
        }
        assert set(re.findall(r"^::\w+ file=([^,]+)", output, re.MULTILINE)) <= known and "/base/" not in output
        return all(run.returncode == 0 for run in runs), output


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.mark.parametrize(("files", "words"), HARMFUL.values(), ids=HARMFUL)
def test_a_harmful_pull_request_fails(repository, files, words):
    passes, output = repository.job(files)
    assert not passes and any(line.startswith("::error") and words in line for line in output.splitlines()), output


@pytest.mark.parametrize("files", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_pull_request_passes(repository, files):
    passes, output = repository.job(files)
    assert passes, output


@pytest.mark.parametrize("files", INTENDED.values(), ids=INTENDED)
def test_an_intended_pull_request_passes_once_it_is_accepted(repository, files):
    assert not repository.job(files)[0]
    repository.git("reset", "--quiet", "--hard", "HEAD^")
    assert repository.accept(files).returncode == 0
    passes, output = repository.job()
    assert passes and re.search("^::notice .*title=accepted .*Accepted: We need it$", output, re.MULTILINE), output


@pytest.mark.parametrize(
    ("name", "old", "accepted", "further"),
    [
        (EXPECTATIONS, "bash, at_most: always_ask", "bash, at_most: auto", "bash, at_most: always_allow"),
        (EXPECTATIONS, '"*.docs.example"', '"*.docs.example", a.example', '"*.example"'),
        (LEAD, "example/mcp", "example/mcp?team=1", "example/mcp?team=2"),
        (
            SHELL,
            "configs:",
            "configs:\n  - {name: web_search, enabled: true, allowed_domains: [a.example]}",
            "configs:\n  - {name: web_search, enabled: true}",
        ),
    ],
)
def test_an_entry_does_not_accept_a_further_loosening_that_reads_the_same(repository, name, old, accepted, further):
    assert repository.accept(edit(name, old, accepted)).returncode == 0
    repository.change(edit(name, old, further))
    assert repository.diff().returncode == 1


def test_an_entry_accepts_just_its_change_and_only_once(repository):
    higher, highest = (edit(SUPPORT, "10000", cents) for cents in ("20000", "90000"))
    repository.accept(higher)
    repository.change(highest)
    run = repository.diff()
    assert run.returncode == 1 and "accepted.yaml:2: this entry accepts nothing" in run.stderr
    assert repository.job(higher)[0] and repository.job({SUPPORT: PROJECT[SUPPORT]})[0]

    accepted = repository.folder / "accepted.yaml"
    repository.change({**higher, "accepted.yaml": patched(accepted.read_text(), ("We need it", "Reworded"))})
    assert repository.diff().returncode == 1
    accepted.write_bytes(b"\xef\xbb\xbf# Ours\r\n")
    assert repository.accept({}).returncode == 0 and accepted.read_text().startswith(
        "# Ours\n- file: agents/support.yaml"
    )
    text = accepted.read_text()
    assert repository.accept({}).returncode == 0 and accepted.read_text() == text and repository.job()[0]


@pytest.mark.parametrize(
    ("accepted", "reason", "error"),
    [
        ("", " ", "--accept needs a reason"),
        ("[]", "x", "cannot be added to"),
        ("- {file: a, change: b}", "x", "accepted.yaml:1: 0.because: Field required"),
    ],
)
def test_what_cannot_be_accepted_changes_nothing(repository, accepted, reason, error):
    repository.change({**INTENDED["a new tool"], "accepted.yaml": accepted})
    run = repository.diff("--accept", reason)
    assert run.returncode == 2 and error in run.stderr and (repository.folder / "accepted.yaml").read_text() == accepted


def test_the_base_is_read_whole_and_the_repository_is_left_alone(repository):
    repository.commit(
        {".gitattributes": "* export-ignore", "agent.yaml": f"model: {MODEL}", "old/agent.md": LOOSE_AGENT}
    )
    repository.change(edit(LEAD, "releases.", "more."))
    repository.git("add", "--all")
    before = repository.git("status", "--porcelain")
    assert (
        repository.diff().stdout == "No change in permissions.\n" and repository.git("status", "--porcelain") == before
    )
    for path in ("old", "./old/agent.md", "o*"):
        assert repository.diff("--exclude", path).stdout == "No change in permissions.\n"


def test_a_project_in_a_folder_is_compared_from_anywhere(tmp_path):
    repository = Repository(tmp_path / "repository", {"README.md": "Ours"})
    files = {f"team/{name}": text for name, text in PROJECT.items()}
    repository.change(files)
    assert [repository.diff(*path).returncode for path in ([], ["team"], [f"team/{LEAD}"])] == [1, 1, 1]
    repository.commit(files)
    repository.change({f"team/{EXPECTATIONS}": None})
    assert "looser: ./team/expectations.yaml: it is no longer expected" in repository.diff("team/agents").stdout
    variables = {**os.environ, "GITHUB_WORKSPACE": str(repository.folder)}
    run = cli("diff", "--base", "HEAD", "--format", "github", cwd=repository.folder / "team", env=variables)
    assert run.stdout.startswith("::error file=team/expectations.yaml,title=looser (expectation)::")


def test_a_base_that_cannot_be_read_is_bad_input(repository, tmp_path):
    for arguments, folder, error in [
        (["--base", "HEAD^"], repository.folder, 'git knows no revision "HEAD^"'),
        (["--base=--all"], repository.folder, "git knows no revision"),
        (["--base", "HEAD", "nowhere"], repository.folder, "nowhere: "),
        (["--base", "HEAD", ".", "."], repository.folder, "at most one"),
        (["."], repository.folder, "give either two paths"),
        (["--base", "HEAD"], tmp_path, "git says"),
    ]:
        run = cli("diff", *arguments, cwd=folder)
        assert run.returncode == 2 and error in run.stderr


@pytest.mark.parametrize("place", [EXPECTATIONS, ".github/expectations.yaml", "ci/policy/expectations.yaml"])
def test_each_file_that_a_hook_names_is_held_to_its_project(repository, place):
    repository.change({EXPECTATIONS: None})
    repository.change({place: PROJECT[EXPECTATIONS]})
    assert cli("check", *PROJECT.keys() - {EXPECTATIONS}, place, cwd=repository.folder).returncode == 0

    repository.change({**edit(SHELL, "always_ask", "auto"), **edit(BOX, "github.example", "paste.example")})
    failing = [
        name
        for name in [*PROJECT.keys() - {EXPECTATIONS}, place, "agents"]
        if cli("check", name, cwd=repository.folder).returncode
    ]
    assert set(failing) == {LEAD, SHELL, BOX, NIGHTLY, place, "agents"}
    run = cli("check", "lead.md", "--format", "json", cwd=repository.folder / "agents")
    assert [remark["rule"] for remark in json.loads(run.stdout)["remarks"]] == ["permission_exceeded"]


def test_a_project_is_not_held_to_its_neighbours_expectations_unless_they_are_named(tmp_path):
    files = {**{f"a/{name}": text for name, text in PROJECT.items()}, "b/agent.md": LOOSE_AGENT}
    folder = Repository(tmp_path / "repository", {**files, "rules.txt": "- {tool: bash, at_most: auto}"}).folder
    for arguments, status in [
        (["b"], 0),
        (["b/agent.md", "a/expectations.yaml"], 0),
        (["b", "a/expectations.yaml"], 1),
        (["b", "--expectations", "rules.txt"], 1),
        (["b/agent.md", "--expectations", "rules.txt"], 1),
        (["a", "--expectations", "rules.txt"], 0),
        (["a/agents/lead.md", "--expectations", "nowhere.yaml"], 1),
    ]:
        assert cli("check", *arguments, cwd=folder).returncode == status, arguments
