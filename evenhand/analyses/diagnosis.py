"""Where does the gap come from? Keeps what was measured apart from the what-ifs."""

from dataclasses import dataclass

import pandas as pd

from evenhand.case import Case
from evenhand.core.attribute import ALL
from evenhand.core.blocks import Block, Chart, Column, Grid, Note
from evenhand.core.focus import Focus
from evenhand.core.metrics import metric_words
from evenhand.core.section import Finding, NotRun, Section
from evenhand.core.tidy import groups_table
from evenhand.core.words import listed, percent, points

FOUND, FOLLOWS, NO_SIGN, NOT_MEASURED = (
    "found",
    "may follow from another",
    "no sign",
    "not measured",
)
SOURCES = ["mechanism", "attribute", "group", "metric", "value"]
COMPARED = ("selection_rate", "recall", "precision", "accuracy")


@dataclass(frozen=True)
class Mechanism:
    key: str
    words: str
    section: str
    """The analysis that measures it."""
    codes: tuple[str, ...]
    """The findings that show it."""
    remedy: str
    what_if: str


MECHANISMS = (
    Mechanism(
        "data",
        "people missing from the data",
        "representation",
        ("under-represented", "survivorship"),
        "Collect more rows from the group",
        "trained without the group",
    ),
    Mechanism(
        "label",
        "errors in the labels",
        "recheck",
        ("labels-differ",),
        "Check how outcomes are recorded",
        "trained with its positives missed",
    ),
    Mechanism(
        "deployment",
        "limited capacity to act",
        "capacity",
        ("capacity-skips",),
        "Share the capacity in another way",
        "limited to the capacity",
    ),
)
COLUMNS = [
    Column("source", "Source"),
    Column("status", "In your data"),
    Column("evidence", "Evidence"),
    Column("remedy", "The remedy that fits"),
]


def run(case: Case) -> Section:
    shown = [finding for section in case.earlier.values() for finding in section.findings]
    evidence = {
        m.key: [finding for finding in shown if finding.code in m.codes] for m in MECHANISMS
    }
    rows = [_measured(case, mechanism, evidence) for mechanism in MECHANISMS]
    if case.model is None and all(row["status"] == NOT_MEASURED for row in rows):
        raise NotRun(
            "needs true group sizes (population), a re-checked sample (verified_label) or a "
            "capacity (capacity)"
        )
    finding = _conclusion(rows)
    tables = {"diagnosis": pd.DataFrame(rows), "sources": _own_sources(case)}
    blocks: list[Block] = [Grid("Measured in your data", "diagnosis", COLUMNS)]
    others = [s.tables["sources"] for s in case.earlier.values() if "sources" in s.tables]
    sources = pd.concat([tables["sources"], *others])
    if sources["mechanism"].nunique() > 1 and (focus := _focus(case)):
        tables["mechanisms"] = _side_by_side(sources, focus)
        blocks += _what_ifs(tables["mechanisms"], focus, case)
    return Section("diagnosis", "Where the gap comes from", blocks, tables, [finding])


def _measured(
    case: Case, mechanism: Mechanism, evidence: dict[str, list[Finding]]
) -> dict[str, str]:
    section, own = case.earlier.get(mechanism.section), evidence[mechanism.key]
    if own:
        status, text = FOUND, own[0].text
    elif section is None or section.not_run:
        status, text = NOT_MEASURED, f"It {section.not_run}." if section else "It was not run."
    elif not section.looks:
        status, text = NOT_MEASURED, "It needs outcomes, or decisions made with no limit."
    else:
        status, text = NO_SIGN, "No group differs from the rest by much and beyond chance."
    # Scores learnt from wrong labels or too few rows push a group down the queue as well.
    thin = {finding.attribute for finding in evidence["data"]}
    if (
        mechanism.key == "deployment"
        and own
        and (evidence["label"] or {f.attribute for f in own} <= thin)
    ):
        status = FOLLOWS
        text += " Scores learnt from faulty data would do the same, so mend the data first."
    return {
        "mechanism": mechanism.key,
        "source": mechanism.words.capitalize(),
        "status": status,
        "evidence": text,
        "remedy": mechanism.remedy,
    }


