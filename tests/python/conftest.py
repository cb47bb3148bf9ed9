import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("AGENTS_MOCK_BIN", str(ROOT / "target/debug/agents-mock"))
pytest.register_assert_rewrite("support")

from agents_mock import Server  # noqa: E402
from support import Api  # noqa: E402


def pytest_collection_modifyitems(items):
    """A test's own timeout comes first, and so wins."""
    for item in items:
        item.add_marker(pytest.mark.timeout(180))


@pytest.fixture(scope="session")
def server():
    with Server() as server:
        yield server
        assert "panicked" not in server.log()


@pytest.fixture
def api(server):
    with Api(server) as api:
        yield api


@pytest.fixture
def start():
    """Starts a server with flags, and gives an Api for it."""
    servers = []

    def start(*flags):
        servers.append(Server(*flags))
        return Api(servers[-1])

    yield start
    for server in servers:
        server.stop()
