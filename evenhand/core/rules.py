"""Hard rules that every row must keep. A rule is data: nothing in it is ever evaluated as code."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats
from evenhand.core.checks import Check
from evenhand.core.population import Population
from evenhand.core.table import nth_row
from evenhand.core.values import as_numbers, blank_keys, distinct, folded, truth_folded
from evenhand.core.words import counted, listed
from evenhand.errors import Problem
from evenhand.settings import Settings
from evenhand.settings.prudence import Condition, Rule

_COMPARISONS = {
    "under": operator.lt,
    "at_most": operator.le,
    "over": operator.gt,
    "at_least": operator.ge,
}


@dataclass(frozen=True)
class Applied:
    """One rule on each row. The amounts are people: repeats count and survey weights do not."""

    rule: Rule
    covered: Floats
    """Those who meet every condition."""
    violations: Floats
    """Those of them with the forbidden decision; the expected number, where that is a chance."""
    unchecked: Floats
    """Those with the forbidden decision, whom a blank cell may or may not bring under the rule."""
    unreadable: dict[str, Bools]
    """Per column that is compared with a number, its cells that are not numbers."""


def apply_rule(rule: Rule, population: Population, settings: Settings) -> Applied:
    surely, possibly = np.ones((2, len(population)), dtype=bool)
    unreadable = {}
    for name, condition in rule.when.items():
        meets, unknown, strays = _test(condition, population.frame[name], settings)
        surely &= meets
        possibly &= meets | unknown
        if strays is not None:
            unreadable[name] = strays
    people = np.ones(len(population)) if population.count is None else population.count
    forbidden = people * (
        population.decision if rule.then == "not_selected" else 1 - population.decision
    )
    return Applied(
        rule, people * surely, forbidden * surely, forbidden * (possibly & ~surely), unreadable
    )


def _test(
    condition: Condition, column: "pd.Series[Any]", settings: Settings
) -> tuple[Bools, Bools, Bools | None]:
    """Which cells meet the condition, which cannot tell, and which should have been numbers."""
    meets, strays = np.ones(len(column), dtype=bool), None
    limits = [
        (compare, limit)
        for word, compare in _COMPARISONS.items()
        if (limit := getattr(condition, word)) is not None
    ]
    if limits:
        numbers = as_numbers(column, settings.missing)
        blank, strays = np.isnan(numbers), np.isinf(numbers)
        for compare, limit in limits:
            meets &= compare(numbers, limit) & ~strays
    if condition.one_of or condition.none_of or not limits:
        codes, values = distinct(column)
        blanks = blank_keys(settings.missing)
        blank = np.array([*(folded(value) in blanks for value in values), True])[codes]
        keys = [truth_folded(value) for value in values]
        for named, wanted in ((condition.one_of, True), (condition.none_of, False)):
            if among := {truth_folded(value) for value in named}:
                meets &= np.array([*((key in among) == wanted for key in keys), False])[codes]
    if condition.blank is None:
        return meets & ~blank, blank, strays
    return blank if condition.blank else meets & ~blank, np.zeros_like(blank), strays


def rule_checks(
    population: Population, settings: Settings, place: Callable[[int], str] = nth_row
) -> list[Check]:
    """`place` words where a row of the population's source is."""

    def first(rows: Bools) -> str:
        positions = (
            np.flatnonzero(rows) if population.positions is None else population.positions[rows]
        )
        return f"first: {place(int(positions.min()))}"

    checks = []
    for rule in settings.rules:
        applied = apply_rule(rule, population, settings)
        checks += [_readable(rule, *column, first) for column in applied.unreadable.items()]
        checks.append(_kept(applied, population, settings, first))
    return checks


def _readable(rule: Rule, column: str, strays: Bools, first: Callable[[Bools], str]) -> Check:
    def explain() -> Problem:
        return Problem(
            f'the rule "{rule.name}" compares column "{column}" with a number, and it has '
            f"{counted(strays.sum(), 'cell')} of another kind ({first(strays)}): correct them, or "
            "list a value that means unknown with --missing"
        )

    expects = "each value is a number, as a rule needs"
    return Check("rule-numbers", column, expects, "between", explain, strays.view(np.int8), high=0)


def _kept(
    applied: Applied, population: Population, settings: Settings, first: Callable[[Bools], str]
) -> Check:
    rule, broken = applied.rule, applied.violations > 0

    def explain() -> Problem:
        return Problem(
            f"{broken_words(applied, population, settings)} ({first(broken)}): correct the "
            'decisions, or give the rule severity = "warning" to go on with the run'
        )

    expects = f'every row keeps the rule "{rule.name}"'
    stops = rule.severity == "critical"
    return Check(
        "rule", None, expects, "between", explain, broken.view(np.int8), high=0, stops=stops
    )


def broken_words(applied: Applied, population: Population, settings: Settings) -> str:
    """How often a rule is broken, and in which of the groups that are large enough to name."""
    total = float(np.ceil(applied.violations.sum().round(6)))
    parts = [f'the rule "{applied.rule.name}" is broken for {counted(total, "person", "people")}']
    for attribute in population.attributes.values():
        found = attribute.total(applied.violations)
        shown = (found > 0) & (attribute.total(population.count) >= settings.min_shown)
        groups = [
            f"{round(found[code], 1):,.12g} in {attribute.levels[code]}"
            for code in np.argsort(-found, kind="stable")
            if shown[code]
        ]
        if groups:
            parts.append(f"by {attribute.name}, {listed(groups)}")
    return "; ".join(parts)
