"""Privacy, hard rules, and whether to use a model at all."""

from pydantic import Field

from evenhand.settings.base import Several
from evenhand.settings.columns import ColumnSettings


class PrudenceSettings(ColumnSettings):
    epsilons: Several[float] = Field([0.1, 0.5, 1, 5, 10, 100], description="privacy budgets")
