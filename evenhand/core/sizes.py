"""The subgroup-size gate, declared over the table of counts."""

from functools import partial

from evenhand.core.checks import Check
from evenhand.core.judgement import Judgement
from evenhand.core.rates import Rates
from evenhand.core.words import listed
from evenhand.errors import Problem
from evenhand.settings import Settings


def size_checks(judgement: Judgement, settings: Settings) -> list[Check]:
    return [
        Check(
            "subgroup-size",
            rates.attribute,
            f"each group has {settings.gap_size:,} or more people",
            "between",
            partial(_too_small, rates, settings),
            values=rates.size[rates.known],
            low=settings.gap_size,
            stops=settings.small_groups == "fail",
        )
        for rates in judgement.rates.values()
    ]


def small_groups(rates: Rates) -> list[str]:
    """The groups that the gate keeps out of every gap, with their sizes."""
    small = rates.known & ~rates.in_gap
    return [f"{rates.levels[i]} ({rates.size[i]:,})" for i in small.nonzero()[0]]


def _too_small(rates: Rates, settings: Settings) -> Problem:
    return Problem(
        f'"{rates.attribute}" has groups under {settings.gap_size:,} people: '
        f"{listed(small_groups(rates))}. Merge them, lower --min-size or use --small-groups exclude"
    )
