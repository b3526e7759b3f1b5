"""What would differential privacy cost, and who would pay for it?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evenhand.analyses.privacy.fits import MOST_FITTED, Task
from evenhand.analyses.privacy.sweep import Scorer, coefficients, costs, draws
from evenhand.case import Case
from evenhand.core.attribute import ALL, UNKNOWN
from evenhand.core.blocks import ATTRIBUTE, GROUP, METRIC, Block, Chart, Column, Format, Grid, Note
from evenhand.core.checks import outside
from evenhand.core.population import Population
from evenhand.core.section import Finding, NotRun, Section
from evenhand.core.values import as_numbers
from evenhand.core.words import listed, percent
from evenhand.models.identifiers import people_among
from evenhand.models.private_inputs import Choice
from evenhand.models.sampling import sample
from evenhand.models.splits import content_order, split
from evenhand.models.trained import THRESHOLD

MOST_HELD_OUT = 100_000
EPSILON = Column("epsilon", "ε")
MEASURE = replace(METRIC, names={"rmse": "root mean squared error", "mae": "mean absolute error"})
NOT_PRIVATE = (
    "This sweep is itself an analysis of the raw rows, and is not private; nor is the rest of the "
    "report. The guarantee holds for one model, fitted once, at an ε chosen without these rows."
)


def run(case: Case) -> Section:
    settings, model = case.settings, case.model
    if not settings.wants_privacy:
        raise NotRun("needs each feature's possible values (bounds, categories)")
    task, everyone = Task.of(settings), case.reading.population
    sides = (model.train, model.held_out) if model else split(everyone, settings)
    train, held_out = map(task.known, sides)
    tried = sample(held_out, MOST_HELD_OUT, settings)
    fits = task.fits(train)
    scorer = Scorer(task, tried, model.threshold if model else THRESHOLD)
    table = costs(scorer, fits.plain, draws(case, fits))
    tables = {"privacy": table}
    blocks = [Note(NOT_PRIVATE, warning=True), _method(task, train, tried), *_views(task)]
    if task.target:
        whole = task.fits(task.known(everyone.take(content_order(everyone, settings))))
        lines = coefficients(task, whole.plain, draws(case, whole))
        tables["privacy_coefficients"] = lines[lines["term"].isin(_showable(task, train))]
        value = Column("value", "Private", "number", ("low", "high"))
        columns = [EPSILON, Column("term", "Term"), value, Column("plain", "Plain", "number")]
        blocks.append(
            Grid("The line, fitted on all rows", "privacy_coefficients", columns, folded=True)
        )
    findings = [_cost(table, task), *_outside(task, train)]
    return Section("privacy", "The cost of privacy", blocks, tables, findings, what_if=True)


def _method(task: Task, train: Population, tried: Population) -> Note:
    settings = task.settings
    kind = f"linear model of {task.target.name}" if task.target else "logistic model"
    text = (
        f"A private {kind} is fitted {settings.privacy_draws} times at each ε on {train.people:,} "
        f"rows, and tried on {tried.people:,} others against the same model without noise. The "
        "spread holds nine fits in ten. Privacy is strong up to ε = 1, moderate up to 10 and weak "
        "above. The noise is never seeded, so these figures vary from run to run."
    )
    if len(train) > MOST_FITTED:
        text += (
            f" A seeded sample of up to {MOST_FITTED:,}, repeated, stands in for the training rows."
        )
    if train.person is not None:
        most = int(np.bincount(train.person, train.count).max())
        text += f" ε covers one row: a person with k rows gets k × ε, and k reaches {most:,}."
    if train.weight is not None:
        text += (
            " Survey weights count in the measures but not in the fit, which they would unbound."
        )
    return Note(text)


def _views(task: Task) -> list[Block]:
    metric = "rmse" if task.target else "accuracy"
    heading = "Root mean squared error" if task.target else "Accuracy"
    level: Format = "number" if task.target else "percent"
    change: Format = "number" if task.target else "points"
    value = Column("value", heading, level, ("low", "high"))
    against = [Column("plain", "Without privacy", level), Column("cost", "Cost", change)]
    overall = [EPSILON, Column("privacy", "Privacy"), value, *against]
    each = [EPSILON, ATTRIBUTE, GROUP, MEASURE, Column("value", "Private", level, ("low", "high"))]
    return [
        Grid("Overall", "privacy", overall, {"attribute": [ALL], "metric": [metric]}),
        *(
            Chart(
                f"{heading} by {name}",
                "privacy",
                "lines",
                replace(EPSILON, format="number"),
                value,
                series="group",
                log=True,
                where={"attribute": [name], "metric": [metric]},
            )
            for name in task.settings.groups
        ),
        Grid("Each group", "privacy", [*each, *against], folded=True),
    ]


def _cost(table: pd.DataFrame, task: Task) -> Finding:
    """At the largest budget that is still strong, or else the smallest."""
    table = table[table["metric"] == ("rmse" if task.target else "accuracy")]
    strong = table[table["privacy"] == "strong"]
    epsilon = table["epsilon"].min() if strong.empty else strong["epsilon"].max()
    comparable = table[(table["size"] >= task.settings.gap_size) & (table["group"] != UNKNOWN)]
    overall = table[table["epsilon"] == epsilon].iloc[0]

    def change(row: "pd.Series[Any]") -> str:
        shown = [f"{v:,.4g}" if abs(v) < 1e3 else f"{v:,.0f}" for v in (row["plain"], row["value"])]
        before, after = shown if task.target else (percent(row["plain"]), percent(row["value"]))
        return f"from {before} to {after}"

    measure = f"the typical error in {task.target.name}" if task.target else "accuracy"
    text = f"With {overall['privacy']} privacy (ε = {epsilon:g}), {measure} goes {change(overall)}."
    dear = comparable["cost"] > (0.05 * comparable["plain"] if task.target else 0.01)
    groups = comparable[
        dear & (comparable["epsilon"] == epsilon) & (comparable["attribute"] != ALL)
    ]
    if not groups.empty:
        worst = groups.nlargest(1, "cost").iloc[0]
        text += f" As measured, {worst['attribute']} = {worst['group']} pays most: {change(worst)}."
    cheap = (~dear).groupby(comparable["epsilon"]).all()[::-1].cummin()
    bound = "5% more error" if task.target else "a point of accuracy"
    step = None
    if cheap.any():
        least = cheap[cheap].index.min()
        step = (
            f"From ε = {least:g} up, no group large enough to compare pays over {bound} on average."
        )
    return Finding("privacy-cost", "note", text, step)


def _outside(task: Task, rows: Population) -> list[Finding]:
    """Declarations that miss many rows make the plain model poor, and privacy look cheap."""
    settings, missed = task.settings, []
    rows = sample(rows, MOST_FITTED, settings)
    for feature in [*task.domain.features, *filter(None, [task.target])]:
        column = rows.frame[feature.name]
        numbers = as_numbers(column, settings.missing)
        if isinstance(feature, Choice):
            strays = ~feature.encode(column).any(axis=1) & ~np.isnan(numbers)
        else:
            strays = outside(numbers, feature.low, feature.high)
        share = float(np.average(strays, weights=rows.count))
        if share > 0.05 and share * rows.people >= settings.min_shown:
            missed.append(f"{feature.name} ({percent(share)})")
    if not missed:
        return []
    text = f"Many rows lie outside the declared bounds or categories of {listed(missed)}."
    step = "Check the units of bounds and the spelling of categories: values outside are lost."
    return [Finding("privacy-bounds", "warning", text, step)]


def _showable(task: Task, rows: Population) -> list[str]:
    """The plain coefficient of a rare category would give its few members' outcomes away."""
    rows = sample(rows, MOST_FITTED, task.settings)
    terms = zip(["(intercept)", *task.domain.terms], task.design(rows).T, strict=True)
    least = task.settings.min_shown
    return [term for term, column in terms if people_among(rows, column != 0) >= least]
