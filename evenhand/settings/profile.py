"""Hiring and lending profiles, and the facts that only the auditor knows."""

from datetime import date
from typing import Literal

from pydantic import Field

from evenhand.settings.base import Several
from evenhand.settings.columns import ColumnSettings

_ONLY_UNDER = {"exclusion_reason": "ll144", "prices": "lending", "impact_limit": "lending"}


class ProfileSettings(ColumnSettings):
    profile: Literal["ll144", "four-fifths", "lending"] | None = Field(
        None, description="adds the tables that a rule asks for"
    )
    auditor: str | None = Field(None, description="under a profile, who carried out the audit")
    tool_name: str | None = Field(
        None, description="under a profile, the tool, procedure or product that was audited"
    )
    data_explanation: str | None = Field(
        None, description="under a profile, where the data came from and what it covers"
    )
    audit_date: date | None = Field(
        None, description="under a profile, the audit's date, if not the day of the run"
    )
    distribution_date: date | None = Field(
        None, description="under `ll144`, the day on which the employer began to use the tool"
    )
    exclusion_reason: str | None = Field(
        None,
        description="under `ll144`, the auditor's justification for leaving categories under 2% "
        "of the data out of the impact ratios; without one, none is left out",
    )
    prices: Several[str] = Field(
        [], description="under `lending`, columns such as a rate or a fee, to compare by group"
    )
    impact_limit: float | None = Field(
        None,
        gt=0,
        le=1,
        description="under `lending`, the adverse impact ratio below which a group is pointed "
        "out; 0.8 if unset",
    )

    def columns(self) -> list[str]:
        return [*super().columns(), *self.prices]

    def problems(self) -> list[str]:
        found = super().problems() + [
            f"{name} applies only with --profile {profile}"
            for name, profile in _ONLY_UNDER.items()
            if getattr(self, name) and self.profile != profile
        ]
        if self.profile == "ll144" and self.weight:
            found.append("ll144 counts applicants, so it takes no weight: for repeats, use --count")
        return found
