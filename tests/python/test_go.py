"""The official Go SDK: the example client, a flow through every resource, and the requests that `ant` makes with it."""

import pytest

from other_sdks import CHECKS, assert_flow_calls_every_operation, assert_passes, copy_of, needs, run
from support import ROOT, cli

# One worker runs them all, so that the SDK is compiled once.
pytestmark = [needs("go"), pytest.mark.xdist_group("go"), pytest.mark.timeout(900)]
EXAMPLE = ROOT / "examples/go"
GO_TEST = ["go", "test", "-count=1", "./..."]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    binary = tmp_path_factory.mktemp("go") / "client"
    passed, output = run("go", "build", "-o", binary, cwd=EXAMPLE)
    assert passed, output
    return binary


@pytest.mark.parametrize("check", CHECKS)
def test_the_example_passes(check, client, tmp_path):
    groups = ["--with=turns,stalls,restart"] if check == "contract" else []
    assert_passes(check, cli(check, *groups, "--strict", "--jobs=8", "--", client, cwd=tmp_path))


def test_the_examples_own_test_passes_and_fails_on_a_finding(tmp_path):
    passed, output = run(*GO_TEST, cwd=EXAMPLE)
    assert passed, output
    passed, output = run(*GO_TEST, cwd=copy_of(EXAMPLE, tmp_path, ("main.go", "!isAllowed(call)", "false")))
    assert not passed and "error[unexpected_answer]" in output, output


def test_every_response_fits_the_sdks_types(api):
    assert_flow_calls_every_operation(api, *GO_TEST, "-skip=TestAnt", cwd=ROOT / "tests/go")


def test_the_requests_of_ant_are_served_and_get_no_finding(api):
    passed, output = run(*GO_TEST, "-v", "-run=TestAnt", cwd=ROOT / "tests/go", **api.mock.env)
    assert passed and output.count("--- PASS") == 2, output
    assert api.rules() == []