def _conclusion(rows: list[dict[str, str]]) -> Finding:
    def having(status: str) -> list[str]:
        return [row["source"].lower() for row in rows if row["status"] == status]

    sentences = [
        f"{opening} {listed(sources)}."
        for opening, status in (
            ("At work in your data, though it need not be the whole of a gap:", FOUND),
            ("Seen too, perhaps as a consequence:", FOLLOWS),
            ("No sign was found of:", NO_SIGN),
            ("Not measured:", NOT_MEASURED),
        )
        if (sources := having(status))
    ]
    remedies = " ".join(f"{row['remedy']}." for row in rows if row["status"] == FOUND)
    return Finding(
        "diagnosis", "warning" if remedies else "note", " ".join(sentences), remedies or None
    )


def _own_sources(case: Case) -> pd.DataFrame:
    """The `none` and `deployment` rows of `sources`. The analyses that refit add their own."""
    judgement = case.judgement
    parts = [groups_table([judgement.overall, *judgement.rates.values()]).assign(mechanism="none")]
    capacity = case.earlier.get("capacity")
    if capacity and not capacity.not_run:
        parts.append(capacity.tables["at_first_capacity"].assign(mechanism="deployment"))
    return pd.concat(parts, ignore_index=True)[SOURCES]


def _focus(case: Case) -> Focus | None:
    try:
        focus = case.focus
    except NotRun:
        return None
    large = case.judgement.rates[focus.column].size[focus.code] >= case.settings.min_shown
    return focus if large else None


def _side_by_side(sources: pd.DataFrame, focus: Focus) -> pd.DataFrame:
    names = {"none": "as it is"} | {mechanism.key: mechanism.what_if for mechanism in MECHANISMS}
    own = (sources["attribute"] == focus.column) & (sources["group"] == focus.group)
    rows = sources[(own | (sources["attribute"] == ALL)) & sources["metric"].isin(COMPARED)]
    wide = rows.pivot(index=["mechanism", "attribute", "group"], columns="metric", values="value")
    table = wide.reset_index().rename_axis(columns=None)
    table = table.assign(
        what_if=table["mechanism"].map(names),
        who=table["group"].mask(table["attribute"] == ALL, "everyone"),
        order=table["mechanism"].map(list(names).index) * 2 + (table["attribute"] == ALL),
    )
    return table.sort_values("order").drop(columns="order").reset_index(drop=True)


def _what_ifs(table: pd.DataFrame, focus: Focus, case: Case) -> list[Block]:
    metrics = [metric for metric in COMPARED if metric in table]
    lead = "recall" if "recall" in table else "selection_rate"
    own, everyone = table[table["attribute"] != ALL], table[table["attribute"] == ALL]
    text = (
        f"What if, not measured: across these changes, {metric_words(lead)} for {focus.group} "
        f"({focus.column}) runs from {percent(own[lead].min())} to {percent(own[lead].max())}"
    )
    if "accuracy" in table:
        spread = (everyone["accuracy"] - everyone["accuracy"].iloc[0]).abs().max()
        text += f", while overall accuracy moves by at most {points(spread)}"
    columns = {m: Column(m, metric_words(m).capitalize(), "percent") for m in metrics}
    change = Column("what_if", "The model" if case.model else "The system")
    return [
        Note(f"{text}. They show what each source could do, and are no evidence that it does."),
        Chart(f"What if: {metric_words(lead)}", "mechanisms", "bars", change, columns[lead], "who"),
        Grid(
            "What if: the group beside everyone",
            "mechanisms",
            [change, Column("who", "Who"), *columns.values()],
        ),
    ]
