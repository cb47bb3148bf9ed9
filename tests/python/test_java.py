"""The official Java SDK: the example service, and a flow through every resource."""

import pytest

from other_sdks import CHECKS, assert_flow_calls_every_operation, assert_passes, copy_of, needs, run
from support import ROOT, cli, free_port

# One worker runs them all, since they share Maven's downloads.
pytestmark = [needs("mvn"), pytest.mark.xdist_group("java"), pytest.mark.timeout(900)]
EXAMPLE = ROOT / "examples/java"
MAVEN_TEST = ["mvn", "--batch-mode", "--no-transfer-progress", "test"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = copy_of(EXAMPLE, tmp_path_factory.mktemp("java"))
    passed, output = run(*MAVEN_TEST, cwd=folder)
    assert passed and "Tests run: 1, Failures: 0" in output, output
    return folder


@pytest.mark.parametrize("check", CHECKS)
def test_the_example_passes(check, built):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    service = ["--service", f"PORT={port} exec java -cp 'target/classes:target/dependency/*' example.Service"]
    groups = ["--with=restart"] if check == "contract" else []
    trigger = ["curl", "-sf", "-d", "Hello", f"{url}/tasks"]
    assert_passes(check, cli(check, *service, "--ready", url, *groups, "--timeout=60", "--", *trigger, cwd=built))


def test_the_examples_own_test_fails_on_a_finding(tmp_path):
    passed, output = run(*MAVEN_TEST, cwd=copy_of(EXAMPLE, tmp_path, ("Turn.java", "!Policy.isAllowed(call)", "false")))
    assert not passed and "error[unexpected_answer]" in output, output


def test_every_response_fits_the_sdks_types(api, tmp_path):
    assert_flow_calls_every_operation(api, *MAVEN_TEST, cwd=copy_of(ROOT / "tests/java", tmp_path))
