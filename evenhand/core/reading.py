"""Builds the population from decoded columns, and accounts for every row."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from evenhand.core.arrays import Bools, Floats
from evenhand.core.decisions import decide, has_rule
from evenhand.core.decoding import Decoded
from evenhand.core.population import BLANK, Population
from evenhand.core.section import Finding
from evenhand.core.table import SCORE_VARIANCE, WEIGHT_VARIANCE, Table
from evenhand.core.words import listed
from evenhand.errors import InputError


@dataclass(frozen=True)
class Reading:
    table: Table
    population: Population
    """The rows that can be audited. With no decision or score, nobody is selected yet."""
    left_out: dict[str, Population]
    """Per reason, the rows of the table that are not in `population`."""
    rule: str | None
    """What being selected means, when it comes from a score."""
    edges: dict[str, list[float]]
    findings: list[Finding]
    digest: str

    def sizes(self, column: str) -> Floats:
        """Each group's rows in the table, whether or not they can be audited."""
        parts = self.population, *self.left_out.values()
        return np.asarray(sum(part.attributes[column].total(part.count) for part in parts))


def admit(decoded: Decoded) -> Reading:
    """For columns that have passed the gate."""
    table, settings = decoded.table, decoded.settings
    label = decoded.label.values if decoded.label else None
    if label is not None and table.unripe is not None:
        label = np.where(table.unripe, np.int8(BLANK), label)
    recorded = decoded.decision.values if decoded.decision else None
    everyone = Population(
        attributes={name: grouping.attribute for name, grouping in decoded.groupings.items()},
        decision=np.zeros(len(table.frame), dtype=bool) if recorded is None else recorded == 1,
        label=label,
        score=decoded.score,
        count=decoded.count,
        weight=decoded.weight,
        person=decoded.person,
        weight_variance=_column(table, WEIGHT_VARIANCE),
        score_variance=_column(table, SCORE_VARIANCE),
        source=table.frame,
    )
    population, left_out, rule = everyone, {}, None
    reason, undecided = _undecided(decoded)
    if undecided is not None and undecided.any():
        if undecided.all():
            raise InputError(f"every row has {reason}, so there is nothing to audit")
        population, left_out = everyone.take(~undecided), {reason: everyone.take(undecided)}
    if recorded is None and decoded.score is not None and has_rule(settings):
        population, rule = decide(population, settings)
    edges = {name: found.edges for name, found in decoded.groupings.items() if found.edges}
    digest = table.digest or _digest(decoded)
    return Reading(table, population, left_out, rule, edges, _notes(decoded), digest)


def _column(table: Table, name: str) -> Floats | None:
    return table.frame[name].to_numpy() if table.sample and name in table.frame else None


def _undecided(decoded: Decoded) -> tuple[str, Bools | None]:
    if decoded.decision:
        return "no decision", decoded.decision.values == BLANK
    return "no score", None if decoded.score is None else np.isnan(decoded.score)


def _digest(decoded: Decoded) -> str:
    """Hashes the encoded columns, which costs far less than hashing a frame."""
    digest = sha256()
    arrays = [decoded.score, decoded.count, decoded.weight, decoded.person]
    arrays += [binary.values for binary in (decoded.decision, decoded.label) if binary]
    for grouping in decoded.groupings.values():
        digest.update(repr(grouping.attribute.levels).encode())
        arrays.append(grouping.attribute.codes)
    for array in arrays:
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return f"sha256:{digest.hexdigest()}"


def _notes(decoded: Decoded) -> list[Finding]:
    settings, notes = decoded.settings, []
    for name, grouping in decoded.groupings.items():
        if respelt := grouping.respelt:
            names = listed(respelt)
            text = f"In {name}, some groups were spelt in several ways, and are merged: {names}."
            notes.append(Finding("spellings-merged", "note", text, attribute=name))
        if grouping.edges and name not in settings.bins:
            text = f"{name} has many numeric values, so it is cut at its quartiles."
            step = "Set bins to choose the edges, and to keep them the same from run to run."
            notes.append(Finding("quartiles", "note", text, step, attribute=name))
    for column, binary, side, setting in (
        (settings.label, decoded.label, "negative", "negative"),
        (settings.decision, decoded.decision, "not selected", "not_selected"),
    ):
        if binary and binary.assumed_no > 1:
            text = f"In {column}, {binary.assumed_no} different values all count as {side}."
            step = f"List any that mean unknown in missing, or confirm them in {setting}."
            notes.append(Finding("several-negatives", "note", text, step))
    return notes
