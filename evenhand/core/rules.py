"""Hard rules that every row must keep."""

from evenhand.core.checks import Check
from evenhand.core.population import Population
from evenhand.settings import Settings


def rule_checks(population: Population, settings: Settings) -> list[Check]:
    return []
