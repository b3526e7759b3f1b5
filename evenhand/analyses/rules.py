"""Does every decision keep the hard rules, and whose do not?"""

import numpy as np
import pandas as pd

from evenhand.case import Case
from evenhand.core.arrays import divide
from evenhand.core.blocks import ATTRIBUTE, GROUP, Block, Column, Grid, Note
from evenhand.core.rules import Applied, apply_rule, broken_words
from evenhand.core.section import Finding, NotRun, Section
from evenhand.core.words import counted

RULE = Column("rule", "Rule")
FIGURES = [
    Column("covered", "People covered", "count", blank="too few to show"),
    Column("violations", "Violations", "count"),
    Column("rate", "Share of those covered", "percent", blank=""),
    Column("unchecked", "Could not be checked", "count"),
]


def run(case: Case) -> Section:
    settings = case.settings
    if not settings.rules:
        raise NotRun("needs hard rules (rules)")
    tables, findings = [], []
    for rule in settings.rules:
        applied = apply_rule(rule, case.population, settings)
        tables.append(_by_group(applied, case))
        findings += _findings(applied, case)
    table = pd.concat(tables, ignore_index=True)
    whose = "the model's decision for every held-out row" if case.model else "every decision"
    blocks: list[Block] = [
        Note(f"The gate checked {whose} against {counted(len(settings.rules), 'rule')}."),
        Grid("Each rule", "rules", [RULE, *FIGURES], {"attribute": ["all"]}),
        Grid(
            "By group",
            "rules",
            [RULE, ATTRIBUTE, GROUP, *FIGURES],
            {"attribute": [attribute.name for attribute in case.attributes]},
            folded=not table["violations"].any(),
        ),
    ]
    return Section("rules", "Hard rules", blocks, {"rules": table}, findings)


def _by_group(applied: Applied, case: Case) -> pd.DataFrame:
    parts = []
    for attribute in [case.population.everyone, *case.attributes]:
        covered, violations = attribute.total(applied.covered), attribute.total(applied.violations)
        # Beside the violations, a handful covered would tell what was decided for each of them.
        covered[(covered > 0) & (covered < case.settings.min_shown)] = np.nan
        columns = {
            "rule": applied.rule.name,
            "attribute": attribute.name,
            "group": attribute.levels,
            "size": attribute.total(case.population.count).astype(np.int64),
            "covered": covered,
            "violations": violations,
            "rate": divide(violations, covered),
            "unchecked": attribute.total(applied.unchecked),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts)


def _findings(applied: Applied, case: Case) -> list[Finding]:
    found, name = [], applied.rule.name
    if violations := float(applied.violations.sum()):
        words = broken_words(applied, case.population, case.settings)
        step = f'Review the decisions that break "{name}", and enforce it outside any model.'
        found.append(Finding("rule-broken", "warning", f"T{words[1:]}.", step, people=violations))
    if unchecked := float(applied.unchecked.sum()):
        text = (
            f'The rule "{name}" could not be checked for '
            f"{counted(np.ceil(unchecked), 'person', 'people')}: a cell that it tests is blank."
        )
        step = f'Fill in the cells that "{name}" tests, or add a rule for blank ones.'
        found.append(Finding("rule-unchecked", "inconclusive", text, step, people=unchecked))
    if not applied.covered.any():
        text = f'Nobody meets the conditions of the rule "{name}", so it was not put to the test.'
        step = f'Check the values in the rule "{name}" against the table.'
        found.append(Finding("rule-unused", "note", text, step))
    return found
