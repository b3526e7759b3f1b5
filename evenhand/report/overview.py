"""Lays a record out as a page: what was audited, the answer, and the few findings that matter."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePath

from evenhand.core.record import Record
from evenhand.core.section import Finding
from evenhand.core.words import counted, listed, percent
from evenhand.report.appendix import appendix
from evenhand.report.page import Fact, Page
from evenhand.report.tables import Tables

KICKERS = {
    "audit": "Bias audit",
    "study": "Sources-of-bias study",
    "mitigate": "Comparison of fixes",
}
ANSWERS = {"study": "diagnosis", "mitigate": "mitigations"}
"""The section that answers the question of a run that is not an audit."""
ACCOUNTS = ("rows", "gate")
MOST_LEADING, MOST_UNSETTLED, MOST_STEPS, MOST_ALIKE = 4, 2, 3, 3


def overview(record: Record) -> Page:
    answering = ANSWERS.get(record.kind)
    sections = [
        replace(section, findings=[f for f in record.findings if f.section == section.key])
        for section in sorted(record.sections, key=lambda section: section.key != answering)
    ]
    answers = [f for f in record.findings if answering and f.section == answering]
    leading = _leading(record, answers)
    unsettled = [f for f in record.findings if f.level == "inconclusive" and f not in answers[:1]]
    unsettled = [f for f in unsettled if f not in leading][:MOST_UNSETTLED]
    opening = [*answers[:1], *leading, *unsettled]
    steps = list(dict.fromkeys(f.next_step for f in opening if f.next_step))
    closing = appendix(record)
    headline = record.summary["headline"]
    return Page(
        title=record.name,
        sections=[section for section in sections if section.key not in ACCOUNTS],
        tables=Tables(record.tables | {k: v for s in closing for k, v in s.tables.items()}),
        kicker=f"{KICKERS[record.kind]} · {record.provenance['time'][:10]}",
        about=_about(record),
        verdict=None if answers else record.verdict,
        headline=answers[0].text if answers else headline,
        aside=f"Audit of the decisions before any change. {headline}" if answers else None,
        facts=_facts(record),
        leading=leading,
        unsettled=unsettled,
        further=[finding for finding in record.findings if finding not in opening],
        steps=steps[:MOST_STEPS],
        appendix=[s for s in sections if s.key in ACCOUNTS and s.not_run is None] + closing,
        signable=record.kind == "audit",
    )


def _leading(record: Record, answers: list[Finding]) -> list[Finding]:
    """The run's own answers, then the gravest measured findings, without many of one kind."""
    simulated = {section.key for section in record.sections if section.what_if}
    chosen, seen = answers[1:MOST_LEADING], Counter[str]()
    for finding in record.findings:
        seen[finding.code] += 1
        grave = finding.level in ("breach", "warning") and finding.section not in simulated
        if grave and finding not in answers and seen[finding.code] <= MOST_ALIKE:
            chosen.append(finding)
    return chosen[:MOST_LEADING]


def _about(record: Record) -> str:
    settings, source = record.settings, str(record.provenance["source"])
    source = PurePath(source).name if PurePath(source).is_absolute() else source
    groups = listed(settings["groups"], 8) + (
        " and their intersections" * bool(settings["intersections"])
    )
    if record.kind == "study" or not (settings["decision"] or settings["score"]):
        what = "A model’s decisions"
    else:
        what = f"The decisions from “{settings['decision'] or settings['score']}”"
    outcome = f", against the outcome “{settings['label']}”" if settings["label"] else ""
    sentences = [f"{what} in {source}{outcome}, by {groups}."]
    effect = {True: "good for the person", False: "bad for the person"}.get(settings["favourable"])
    meaning = [f"means {rule}" for rule in [record.summary.get("selection_rule")] if rule]
    if meaning or effect:
        sentences.append(
            f"Being selected {', and '.join(meaning + [f'is {effect}'] * bool(effect))}."
        )
    if settings["weight"]:
        sentences.append(f"Rates are weighted by “{settings['weight']}”; head counts are not.")
    return " ".join(sentences)


def _facts(record: Record) -> list[Fact]:
    summary, gaps = record.summary, record.tables["gaps"]
    verdicts = Counter(gaps.loc[gaps["metric"] != "equalized_odds", "verdict"].dropna())
    tally = [f"{verdicts[v]} {v}" for v in ("breach", "inconclusive", "clear") if verdicts[v]]
    unit = "records" if record.settings["id"] else "people"
    left_out = summary["subgroups"] - summary["subgroups_in_gaps"]
    baseline, accuracy = summary["majority_baseline"], summary["accuracy"]
    return [
        Fact(f"{summary['people']:,}", f"{unit} audited" if record.kind == "audit" else unit),
        Fact(
            f"{summary['subgroups']:,}",
            f"subgroup{'s' * (summary['subgroups'] != 1)} examined",
            f"{left_out:,} too small to compare" if left_out else "all large enough to compare",
        ),
        Fact(*counted(verdicts.total(), "check").split(), ", ".join(tally) or None),
        Fact("No", "majority baseline", "it needs known outcomes")
        if baseline is None
        else Fact(
            percent(baseline),
            "majority baseline",
            None if accuracy is None else f"against an accuracy of {percent(accuracy)}",
        ),
    ]
