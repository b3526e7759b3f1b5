"""`evenhand.audit` beside a bare NumPy count and aequitas, which give no intervals or verdicts."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import evenhand
from benchmarks.timing import Ratio, best_times, run_peer

PEER = Path(__file__).parent / "peers" / "aequitas_crosstabs.py"
STANDARD = (2, 5, 3, 8)
# Rows, levels per attribute, prevalence, column type, goal against aequitas.
SHAPES = (
    (1_000, STANDARD, 0.3, "str", 1),
    (100_000, STANDARD, 0.3, "str", 1 / 2),
    (1_000_000, STANDARD, 0.3, "str", 1 / 5),
    (1_000_000, STANDARD, 0.002, "category", 1 / 5),
    (1_000_000, (5_000,), 0.3, "str", 1 / 2),
    (10_000_000, (2,), 0.3, "str", 1 / 2),
)


def decisions(
    rows: int, levels: Sequence[int] = STANDARD, prevalence: float = 0.3, seed: int = 0
) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    columns = {
        f"g{index}": pd.array([f"level {n}" for n in range(size)], "str").take(
            random.integers(size, size=rows)
        )
        for index, size in enumerate(levels)
    }
    y = random.random(rows) < prevalence
    d = random.random(rows) < np.where(y, 0.6, 0.2)
    return pd.DataFrame(columns | {"y": y.astype(int), "d": d.astype(int)})


def bare_count(frame: pd.DataFrame, groups: list[str]) -> list[np.ndarray]:
    """Recall for each attribute and pair, from `factorize` and one `bincount`."""
    key, shape = np.zeros(len(frame), dtype=np.intp), []
    for name in groups:
        codes, levels = pd.factorize(frame[name])
        key = key * len(levels) + codes
        shape.append(len(levels))
    key = key * 4 + frame["y"].to_numpy() * 2 + frame["d"].to_numpy()
    cube = np.bincount(key, minlength=np.prod(shape) * 4).reshape(*shape, 4)
    axes = range(len(shape))
    kept = [*combinations(axes, 1), *combinations(axes, 2)]
    cells = [cube.sum(axis=tuple(set(axes) - set(keep))) for keep in kept]
    return [cell[..., 3] / np.maximum(cell[..., 2] + cell[..., 3], 1) for cell in cells]


def run() -> list[Ratio]:
    ratios = []
    for rows, levels, prevalence, dtype, goal in SHAPES:
        frame = decisions(rows, levels, prevalence)
        groups = list(frame.columns[:-2])
        with TemporaryDirectory() as folder:
            frame.to_parquet(path := Path(folder, "table.parquet"))
            peer = run_peer("aequitas", ["aequitas==1.1.0", "pyarrow"], PEER, path)
        frame = frame.astype(dict.fromkeys(groups, dtype))
        audit = partial(
            evenhand.audit, frame, groups=groups, intersections=True, label="y", decision="d"
        )
        recall = audit().tables["groups"].query("metric == 'recall'")
        ours = dict(
            zip(
                zip(recall["attribute"], recall["group"], strict=True), recall["value"], strict=True
            )
        )
        for attribute, group, value in peer["recalls"]:
            np.testing.assert_allclose(ours[attribute, group], value)
        seconds, floor = best_times(audit, partial(bare_count, frame, groups))
        job = f"{rows:,} rows, {dtype} columns of {levels} levels"
        ratios.append(Ratio(job, "aequitas", seconds, peer["seconds"], goal))
        if rows >= 1_000_000:
            is_standard = (levels, dtype) == (STANDARD, "str")
            ratios.append(Ratio(job, "bare NumPy", seconds, floor, 2 if is_standard else None))
    return ratios
