"""What the two benchmarks of fixes share: scored tables, and error-parity's answers on them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import expit

from benchmarks.timing import run_peer
from evenhand.core.arrays import Floats, Ints

SCRIPT = Path(__file__).parent / "peers" / "error_parity_thresholds.py"


@dataclass(frozen=True)
class Scored:
    """Rows to fit on, and new rows to judge on."""

    score: Floats
    label: Ints
    group: Ints
    new_score: Floats
    new_label: Ints
    new_group: Ints

    def judged(self, chance: Floats, constraint: str) -> tuple[float, float]:
        """The share of errors and the gap on the new rows."""
        label = self.new_label
        among = {
            "demographic_parity": [np.ones(len(label))],
            "equal_opportunity": [label],
            "equalized_odds": [label, 1 - label],
        }[constraint]
        gap = max(
            np.ptp(np.bincount(self.new_group, chance * rows) / np.bincount(self.new_group, rows))
            for rows in among
        )
        return float(np.abs(chance - label).mean()), float(gap)


def generated(rows: int, new_rows: int, groups: int, seed: int) -> Scored:
    """Groups differ in base rate, and in how well the score ranks them."""
    random = np.random.default_rng(seed)
    parts = []
    for size in (rows, new_rows):
        group = random.integers(groups, size=size)
        place = group / (groups - 1)
        label = (random.random(size) < 0.2 + 0.25 * place).astype(np.int64)
        margin = (2 - 0.6 * place) * (label - 0.5) + 0.6 * place - 0.8 + random.normal(size=size)
        parts += [expit(margin), label, group]
    return Scored(*parts)


def error_parity(
    tables: Sequence[Scored], jobs: Sequence[tuple[int, str, float]], repeats: int = 1
) -> tuple[list[Floats], list[float]]:
    """For each table's place, constraint and tolerance: new rows' decisions, and seconds."""
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "tables.npz"), Path(folder, "decisions.npz")
        arrays = {f"{i}_{k}": v for i, table in enumerate(tables) for k, v in vars(table).items()}
        np.savez(source, **arrays)
        arguments = source, target, json.dumps(jobs), repeats
        seconds = run_peer("error-parity", ["error-parity==0.3.12"], SCRIPT, *arguments)
        with np.load(target) as decisions:
            return [decisions[f"arr_{i}"].astype(np.float64) for i in range(len(jobs))], seconds
