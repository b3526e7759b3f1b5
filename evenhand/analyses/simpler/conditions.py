"""The yes-or-no questions that a short rule may ask, and the best rules that they make."""

from dataclasses import dataclass
from math import floor, log10

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats
from evenhand.core.population import Population
from evenhand.models.encoding import Encoder
from evenhand.models.identifiers import people_among

MOST_CONDITIONS = 300
MOST_EDGES = 40


@dataclass(frozen=True)
class Condition:
    column: int
    """Its place in a matrix of the encoder's `codes` style."""
    value: float
    is_category: bool
    yes: str
    no: str

    def holds(self, matrix: Floats) -> Bools:
        cells = matrix[:, self.column]
        return np.asarray(cells == self.value if self.is_category else cells > self.value)


@dataclass(frozen=True)
class ShortRule:
    parts: tuple[tuple[Condition, bool], ...]
    """Each condition, and whether it must hold or fail."""
    needs_all: bool = True

    @property
    def words(self) -> str:
        parts = [condition.yes if wanted else condition.no for condition, wanted in self.parts]
        return "select if " + (" and " if self.needs_all else " or ").join(parts)

    def decide(self, matrix: Floats) -> Bools:
        met = np.array([condition.holds(matrix) == wanted for condition, wanted in self.parts])
        return np.asarray(met.all(axis=0) if self.needs_all else met.any(axis=0))


def conditions(encoder: Encoder, matrix: Floats, rows: Population, least: int) -> list[Condition]:
    """Only those with `least` people on each side, so that none points at an individual."""
    found = []
    for column, name in enumerate(encoder.names_):
        if name in encoder.categories_:
            found += [
                Condition(column, code, True, f"{name} is {value}", f"{name} is not {value}")
                for code, value in enumerate(encoder.categories_[name])
            ]
        else:
            found += _on_numbers(
                name, column, matrix[:, column], rows.frame[name].dtype.kind == "M"
            )
    return [
        condition
        for condition in found
        if people_among(rows, met := condition.holds(matrix)) >= least
        and people_among(rows, ~met) >= least
    ]


def _on_numbers(name: str, column: int, cells: Floats, is_date: bool) -> list[Condition]:
    blank = np.isnan(cells)
    if np.isin(cells, (0, 1)).all():
        return [Condition(column, 0, False, f"{name} is 1", f"{name} is 0")]
    found = []
    for edge in _edges(cells[~blank]):
        shown = f"{edge:.12g}"
        if is_date:
            shown = pd.Timestamp(edge, unit="D").round("s").isoformat().removesuffix("T00:00:00")
        no = f"{name} is at most {shown}" + (" (or blank)" if blank.any() else "")
        found.append(Condition(column, edge, False, f"{name} is over {shown}", no))
    return found


def _edges(values: Floats) -> list[float]:
    """Round numbers near the quantiles of the rows and of the different values."""
    different = np.unique(values)
    if len(different) < 2:
        return []
    shares = np.arange(1, MOST_EDGES) / MOST_EDGES
    # The second set keeps some edges in a long tail, as when most people's amount is zero.
    edges = np.concatenate(
        [np.quantile(part, shares, method="lower") for part in (values, different)]
    )
    low, high = np.quantile(different, [0.1, 0.9])
    digits = 1 - floor(log10(high - low))
    return sorted({round(float(edge), digits) + 0.0 for edge in edges})


def best_rules(pool: list[Condition], matrix: Floats, gain: Floats) -> list[ShortRule]:
    """The best rule of one condition, and of two if that does better, by exhaustive search.

    `gain` is what selecting each row adds to the accuracy: its weight, negated for a negative.
    """
    met = np.array([condition.holds(matrix) for condition in pool])
    total, alone = gain.sum(), met @ gain
    if len(pool) > MOST_CONDITIONS:
        shares = met.mean(axis=1)
        telling = np.abs(alone - shares * total) / np.sqrt(shares * (1 - shares))
        kept = np.sort(np.argsort(-telling, kind="stable")[:MOST_CONDITIONS])
        kept = np.union1d(kept, [alone.argmax(), alone.argmin()])
        pool, met, alone = [pool[index] for index in kept], met[kept], alone[kept]
    singles = np.array([total - alone, alone])
    wanted, index = np.unravel_index(singles.argmax(), singles.shape)
    rules = [ShortRule(((pool[index], bool(wanted)),))]
    both = _gain_of_both(met, gain)
    first, second = alone[:, None], alone[None, :]
    # By whether the first and the second must hold. "Either" is the rest of "neither".
    every = np.array([[total - first - second + both, second - both], [first - both, both]])
    pairs = np.array([total - every[::-1, ::-1], every])
    if pairs.max() > singles.max() + 1e-9 * np.abs(gain).sum():
        needs_all, wanted, also, index, other = np.unravel_index(pairs.argmax(), pairs.shape)
        parts = (pool[index], bool(wanted)), (pool[other], bool(also))
        rules.append(ShortRule(parts, bool(needs_all)))
    return rules


def _gain_of_both(met: Bools, gain: Floats) -> Floats:
    """Two symmetric products, which take half the time of one general one."""
    # Single precision is exact for small whole numbers, and twice as fast again.
    kind = np.float32 if np.isin(gain, (-1, 1)).all() else np.float64
    total = np.zeros((len(met), len(met)))
    for sign in (1, -1):
        rows = sign * gain > 0
        part = met[:, rows] * np.sqrt(sign * gain[rows]).astype(kind)
        total += sign * (part @ part.T)
    return total
