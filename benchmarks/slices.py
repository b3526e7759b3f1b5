"""The slice search, as a whole audit, against pysubgroup's search alone."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import evenhand
from benchmarks.timing import Ratio, best_times, run_peer

LEVELS = [2, 3, 4, 5, 6, 8, 5, 4, 3, 6]
PLANTED = ["c1 = v1", "c2 = v0", "c3 = v2"]


def table(rows: int, categorical: int, numeric: int = 0) -> tuple[pd.DataFrame, list[str]]:
    """Decisions are wrong for 15% of people, and for 45% in the planted slice."""
    random = np.random.default_rng(0)
    columns = {
        f"c{place}": pd.Categorical.from_codes(
            random.integers(0, size, rows), [f"v{level}" for level in range(size)]
        )
        for place, size in enumerate((LEVELS * 2)[:categorical])
    }
    frame = pd.DataFrame(columns | {f"x{n}": random.normal(50, 10, rows) for n in range(numeric)})
    search = list(frame)
    inside = (frame["c1"] == "v1") & (frame["c2"] == "v0") & (frame["c3"] == "v2")
    frame["group"] = random.integers(0, 2, rows)
    frame["label"] = random.random(rows) < 0.4
    frame["decision"] = frame["label"] ^ (random.random(rows) < np.where(inside, 0.45, 0.15))
    return frame, search


def audit(frame: pd.DataFrame, search: list[str]) -> None:
    result = evenhand.audit(
        frame, groups="group", label="label", decision="decision", search=search
    )
    assert sorted(result.tables["slices"]["slice"][0].split(" & ")) == PLANTED


def run() -> list[Ratio]:
    frame, search = table(100_000, 10)
    text = frame.astype(dict.fromkeys(search, "str"))
    with TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "table.csv"), index=False)
        script = Path(__file__).parent / "peers" / "pysubgroup_search.py"
        peer = run_peer("pysubgroup", ["pysubgroup==0.9.0"], script, path, *search)
    assert peer["conditions"] == PLANTED
    coded, written = best_times(lambda: audit(frame, search), lambda: audit(text, search))
    large = table(1_000_000, 10, 10)
    [million] = best_times(lambda: audit(*large), repeats=2)
    return [
        Ratio("slices, 100k × 10 categorical", "pysubgroup", coded, peer["seconds"], 1 / 3),
        Ratio("slices, 100k × 10 text", "pysubgroup", written, peer["seconds"], 1 / 3),
        Ratio("slices, 1M × 20, half numeric", "a wait of 30 s", million, 30, 1),
    ]
