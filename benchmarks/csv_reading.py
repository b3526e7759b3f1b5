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
    time = np.datetime64("2024-01-01T00:00:00") + random.integers(0, 365 * 86_400, rows)
    keys = {"id": np.arange(rows) + 10**7, "time": time}
    return pa.table({**keys, **groups, "score": score, "decision": decision, "label": label})


def compare(job: str, cells: pa.Table, **roles: object) -> Ratio:
    with TemporaryDirectory() as folder:
        path = Path(folder, "decisions.csv")
        pyarrow.csv.write_csv(cells, path, pyarrow.csv.WriteOptions(quoting_style="none"))

        def audit() -> None:
            result = evenhand.audit(data=path, groups=list(GROUPS), label="label", **roles)
            assert result.summary["people"] == len(cells)

        ours, theirs = best_times(audit, lambda: pd.read_csv(path), repeats=3)
    return Ratio(f"read and audit a 5M-row CSV: {job}", "pandas.read_csv alone", ours, theirs, 1.5)


def run() -> list[Ratio]:
    cells = table(ROWS)
    bare = cells.drop_columns(["id", "time", "score"])
    scored = cells.drop_columns(["id", "time", "decision"])
    wide = cells
    for number in range(8):
        wide = wide.append_column(f"note {number}", cells[list(GROUPS)[number % 4]])
    return [
        compare("groups, decision and label only", bare, decision="decision"),
        compare("beside an unused score", cells.drop_columns(["id", "time"]), decision="decision"),
        compare("beside an unused id, time and score", cells, decision="decision"),
        compare("scores, with the analysis of scores", scored, score="score", threshold=0.5),
        compare("beside eight unused columns of text", wide, decision="decision"),
    ]
