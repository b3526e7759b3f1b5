"""What the user's own data shows of each source."""

from dataclasses import dataclass

from evenhand.case import Case
from evenhand.core.section import Finding
from evenhand.core.words import listed

FOUND, FOLLOWS, UNCLEAR = "found", "may follow from another", "unclear"
NO_SIGN, NOT_MEASURED = "no sign", "not measured"


@dataclass(frozen=True)
class Mechanism:
    key: str
    words: str
    section: str
    """The analysis that measures it."""
    codes: tuple[str, ...]
    """The findings that show it."""
    hint: str
    """The finding that points to it, and does not settle it."""
    untested: str
    remedy: str
    what_if: str


MECHANISMS = (
    Mechanism(
        "data",
        "missing people",
        "representation",
        ("under-represented", "survivorship"),
        "under-represented-or-unknown",
        "It needs true group sizes (population).",
        "Collect more rows from {group}",
        "trained without the group",
    ),
    Mechanism(
        "label",
        "wrong labels",
        "recheck",
        ("labels-differ",),
        "labels-wrong",
        "It needs re-checks in two or more groups, on both sides of the decision.",
        "Check how outcomes are recorded for {group}",
        "trained with its positives missed",
    ),
    Mechanism(
        "deployment",
        "limited capacity",
        "capacity",
        ("capacity-skips",),
        "capacity-may-skip",
        "It needs two large groups, and outcomes or decisions made with no limit.",
        "Share the capacity in a way that is fairer to {group}",
        "limited to the capacity",
    ),
)


@dataclass(frozen=True)
class Measured:
    """A row of the `diagnosis` table."""

    mechanism: str
    source: str
    status: str
    concerns: str | None
    evidence: str
    remedy: str


def measure(case: Case) -> list[Measured]:
    shown = [finding for section in case.earlier.values() for finding in section.findings]
    evidence = {m.key: [f for f in shown if f.code in m.codes] for m in MECHANISMS}
    thin = {finding.attribute for finding in evidence["data"]}
    # Scores learnt from wrong labels or too few rows push a group down the queue as well.
    follows = evidence["label"] or {finding.attribute for finding in evidence["deployment"]} <= thin
    rows = []
    for mechanism in MECHANISMS:
        own, section = evidence[mechanism.key], case.earlier.get(mechanism.section)
        hints = [finding for finding in shown if finding.code == mechanism.hint]
        if own and mechanism.key == "deployment" and follows:
            status = FOLLOWS
            text = f"{own[0].text} Scores learnt from faulty data would do that, so mend it first."
        elif own or hints:
            status, text = FOUND if own else UNCLEAR, (own or hints)[0].text
        elif section and section.not_run:
            status, text = NOT_MEASURED, f"It {section.not_run}."
        elif not (section and section.looks):
            status, text = NOT_MEASURED, mechanism.untested
        else:
            status = NO_SIGN
            text = "No group is shown to differ by much. Few rows could hide a real difference."
        who = f"“{own[0].group}” ({own[0].attribute})" if own and own[0].group else None
        remedy = mechanism.remedy.format(group=who or "the group")
        if own and not who:  # Missing outcomes, which concern no one group.
            remedy = (own[0].next_step or remedy).removesuffix(".")
        rows.append(
            Measured(mechanism.key, mechanism.words.capitalize(), status, who, text, remedy)
        )
    return rows


def conclusion(rows: list[Measured], what_ifs: str | None) -> Finding:
    """Names a source only from what was measured. With nothing found, the what-ifs lead."""
    found = [row for row in rows if row.status == FOUND]
    named = [
        row.source.lower() + (f" among {row.concerns}" if row.concerns else "") for row in found
    ]
    sentences = [f"Found in the data, though perhaps not the only cause: {listed(named)}."] * bool(
        found
    )
    for opening, status in (
        ("Seen too, perhaps as a result", FOLLOWS),
        ("Unclear", UNCLEAR),
        ("No sign of", NO_SIGN),
        ("Not measured", NOT_MEASURED),
    ):
        if sources := [row.source.lower() for row in rows if row.status == status]:
            sentences.append(f"{opening}: {listed(sources)}.")
    if what_ifs:
        sentences.insert(len(sentences) if found else 0, what_ifs)
    remedies = " ".join(f"{row.remedy}." for row in found) or None
    return Finding("diagnosis", "warning" if found else "note", " ".join(sentences), remedies)
