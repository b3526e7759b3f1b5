"""Reading and auditing a large CSV, against `pandas.read_csv` alone on the same file."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import evenhand
from benchmarks.timing import Ratio, best_times

ROWS = 5_000_000
GROUPS = {
    "sex": ["Female", "Male"],
    "race": ["Asian", "Black", "Hispanic", "Other", "White"],
    "age": ["18-39", "40-59", "60+"],
    "region": [f"region {number}" for number in range(8)],
}


def table(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    score = random.random(rows).round(6)
    groups = {
        name: pa.array(levels).take(random.integers(0, len(levels), rows))
        for name, levels in GROUPS.items()
    }
    label = (random.random(rows) < score).astype(np.int8)
    decision = (score >= 0.5).astype(np.int8)
    return pa.table({**groups, "score": score, "decision": decision, "label": label})


def compare(job: str, cells: pa.Table, quoting: str, **roles: object) -> Ratio:
    with TemporaryDirectory() as folder:
        path = Path(folder, "decisions.csv")
        pyarrow.csv.write_csv(cells, path, pyarrow.csv.WriteOptions(quoting_style=quoting))

        def audit() -> None:
            result = evenhand.audit(data=path, groups=list(GROUPS), label="label", **roles)
            assert result.summary["people"] == len(cells)

        ours, theirs = best_times(audit, lambda: pd.read_csv(path), repeats=3)
    return Ratio(f"read and audit a 5M-row CSV: {job}", "pandas.read_csv alone", ours, theirs, 1.5)


def run() -> list[Ratio]:
    """Every column of each file is used, so nothing is gained by skipping some."""
    cells = table(ROWS)
    decisions = cells.drop_columns("score")
    return [
        compare("decisions", decisions, "none", decision="decision"),
        compare("quoted text", decisions, "needed", decision="decision"),
        compare("scores", cells.drop_columns("decision"), "none", score="score", threshold=0.5),
    ]
