from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import need

pytest_plugins = ["tests.prefect_fixtures", "tests.postgres_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables with published figures, which sits beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    need(folder.is_dir(), "the public tables are not in ../shared/data")
    return folder
