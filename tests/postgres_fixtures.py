"""Fixtures for tests that need PostgreSQL."""

import os

import pytest

from tests.support import need


@pytest.fixture(scope="session")
def postgres_url():
    """A superuser's SQLAlchemy URL, with its password. Tests name their own tables or databases."""
    url = os.environ.get("EVENHAND_TEST_POSTGRES_URL")
    need(url, "no PostgreSQL: export EVENHAND_TEST_POSTGRES_URL=$(.ci/postgres start)")
    return url
