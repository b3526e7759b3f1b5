"""One small table, and what every form of it must give."""

import numpy as np
import pandas as pd

import evenhand
from evenhand.settings import load_settings
from evenhand.sources.reading import read_table

ROLES = {
    "groups": ["sex", "region", "zone"],
    "label": "repaid",
    "score": "score",
    "threshold": 0.7,
    "weight": "amount",
    "id": "person",
}
TINY = {"groups": "g", "decision": "d", "min_size": 1, "min_shown": 1}


def loans(rows=120):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "person": 2**60 + np.arange(rows),
            "sex": random.choice(["Female", "Male"], rows),
            "region": random.choice(["NA", "None", "São Paulo", "East, far", None], rows),
            "zone": random.choice(["007", "7", "01"], rows),
            "score": random.integers(0, 11, rows) / 10,
            "amount": random.integers(50_000, 900_000, rows) / 100,
            "repaid": random.random(rows) < 0.5,
            "note": "x",
        }
    )


def figures(frame=None, **settings):
    """Every count and rate of an audit, with the names of its groups."""
    result = evenhand.audit(frame, **(ROLES | {"min_size": 1, "min_shown": 1} | settings))
    columns = ["attribute", "group", "size", "metric", "numerator", "denominator"]
    return result.tables["groups"][columns].round(6).to_csv()


def read(path, **settings):
    return read_table(load_settings(None, TINY | {"data": path} | settings))


def saved(folder, text, name="t.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def cells(table, column):
    return [None if pd.isna(cell) else cell for cell in table.frame[column].tolist()]
