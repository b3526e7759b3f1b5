"""Declares the schema checks, each with the words for its failure."""

from functools import partial

import numpy as np

from evenhand.core.arrays import Bools, Floats, Ints, divide
from evenhand.core.checks import LARGEST, Check, outside
from evenhand.core.outcomes import UNEXPECTED, Binary, Sides
from evenhand.core.population import BLANK
from evenhand.core.table import Table
from evenhand.errors import Problem, suggest


class Schema:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.checks: list[Check] = []
        self.count: Floats | None = None
        """What each row stands for, once that is known to be sound."""

    def rows(self) -> None:
        empty = Problem(f"{self.table.source} has no rows to audit")
        self.checks.append(
            Check("rows", None, "the table has rows", "rows", lambda: empty, self._any_cells())
        )

    def column(self, name: str) -> None:
        def explain() -> Problem:
            # In a file with no header row, the header is a person's row: never store it.
            stored, header = f'column "{name}" is not in {self.table.source}', self.table.header
            listed = f": its columns are {', '.join(header[:30])}" if header else ""
            return Problem(stored, stored + (suggest(name, header) or listed))

        values = self._any_cells() if name in self.table.frame else None
        self.checks.append(Check("column", name, "it exists", "exists", explain, values))

    def numbers(self, name: str, values: Floats, kind: str, low: float) -> None:
        def explain() -> Problem:
            return Problem(
                f'column "{name}" has {self._where(outside(values, low, LARGEST))} that should be '
                f"{kind}: correct them, or list a value that means unknown with --missing"
            )

        expects = f"each value is {kind}"
        self.checks.append(Check("numbers", name, expects, "between", explain, values, low=low))

    def binary(self, name: str, read: Binary, sides: Sides) -> None:
        def explain() -> Problem:
            why = read.complaint or Problem("")
            tail = f"; this concerns {self._where(read.values == UNEXPECTED)}"
            return Problem(f'column "{name}" {why.stored}{tail}', f'column "{name}" {why}{tail}')

        expects = f"each value is known to be {sides.yes.replace('_', ' ')} or not"
        self.checks.append(
            Check("values", name, expects, "between", explain, read.values, low=BLANK, high=1)
        )

    def groups(self, name: str, problem: Problem | None) -> None:
        faults, expects = np.array([int(problem is not None)]), "it puts people into groups"
        told = problem or Problem("")
        self.checks.append(Check("groups", name, expects, "between", lambda: told, faults, high=0))

    def filled(self, name: str, blank: Bools, limit: float, among: Bools | None = None) -> None:
        def explain() -> Problem:
            advice = "fill them in or raise --max-missing" if limit else "fill them in"
            return Problem(
                f'column "{name}" is blank in {self._where(blank)}, which is '
                f"{self.share(blank, among):.1%} where at most {limit:.0%} may be: {advice}"
            )

        expects = f"at most {limit:.0%} are blank" if limit else "no value is blank"
        declare = partial(Check, "blanks", name, expects, explain=explain)
        if self.count is not None and limit:  # The share of people, which one row can stand for.
            check = declare(kind="between", values=np.array([self.share(blank, among)]), high=limit)
        else:
            cells = blank if among is None else blank[among]
            check = declare(kind="filled", values=cells.view(np.int8), blank=cells, max_blank=limit)
        self.checks.append(check)

    def share(self, rows: Bools, among: Bools | None) -> float:
        """Of people, so that a count gives what repeated rows would."""
        people = np.ones(len(rows)) if self.count is None else self.count
        people = people if among is None else people * among
        return float(divide(people @ rows, people.sum()))

    def _any_cells(self) -> Ints:
        return np.zeros(len(self.table.frame), dtype=np.int8)

    def _where(self, rows: Bools) -> str:
        total, first = int(rows.sum()), self.table.place(int(rows.argmax()))
        if self.table.sample:  # Each row stands for many.
            return f"cells (first: {first})"
        return f"1 cell ({first})" if total == 1 else f"{total:,} cells (first: {first})"
