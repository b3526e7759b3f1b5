"""Which columns hold the groups, outcomes and decisions, and how to read their values."""

from itertools import combinations, pairwise

from pydantic import Field

from evenhand.errors import suggest
from evenhand.settings.base import Area, Several, Value, named


class ColumnSettings(Area):
    name: str | None = Field(
        None, description="the audit's name in history and Prefect; the data's stem if unset"
    )
    groups: Several[str] = Field([], description="columns that define groups; required")
    intersections: bool | list[list[str]] = Field(
        False, description="true for all pairs of group columns, or lists of group columns"
    )
    bins: dict[str, Several[float]] = Field(
        {},
        description="per numeric group column, edges; an edge belongs to the bin below it. "
        "Quartiles past 20 distinct values, unless the list is empty",
    )
    label: str | None = Field(None, description="the outcome column")
    positive: Several[Value] = Field(
        [], description="the label's positive values; known only for 0/1, true/false and yes/no"
    )
    negative: Several[Value] = Field(
        [], description="the label's negative values; when set, any other value fails the gate"
    )
    decision: str | None = Field(None, description="the decision column")
    selected: Several[Value] = Field(
        [], description="the decision's values that mean selected; known as for `positive`"
    )
    not_selected: Several[Value] = Field(
        [], description="the decision's other values; when set, any further value fails the gate"
    )
    score: str | None = Field(None, description="a score column")
    threshold: float | None = Field(
        None, description="with no decision column, selected means score ≥ threshold"
    )
    favourable: bool | None = Field(
        None, description="whether being selected is good for the person; neutral wording if unset"
    )
    count: str | None = Field(None, description="a column that says how often each row repeats")
    weight: str | None = Field(None, description="a column of survey weights")
    id: str | None = Field(
        None, description="a column that identifies the person, when one can have several rows"
    )
    missing: Several[Value] = Field(
        [], description="values that mean unknown, besides an empty cell"
    )
    seed: int = Field(0, ge=0, lt=2**32, description="fixes all randomness except privacy noise")

    def crossings(self) -> list[tuple[str, ...]]:
        """The columns of each audited attribute: every group column, then the intersections."""
        singles: list[tuple[str, ...]] = [(column,) for column in self.groups]
        if isinstance(self.intersections, bool):
            return singles + (list(combinations(self.groups, 2)) if self.intersections else [])
        distinct = {frozenset(columns): tuple(columns) for columns in self.intersections}
        return singles + list(distinct.values())

    def columns(self) -> list[str]:
        roles = named(self.label, self.decision, self.score, self.count, self.weight, self.id)
        return [*super().columns(), *self.groups, *roles]

    def outside_groups(self, setting: str, columns: list[str]) -> list[str]:
        """A problem for each column that `setting` names and `groups` does not."""
        return [
            f'{setting} names "{column}", which is not in groups{suggest(column, self.groups)}'
            for column in columns
            if column not in self.groups
        ]

    def problems(self) -> list[str]:
        found = super().problems()
        if not self.groups:
            found.append("no groups: name the columns that define them with --group")
        if len(set(self.groups)) < len(self.groups):
            found.append("groups names a column twice")
        if "all" in self.groups:
            found.append('"all" stands for the whole table: rename that group column')
        if not isinstance(self.intersections, bool):
            for columns in self.intersections:
                found += self.outside_groups("intersections", columns)
                if len(set(columns)) < max(2, len(columns)):
                    found.append("an intersection needs two or more different columns")
        names = [" & ".join(columns) for columns in self.crossings()]
        if len(set(names)) < len(set(self.crossings())):
            found.append("a group column is named like an intersection: rename the column")
        for column, edges in self.bins.items():
            if any(low >= high for low, high in pairwise(edges)):
                found.append(f'the bins of "{column}" must rise from edge to edge')
        if (self.positive or self.negative) and self.label is None:
            found.append("positive and negative need a label column: name it with --label")
        if (self.selected or self.not_selected) and self.decision is None:
            found.append("selected needs a decision column: name it with --decision")
        return found
