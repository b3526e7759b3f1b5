"""The gates, and the limits that gaps are held to."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from evenhand.settings.base import Several, Share, Strict
from evenhand.settings.columns import ColumnSettings

CheckedMetric = Literal[
    "selection_rate",
    "accuracy",
    "recall",
    "precision",
    "false_positive_rate",
    "false_negative_rate",
    "specificity",
    "negative_predictive_value",
    "false_discovery_rate",
    "false_omission_rate",
    "base_rate",
    "equalized_odds",
]
ODDS_METRICS = ("recall", "false_positive_rate")
DEFAULT_RATIOS = {"selection_rate": 0.8, "recall": 0.5, "false_positive_rate": 0.5}
Bound = Annotated[float, Field(gt=0, le=1)]


class Limit(Strict):
    max_gap: Bound | None = None
    min_ratio: Bound | None = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.max_gap is None and self.min_ratio is None:
            raise ValueError("set max_gap, min_ratio or both")
        return self


class LimitSettings(ColumnSettings):
    min_size: int = Field(50, ge=1, description="smaller groups stay out of every gap")
    small_groups: Literal["exclude", "fail"] = Field(
        "exclude", description="whether a group under `min_size` is left out or stops the run"
    )
    min_shown: int = Field(10, ge=1, description="smaller groups show their size only")
    max_missing: Share = Field(
        0.5, description="the largest share of blanks that the gate allows in a column"
    )
    expectations: list[dict[str, JsonValue]] = Field(
        [], description="your own Great Expectations checks: each a `type` and its arguments"
    )
    metrics: Several[CheckedMetric] = Field(
        [],
        description="the gaps that are checked; by default selection_rate and, with a label, "
        "recall and false_positive_rate",
    )
    tolerance: Bound = Field(0.1, description="the gap at which a checked metric is over its limit")
    checks: dict[CheckedMetric, Limit] = Field(
        {}, description="per metric, a `max_gap`, a `min_ratio` or both, in place of its defaults"
    )
    reference: dict[str, str] = Field(
        {}, description="per group column, the group that the others are compared with"
    )
    fail_on: Literal["breach", "inconclusive", "never"] = Field(
        "breach", description="the verdict from which an audit exits with status 3"
    )

    @property
    def gap_size(self) -> int:
        """The smallest group in a gap. A gap gives rates away, so `min_shown` counts too."""
        return max(self.min_size, self.min_shown)

    def limits(self) -> dict[str, Limit]:
        """Each checked metric's limit. Equalized odds stands for the two rates that it spans."""
        default = list(DEFAULT_RATIOS) if self.label else ["selection_rate"]
        limits: dict[str, Limit] = {}
        for name in self.metrics or default:
            for metric in _spanned(name):
                limits[metric] = Limit(max_gap=self.tolerance, min_ratio=DEFAULT_RATIOS.get(metric))
        for name in sorted(self.checks, key=lambda name: name != "equalized_odds"):
            limits |= dict.fromkeys(_spanned(name), self.checks[name])
        return limits

    def fails(self, verdict: str) -> bool:
        """Whether an audit with this verdict has reached `fail_on`."""
        return self.fail_on != "never" and verdict in ("breach", self.fail_on)

    def columns(self) -> list[str]:
        found = super().columns()
        for expectation in self.expectations:
            nested = expectation.get("kwargs")
            arguments = nested if isinstance(nested, dict) else expectation
            listed = arguments.get("column_list")
            names = [arguments.get(key) for key in ("column", "column_A", "column_B")]
            names += listed if isinstance(listed, list) else []
            found += [name for name in names if isinstance(name, str)]
        return found

    def problems(self) -> list[str]:
        found = super().problems() + self.outside_groups("reference", list(self.reference))
        if self.label is None:
            found += [
                f"{metric} needs outcomes: name their column with --label"
                for metric in dict.fromkeys([*self.metrics, *self.checks])
                if metric != "selection_rate"
            ]
        return found


def _spanned(metric: str) -> tuple[str, ...]:
    return ODDS_METRICS if metric == "equalized_odds" else (metric,)
