"""Would a constant, a short rule or a few weights do as well as the system?"""

import numpy as np
import pandas as pd

from evenhand.analyses.simpler.coefficients import (
    SMALL_MODEL,
    THE_MODEL,
    of_small_model,
    of_trained,
)
from evenhand.analyses.simpler.comparison import AS_GOOD, UNSURE, Method, compare
from evenhand.analyses.simpler.conditions import best_rules, conditions
from evenhand.analyses.simpler.small_model import MOST_TERMS, small_model
from evenhand.case import Case
from evenhand.core.blocks import ATTRIBUTE, METRIC, Block, Column, Grid, Note
from evenhand.core.population import Population
from evenhand.core.section import Finding, NotRun, Section
from evenhand.core.words import counted, percent, points
from evenhand.errors import InputError
from evenhand.models.encoding import Encoder
from evenhand.models.fitting import fit_weights
from evenhand.models.identifiers import identifier_findings, identifiers
from evenhand.models.sampling import labelled, sample
from evenhand.models.splits import split
from evenhand.settings import Settings

MOST_TRAINED, MOST_HELD_OUT = 10_000, 50_000
MAJORITY = "majority baseline"
METHOD = Column("method", "Method")
COLUMNS = [
    METHOD,
    Column("description", "What it does"),
    Column("accuracy", "Accuracy", "percent"),
    Column("balanced_accuracy", "Balanced", "percent"),
    Column("loss", "Accuracy lost", "points", ("low", "high"), blank=""),
    Column("widest_gap", "Widest gap", "points"),
    Column("outcome", "Outcome"),
]
GAP = Column("gap", "Gap", "points")
TERM_COLUMNS = [
    METHOD,
    Column("term", "Term"),
    Column("coefficient", "Per unit", "number"),
    Column("per_deviation", "Per standard deviation", "number", blank=""),
]


def run(case: Case) -> Section:
    settings, model = case.settings, case.model
    try:
        sides = (model.train, model.held_out) if model else split(case.population, settings)
        train, held_out = (
            _usable(side, most, settings)
            for side, most in zip(sides, (MOST_TRAINED, MOST_HELD_OUT), strict=True)
        )
        barred = identifiers(train, settings)
        features = [name for name in settings.features if name not in barred]
        methods, terms = _candidates(train, held_out, features, settings)
    except InputError as error:  # An audit's features need not be fit for a model.
        raise NotRun(f"needs features and rows that a model can use ({error.stored})") from None
    name = THE_MODEL if model else "the audited decisions"
    note = (
        f"Each method is fitted on {counted(train.people, 'person', 'people')} and tried on "
        f"{held_out.people:,} others. It is as good when its accuracy is shown to be within "
        f"{points(settings.simpler_margin)} of {name}, and its balanced accuracy (the mean over "
        "positives and negatives) is measured within that too."
    )
    if len(sides[0]) > MOST_TRAINED or len(sides[1]) > MOST_HELD_OUT:
        note += " On a table of this size, those are seeded samples."
    is_small = False
    if model and (linear := of_trained(model, train, settings.min_shown)):
        own, withheld = linear
        terms.insert(0, own)
        is_small = len(own) - 1 + withheld <= MOST_TERMS
        if withheld:
            note += f" Its coefficients omit {counted(withheld, 'term')} too rare to show."
    table, gaps = compare(
        Method(name, "as audited", held_out.decision), methods, held_out, settings
    )
    tables = {"simpler": table, "simpler_gaps": gaps}
    blocks: list[Block] = [
        Note(note),
        Grid("Simpler methods", "simpler", COLUMNS),
        Grid(
            "Their gaps",
            "simpler_gaps",
            [ATTRIBUTE, METRIC],
            folded=True,
            across="method",
            cells=[GAP],
        ),
    ]
    if terms:
        tables["coefficients"] = listing = pd.concat(terms, ignore_index=True)
        blocks.append(Grid("Coefficients", "coefficients", TERM_COLUMNS, folded=len(listing) > 20))
    # That a small linear model matches a small linear model is no news.
    findings = _findings(table[table["method"] != SMALL_MODEL] if is_small else table)
    if model is None:  # With a model, the membership test reports them.
        findings += identifier_findings(barred)
    return Section("simpler", "Would something simpler do", blocks, tables, findings, len(methods))


def _usable(rows: Population, most: int, settings: Settings) -> Population:
    rows = labelled(rows if rows.weight is None else rows.take(rows.weight > 0))
    rows = sample(rows, most, settings)
    if rows.people < settings.gap_size or np.ptp(np.asarray(rows.label)) == 0:
        raise NotRun(f"needs both outcomes and {settings.gap_size} people on each side of a split")
    return rows


def _candidates(
    train: Population, held_out: Population, features: list[str], settings: Settings
) -> tuple[list[Method], list[pd.DataFrame]]:
    """The methods, simplest first, and the coefficients of any that has some."""
    assert train.label is not None
    weight = fit_weights(train)
    weight = np.ones(len(train)) if weight is None else weight
    gain = np.where(train.label == 1, weight, -weight)
    selects = bool(gain.sum() > 0)
    words = "select everyone" if selects else "select nobody"
    methods = [Method(MAJORITY, words, np.full(len(held_out), selects))]
    encoder = Encoder("codes", settings.missing).fit(train.frame[features], sample_weight=weight)
    matrix, unseen = encoder.transform(train.frame), encoder.transform(held_out.frame)
    if not (pool := conditions(encoder, matrix, train, settings.min_shown)):
        return methods, []
    names = "one-condition rule", "two-condition rule"
    for name, rule in zip(names, best_rules(pool, matrix, gain), strict=False):
        methods.append(Method(name, rule.words, rule.decide(unseen)))
    if not (small := small_model(encoder, pool, matrix, train.label, weight)):
        return methods, []
    return [*methods, Method(SMALL_MODEL, small.words, small.decide(unseen))], [
        of_small_model(small)
    ]


def _findings(table: pd.DataFrame) -> list[Finding]:
    """The simplest method that is as good or, failing that, that measures no worse."""
    system = table.iloc[0]
    shown = table[table["outcome"] == AS_GOOD]
    level = table[(table["outcome"] == UNSURE) & (table["loss"] <= 0)]
    if shown.empty and level.empty:
        return []
    best = (level if shown.empty else shown).iloc[0]
    claim = "measures no worse than" if shown.empty else "is at least as good as"
    text = (
        f"The {best['method']} ({best['description']}) {claim} {system['method']}: "
        f"accuracy {percent(best['accuracy'])} against {percent(system['accuracy'])}."
    )
    gaps = best["widest_gap"], system["widest_gap"]
    if not np.isnan(gaps).any():
        text += f" Its widest gap is {points(gaps[0])}, against {points(gaps[1])}."
    if shown.empty:
        return [Finding("simpler-level", "note", f"{text} There are too few rows to be sure.")]
    if best["method"] == MAJORITY:
        step = "Check the label and the threshold: on these rows the decisions add nothing."
        return [Finding("no-better-than-majority", "warning", text, step)]
    step = f"Consider the {best['method']}, if its gaps are acceptable: anyone can read it."
    return [Finding("simpler-as-good", "note", text, step)]
