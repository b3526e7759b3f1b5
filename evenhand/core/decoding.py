"""Decodes a table's columns for their roles, and declares the schema that they must meet."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from os import cpu_count
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints, divide
from evenhand.core.checks import LARGEST, Check, outside
from evenhand.core.decisions import site_codes
from evenhand.core.levels import Grouping, group_column
from evenhand.core.outcomes import DECISION, LABEL, UNEXPECTED, Binary, Sides, read_binary
from evenhand.core.population import BLANK
from evenhand.core.table import Table
from evenhand.core.values import as_numbers, identities
from evenhand.errors import InputError, Problem, suggest
from evenhand.settings import Settings

MANY_ROWS = 30_000


@dataclass
class Decoded:
    """Not to be used until `checks` have passed."""

    table: Table
    settings: Settings
    checks: list[Check] = field(default_factory=list)
    groupings: dict[str, Grouping] = field(default_factory=dict)
    decision: Binary | None = None
    label: Binary | None = None
    score: Floats | None = None
    count: Floats | None = None
    weight: Floats | None = None
    person: Ints | None = None


def decode(table: Table, settings: Settings) -> Decoded:
    if settings.count in table.frame:
        repeats = as_numbers(table.frame[settings.count])
        table = table if repeats.all() else table.take(repeats != 0)
    return _Decoder(Decoded(table, settings)).run()


class _Decoder:
    def __init__(self, decoded: Decoded) -> None:
        self.out = decoded
        self.table, self.frame, self.settings = decoded.table, decoded.table.frame, decoded.settings

    def run(self) -> Decoded:
        out, settings = self.out, self.settings
        self.expect_shape()
        if self.frame.empty:
            return out
        out.count = self.numbers(settings.count, "a whole number of 0 or more", low=0, whole=True)
        out.weight = self.numbers(settings.weight, "a number of 0 or more", low=0)
        out.score = self.numbers(settings.score, "a finite number")
        out.decision = self.binary(settings.decision, DECISION)
        out.label = self.binary(settings.label, LABEL)
        if settings.verified_label != settings.label:
            self.binary(settings.verified_label, LABEL)
        for name, values in ((settings.count, out.count), (settings.weight, out.weight)):
            if name and values is not None:
                self.expect_filled(name, np.isnan(values), 0)
        if out.count is not None and outside(out.count, 0, LARGEST).any():
            # Already a failure: the other checks go on, by rows.
            out.count = None
        self.groups()
        self.people()
        if (site := settings.capacity_per) in self.frame and site:
            self.expect_filled(site, site_codes(self.frame[site], settings.missing) < 0, 0)
        self.expect_outcomes_filled()
        return out

    def expect_shape(self) -> None:
        present = np.zeros(len(self.frame), dtype=np.int8)
        empty = Problem(f"{self.table.source} has no rows to audit")
        if not self.frame.columns.empty or not self.table.header:
            self.add("rows", None, "the table has rows", "rows", lambda: empty, values=present)
        for name in self.settings.columns():
            values = present if name in self.frame else None
            self.add("column", name, "it exists", "exists", self.absent(name), values=values)

    def absent(self, name: str) -> Callable[[], Problem]:
        def explain() -> Problem:
            # In a file with no header row, the header is a person's row: never store it.
            stored = f'column "{name}" is not in {self.table.source}'
            header = self.table.header
            listed = f": its columns are {', '.join(header[:30])}" if header else ""
            return Problem(stored, stored + (suggest(name, header) or listed))

        return explain

    def numbers(
        self, name: str | None, kind: str, low: float = -LARGEST, whole: bool = False
    ) -> Floats | None:
        if name is None or name not in self.frame:
            return None
        values = as_numbers(self.frame[name], self.settings.missing)
        if whole:
            values = np.where(np.floor(values) < values, np.inf, values)
        elif low == 0:  # A weight whose square would vanish.
            values = np.where((values > 0) & (values < 1 / LARGEST), np.inf, values)

        def explain() -> Problem:
            return Problem(
                f'column "{name}" has {self.where(outside(values, low, LARGEST))} that should be '
                f"{kind}: correct them, or list a value that means unknown with --missing"
            )

        expects = f"each value is {kind}"
        self.add("numbers", name, expects, "between", explain, values=values, low=low)
        return values

    def binary(self, name: str | None, sides: Sides) -> Binary | None:
        if name is None or name not in self.frame:
            return None
        # A re-checked sample may hold no positive, where the label itself does.
        seen = sides is LABEL and (self.table.positive_seen or name != self.settings.label)
        read = read_binary(self.frame[name], sides, self.settings, seen=seen)

        def explain() -> Problem:
            why = read.complaint or Problem("")
            tail = f"; this concerns {self.where(read.values == UNEXPECTED)}"
            return Problem(f'column "{name}" {why.stored}{tail}', f'column "{name}" {why}{tail}')

        expects = f"each value is known to be {sides.yes} or not"
        self.add("values", name, expects, "between", explain, values=read.values, low=BLANK, high=1)
        return read

    def groups(self) -> None:
        columns = [self.frame[name] for name in self.settings.groups if name in self.frame]
        count = None if self.out.count is None else np.nan_to_num(self.out.count, nan=1)

        def attempt(column: "pd.Series[Any]") -> Grouping | Problem:
            try:
                return group_column(column, self.settings, count)
            except InputError as error:
                return error.problems[0]

        # Hashing text is most of a large audit's time, and Arrow does it without the GIL.
        with ThreadPoolExecutor(cpu_count()) as pool:
            found = (pool.map if len(self.frame) > MANY_ROWS else map)(attempt, columns)
            for column, grouping in zip(columns, found, strict=True):
                self.expect_groups(str(column.name), grouping)

    def expect_groups(self, name: str, found: Grouping | Problem) -> None:
        if isinstance(found, Grouping):
            self.out.groupings[name] = found
            unknown = found.attribute.codes >= int(found.attribute.known.sum())
            self.expect_filled(name, unknown, self.settings.max_missing)
        faults = np.array([int(isinstance(found, Problem))])
        expects = "it puts people into groups"
        self.add("groups", name, expects, "between", lambda: found, values=faults, high=0)

    def people(self) -> None:
        name = self.settings.id
        if name is not None and name in self.frame:
            self.out.person = identities(self.frame[name], self.settings.missing)
            self.expect_filled(name, self.out.person < 0, 0)

    def expect_outcomes_filled(self) -> None:
        out, settings = self.out, self.settings
        due = None if self.table.unripe is None else ~self.table.unripe
        selected = None
        if settings.decision and out.decision:
            self.expect_filled(
                settings.decision, out.decision.values == BLANK, settings.max_missing
            )
            selected = out.decision.values == 1
        elif settings.score and out.score is not None:
            self.expect_filled(settings.score, np.isnan(out.score), settings.max_missing)
            selected = None if settings.threshold is None else out.score >= settings.threshold
        if settings.label and out.label:
            blank = out.label.values == BLANK
            # An outcome often exists only once someone is selected: a loan repaid, a visit made.
            if selected is not None and blank.any():
                among = selected if due is None else selected & due
                if self.share(blank, among) <= settings.max_missing < self.share(blank, due):
                    due = among
            self.expect_filled(settings.label, blank, settings.max_missing, due)

    def expect_filled(
        self, name: str, blank: Bools, limit: float, among: Bools | None = None
    ) -> None:
        count, counted = self.out.count, blank if among is None else blank[among]
        share = partial(self.share, blank, among)

        def explain() -> Problem:
            advice = "fill them in or raise --max-missing" if limit else "fill them in"
            return Problem(
                f'column "{name}" is blank in {self.where(blank)}, which is {share():.1%} where '
                f"at most {limit:.0%} may be: {advice}"
            )

        expects = f"at most {limit:.0%} are blank" if limit else "no value is blank"
        if count is not None and limit:  # The share of people, which one row can stand for.
            self.add(
                "blanks", name, expects, "between", explain, values=np.array([share()]), high=limit
            )
        else:
            values = counted.view(np.int8)
            self.add(
                "blanks",
                name,
                expects,
                "filled",
                explain,
                values=values,
                blank=counted,
                max_blank=limit,
            )

    def share(self, rows: Bools, among: Bools | None) -> float:
        """Of people, so that a count gives what repeated rows would."""
        people = np.ones(len(rows)) if self.out.count is None else np.nan_to_num(self.out.count)
        people = people if among is None else people * among
        return float(divide(people @ rows, people.sum()))

    def where(self, rows: Bools) -> str:
        total = int(rows.sum())
        first = self.table.place(int(rows.argmax()))
        if self.table.sample:  # Each row stands for many.
            return f"cells (first: {first})"
        return f"1 cell ({first})" if total == 1 else f"{total:,} cells (first: {first})"

    def add(self, *declared: Any, **data: Any) -> None:
        self.out.checks.append(Check(*declared, **data))
