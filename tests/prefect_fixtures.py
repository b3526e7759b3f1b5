"""Fixtures for tests that run Prefect. No test sees the developer's own Prefect home or server."""

import os
import shutil
import tempfile

import pytest


def pytest_configure(config):
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    home = os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="evenhand-prefect-")
    # A server that Prefect starts for itself could outlive the tests.
    os.environ["PREFECT_SERVER_EPHEMERAL_ENABLED"] = "false"
    os.environ["DO_NOT_TRACK"] = "1"
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))


@pytest.fixture(scope="session")
def prefect_url():
    """The API of a real Prefect server, with its UI, that the whole session shares."""
    from evenhand.flows.server import starting

    with starting(port=0) as server:
        yield server.wait_for_url()


@pytest.fixture
def on_prefect(prefect_url, monkeypatch):
    """Points flows called in this process, and commands that it starts, at that server."""
    from evenhand.flows.server import pointed_at

    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    with pointed_at(prefect_url):
        yield prefect_url
