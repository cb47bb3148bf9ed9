"""Every case, exploring and approvals, in pytest's own process. Run with: pytest examples/test_client.py"""

import anthropic
import pytest

from client import run


@pytest.fixture(scope="module")
def client():
    with anthropic.Anthropic() as client:
        yield client


def test_the_client_gets_through(agents_mock_case, client):  # once for each default case
    run(client, agents_mock_case.agent_id, agents_mock_case.environment_id)


def test_no_fault_breaks_the_client(agents_mock, client):
    agents_mock.explore(lambda case: run(client, case.agent_id, case.environment_id), runs=40)


def test_nothing_that_the_client_refuses_gets_through(agents_mock, client):
    agents_mock.approvals(lambda case: run(client, case.agent_id, case.environment_id))
