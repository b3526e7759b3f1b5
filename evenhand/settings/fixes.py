"""Which fixes to compare, and what they must achieve."""

from typing import Literal

from pydantic import Field

from evenhand.settings.base import Several
from evenhand.settings.columns import ColumnSettings

MethodName = Literal[
    "common_threshold",
    "refit",
    "drop_group",
    "drop_proxies",
    "reweight_group",
    "reweight_group_label",
    "resample",
    "alternative_search",
    "decorrelate",
    "deterministic_thresholds",
    "thresholds",
    "adversarial",
    "reductions",
]
ConstraintName = Literal[
    "equalized_odds", "demographic_parity", "equal_opportunity", "predictive_parity", "target_rate"
]


class FixSettings(ColumnSettings):
    methods: Several[MethodName] = Field(
        [], description="for `mitigate`: the fixes to try; by default all that apply"
    )
    constraints: Several[ConstraintName] = Field(
        [],
        description="what the fixes must make equal, the most important first; by default "
        "equalized_odds, demographic_parity, equal_opportunity and predictive_parity",
    )
    fix_attributes: Several[str] = Field(
        [],
        description="the group columns, or intersections such as `race & sex`, whose gaps to "
        "close, each in turn; by default every group column",
    )
    target_rate: float | None = Field(
        None, gt=0, lt=1, description="the share of every group that thresholds should select"
    )
    false_positive_cost: float | None = Field(
        None, gt=0, description="what a fix pays for a wrong selection; 1 if unset"
    )
    false_negative_cost: float | None = Field(
        None,
        gt=0,
        description="what a fix pays for a missed positive; if unset, 1, or what the current "
        "threshold implies when the system is no more accurate than treating everyone alike",
    )
    accuracy_margin: float = Field(
        0.01,
        ge=0,
        le=1,
        description="how much less accurate a simpler fix may be and still be recommended",
    )

    def problems(self) -> list[str]:
        found = super().problems()
        audited = [" & ".join(columns) for columns in self.crossings()]
        found += [
            f'fix_attributes names "{name}", which is not audited: choose from {", ".join(audited)}'
            for name in self.fix_attributes
            if name not in audited
        ]
        if "target_rate" in self.constraints and self.target_rate is None:
            found.append("the constraint target_rate needs a share: give it with --target-rate")
        if self.label is None:
            found += [
                f"{name} needs outcomes: name their column with --label"
                for name in self.constraints
                if name not in ("demographic_parity", "target_rate")
            ]
        return found
