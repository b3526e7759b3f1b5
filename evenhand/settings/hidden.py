"""Where to look for harm that group averages hide."""

from pydantic import Field

from evenhand.settings.base import Several, named
from evenhand.settings.columns import ColumnSettings
from evenhand.settings.limits import CheckedMetric

MAX_SEARCH = 40


class HiddenHarmSettings(ColumnSettings):
    strata: str | None = Field(None, description="a column to compare within (job, product)")
    controls: Several[str] = Field(
        [], description="numeric columns to hold equal by regression (income, years of service)"
    )
    search: Several[str] = Field([], description="columns in which to look for badly served slices")
    search_metrics: Several[CheckedMetric] = Field(
        [],
        description="the rates by which a slice is served worse; by default those in `metrics`, "
        "or else recall and false_positive_rate, or with no label selection_rate",
    )
    search_depth: int = Field(3, ge=1, le=3, description="the most columns that define a slice")
    score_is_probability: bool = Field(
        True,
        description="false if scores between 0 and 1 are only ranks, so that they get no Brier "
        "score or calibration error",
    )
    tradeoff_share: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="the share of each group that is selected when the trade-offs equalise "
        "selection rates; the audited share if unset",
    )
    similarity_rows: int = Field(
        30_000, ge=100, description="the most people among whom similar ones are looked for"
    )

    def columns(self) -> list[str]:
        return [*super().columns(), *named(self.strata), *self.controls, *self.search]

    def problems(self) -> list[str]:
        found = super().problems()
        roles = {self.decision: "is the decision", self.id: "identifies people"}
        roles[self.count] = "holds repeat counts"
        lists = {"strata": named(self.strata), "controls": self.controls, "search": self.search}
        for setting, columns in lists.items():
            barred = roles | ({self.label: "is the label"} if setting == "search" else {})
            found += [
                f'{setting} names "{column}", which {barred[column]}: choose another column'
                for column in columns
                if column in barred
            ]
            if len(set(columns)) < len(columns):
                found.append(f"{setting} names a column twice")
        held = [*named(self.strata), *self.controls]
        if self.groups and set(self.groups) <= set(held):
            found.append("strata and controls name every group column, so none is left to compare")
        if len(self.search) > MAX_SEARCH:
            found.append(f"search names {len(self.search)} columns, past the limit of {MAX_SEARCH}")
        if self.search_metrics and not self.search:
            found.append("search_metrics needs columns to search: name them with --search")
        if {"base_rate", "equalized_odds"} & set(self.search_metrics):
            found.append("search_metrics takes single rates of the decisions, such as recall")
        if self.label is None and set(self.search_metrics) - {"selection_rate"}:
            found.append("search_metrics needs outcomes: name their column with --label")
        return found
