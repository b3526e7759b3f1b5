"""The group that what-ifs are tried on."""

from dataclasses import dataclass

import numpy as np

from evenhand.core.arrays import Bools
from evenhand.core.attribute import level_code
from evenhand.core.judgement import Judgement
from evenhand.core.population import Population
from evenhand.core.section import NotRun
from evenhand.settings import Settings


@dataclass(frozen=True)
class Focus:
    column: str
    group: str
    code: int

    def rows(self, population: Population) -> Bools:
        return np.equal(population.attributes[self.column].codes, self.code)


def choose_focus(judgement: Judgement, settings: Settings) -> Focus:
    """The named group, or else the worse side of the surest gap in a group column.

    The worse side has the lowest recall or, where selection harms, the most false positives.
    """
    chosen = settings.focus
    if not chosen:
        harmful = settings.favourable is False
        errors = "false_positive_rate" if harmful else "recall"
        for metric in ("selection_rate", errors):
            gaps = [
                gap
                for gap in judgement.gaps
                if gap.metric == metric and gap.attribute in settings.groups and gap.lowest
            ]
            if gaps:
                surest = max(gaps, key=lambda gap: gap.low)
                chosen = {surest.attribute: str(surest.highest if harmful else surest.lowest)}
    if not chosen:
        raise NotRun("needs two groups that are large enough to compare, or a named group (focus)")
    [(column, group)] = chosen.items()
    levels = judgement.rates[column].levels
    code = level_code(column, levels, group, "focus")
    return Focus(column, levels[code], code)
