import pytest

import evenhand
from tests.mitigations.support import FEATURES, people


@pytest.fixture(scope="package")
def everything():
    """A table, and every method compared on it with the group among the features."""
    rows = people(4000)
    constraints = ["equalized_odds", "demographic_parity"]
    settings = {"groups": "g", "label": "y", "features": [*FEATURES, "g"]}
    return rows, evenhand.mitigate(rows, **settings, constraints=constraints)
