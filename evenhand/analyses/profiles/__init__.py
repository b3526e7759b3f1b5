"""The tables that hiring and lending rules ask for."""

from evenhand.analyses.profiles import four_fifths, lending, ll144
from evenhand.case import Case
from evenhand.core.section import Section

PROFILES = {"ll144": ll144.run, "four-fifths": four_fifths.run, "lending": lending.run}


def run(case: Case) -> Section:
    return PROFILES[str(case.settings.profile)](case)
