"""Checks on input, declared as data. Great Expectations and `run_checks` both run them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.blocks import Column, Grid
from evenhand.core.section import Section
from evenhand.errors import InputError, Problem

LARGEST = 1e100
"""Past this, sums of squares overflow."""


@dataclass(frozen=True)
class Check:
    code: str
    column: str | None
    expects: str
    """Completes "It is expected that ..."."""
    kind: Literal["exists", "rows", "between", "filled"]
    explain: Callable[[], Problem]
    """Says what is wrong. Called only on failure."""
    values: Floats | Ints | None = None
    """The decoded cells, never the raw ones. None for a column that does not exist."""
    blank: Bools | None = None
    low: float = -LARGEST
    high: float = LARGEST
    max_blank: float = 0
    stops: bool = True
    """False makes a failure a warning."""


@dataclass(frozen=True)
class Checked:
    """How one check came out."""

    suite: str
    code: str
    column: str | None
    expects: str
    passed: bool
    unexpected: int | None
    stops: bool
    problem: Problem | None = field(default=None, compare=False)

    @classmethod
    def of(cls, suite: str, check: Check, passed: bool, unexpected: int | None) -> "Checked":
        problem = None if passed else check.explain()
        return cls(
            suite, check.code, check.column, check.expects, passed, unexpected, check.stops, problem
        )


class GateFailed(InputError):
    """Carries every check's result, so that a stopped run can still be reported."""

    results: Sequence[Checked] = ()


def outside(values: Floats | Ints, low: float, high: float) -> Bools:
    """Which values are out of range. NaN is not."""
    return (values < low) | (values > high)


def run_checks(suite: str, checks: Sequence[Check]) -> list[Checked]:
    """Decides as the Great Expectations gate does, without importing it."""
    return [Checked.of(suite, check, *_decide(check)) for check in checks]


def _decide(check: Check) -> tuple[bool, int | None]:
    if check.values is None:
        return False, None
    if check.kind == "exists":
        return True, None
    rows = len(check.values)
    if check.kind == "rows":
        return rows > 0, None
    if check.kind == "filled":
        blanks = 0 if check.blank is None else int(np.count_nonzero(check.blank))
        return rows == 0 or (rows - blanks) / rows >= least_filled(check), blanks
    wrong = outside(check.values, check.low, check.high)
    unexpected = int(np.count_nonzero(wrong if check.blank is None else wrong & ~check.blank))
    return unexpected == 0, unexpected


def least_filled(check: Check) -> float:
    return round(1 - check.max_blank, 12)


def enforce(results: Sequence[Checked]) -> None:
    """Stops the run, with every cause at once, if a check that must pass has failed."""
    problems = [result.problem for result in results if result.problem and result.stops]
    if problems:
        error = GateFailed(*dict.fromkeys(problems))
        error.results = results
        raise error


def gate_section(results: Sequence[Checked]) -> Section:
    rows = [
        (r.suite, r.code, r.column, r.expects, _outcome(r), r.unexpected, r.passed) for r in results
    ]
    names = ["suite", "check", "column", "expects", "outcome", "unexpected", "passed"]
    columns = [
        Column("suite", "Gate"),
        Column("column", "Column"),
        Column("expects", "Expected"),
        Column("outcome", "Outcome"),
        Column("unexpected", "Exceptions", "count"),
    ]
    grid = Grid("Checks on the input", "gate", columns, folded=all(r.passed for r in results))
    return Section("gate", "Gates", [grid], {"gate": pd.DataFrame(rows, columns=names)})


def _outcome(result: Checked) -> str:
    return "passed" if result.passed else "failed" if result.stops else "warning"
