"""Should this decision be left to a model? Derived from declared facts, not from the data."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

import pandas as pd

from evenhand.case import Case
from evenhand.core.blocks import Block, Column, Grid, Note
from evenhand.core.section import Finding, NotRun, Section
from evenhand.core.words import listed
from evenhand.settings.prudence import Fact

MEANINGS: dict[Fact, str] = {
    "legal_rule": "the law fixes the answer",
    "catastrophic_errors": "errors are catastrophic",
    "unjust_labels": "the labels record past injustice",
    "reasons_owed": "people are owed reasons",
    "needs_judgement": "some cases need a person's judgement",
    "known_patterns": "some patterns are known and can be written down",
    "shifting_patterns": "the patterns shift",
    "high_volume": "there are too many cases for people alone",
}
STEPS = {
    "a rule": "Write the law down as a rule, and declare it in rules so that every run checks it.",
    "rules": "Decide by published rules that a person can read and contest.",
    "model assists, a person decides": "Show the score to whoever decides; never act on it alone.",
    "model, rules and human review": "Keep rules for what is known, and have people review flags.",
    "model with human review": "Have a person review adverse decisions, free to overturn them.",
    "model": "Keep auditing it on a schedule.",
}


@dataclass(frozen=True)
class Advice:
    use: str
    because: list[Fact]
    """The facts that decided it."""


def advise(facts: Collection[Fact]) -> Advice:
    """The gravest concern comes first, so that no convenience can outweigh it."""

    def among(*candidates: Fact) -> list[Fact]:
        return [fact for fact in candidates if fact in facts]

    if "legal_rule" in facts:
        return Advice("a rule", ["legal_rule"])
    if "catastrophic_errors" in facts:
        # A model of an unjust record would lend that record to whoever it assists.
        use = "rules" if "unjust_labels" in facts else "model assists, a person decides"
        return Advice(use, among("catastrophic_errors", "unjust_labels"))
    for_review = among("unjust_labels", "reasons_owed", "needs_judgement")
    if "known_patterns" in facts:
        if "shifting_patterns" in facts:
            because = among("known_patterns", "shifting_patterns") + for_review
            return Advice("model, rules and human review", because)
        if "needs_judgement" not in facts:
            return Advice("rules", ["known_patterns", *for_review])
    for_model = among("high_volume", "shifting_patterns")
    return Advice("model with human review" if for_review else "model", for_model + for_review)


def run(case: Case) -> Section:
    facts = case.settings.facts
    if not facts:
        raise NotRun("needs facts about the decision (facts)")
    advice = advise(facts)
    reason = listed([MEANINGS[fact] for fact in advice.because])
    if advice.use == "model":
        reason += ", and no declared fact speaks against one"
    step = STEPS[advice.use]
    if advice.use.startswith("model") and case.judgement.verdict == "breach":
        step = f"First deal with the breach that this run found. {step}"
    declared = [
        (fact, MEANINGS[fact], fact in facts, fact in advice.because) for fact in get_args(Fact)
    ]
    tables = {
        "advice": pd.DataFrame([{"advice": advice.use, "because": reason}]),
        "facts": pd.DataFrame(declared, columns=["fact", "meaning", "declared", "decisive"]),
    }
    columns = [
        Column("meaning", "Fact"),
        Column("declared", "Declared"),
        Column("decisive", "Decided the advice"),
    ]
    note = Note("The advice follows from the declared facts alone. Any other is taken to be false.")
    finding = Finding("advice", "note", f"Advice: {advice.use}. That is because {reason}.", step)
    blocks: list[Block] = [note, Grid("Facts about the decision", "facts", columns)]
    return Section("advice", "Whether to use a model", blocks, tables, [finding])
