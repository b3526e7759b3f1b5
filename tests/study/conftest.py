import numpy as np
import pandas as pd
import pytest

from evenhand.api import steps
from evenhand.api.study import load_study, train_and_measure
from evenhand.core.decoding import decode
from evenhand.core.reading import admit
from evenhand.settings import load_settings


@pytest.fixture
def people():
    """Outcomes follow income and job alike in both groups. Some cells are blank."""
    random, size = np.random.default_rng(1), 1500
    frame = pd.DataFrame(
        {
            "group": random.choice(["a", "b"], size, p=[0.7, 0.3]),
            "income": random.normal(50, 10, size),
            "age": random.integers(18, 70, size).astype(float),
            "job": random.choice(["clerk", "nurse", "pilot"], size),
        }
    )
    margin = (frame["income"] - 52) / 5 + (frame["job"] == "pilot")
    frame["repaid"] = (margin + random.logistic(size=size) > 0).astype(int)
    frame.loc[::11, "age"] = np.nan
    frame.loc[::13, "job"] = None
    return frame


@pytest.fixture
def usual():
    return {
        "groups": ["group"],
        "label": "repaid",
        "features": ["income", "age", "job"],
        "focus": {"group": "b"},
        "replicates": 2,
        "error_rates": [0.4],
    }


@pytest.fixture
def trained(usual):
    """The case of a frame, with its model fitted and only the named analyses run."""

    def train(frame, *keys, **changes):
        from evenhand.analyses import Analysis

        table, settings = load_study(load_settings(None, usual | changes), frame)
        decoded = decode(table, settings)
        steps.check_schema(decoded)
        case = train_and_measure(admit(decoded), settings)
        return steps.analyse(case, [Analysis(key, key) for key in keys])

    return train
