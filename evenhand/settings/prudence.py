"""Privacy, hard rules, and whether to use a model at all."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evenhand.errors import suggest
from evenhand.settings.base import Several, Strict, Value, named
from evenhand.settings.modelling import ModelSettings

EPSILONS = (0.1, 0.5, 1.0, 5.0, 10.0, 100.0)
LEAST_EPSILON, MOST_EPSILON = 1e-4, 1e12
MAX_TERMS = 200
WHY_DECLARED = (
    "a range or a list of values taken from the data would give away the people at its edges, so "
    "declare what is possible from what you know without looking"
)
Fact = Literal[
    "legal_rule",
    "catastrophic_errors",
    "unjust_labels",
    "reasons_owed",
    "needs_judgement",
    "known_patterns",
    "shifting_patterns",
    "high_volume",
]


class Condition(Strict):
    """Tests on one column, all of which must hold."""

    under: float | None = None
    at_most: float | None = None
    over: float | None = None
    at_least: float | None = None
    one_of: Several[Value] = Field([])
    none_of: Several[Value] = Field([])
    blank: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_values(cls, given: object) -> object:
        return {"one_of": given} if isinstance(given, list | str | int | float) else given

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        tests = self.model_dump(exclude_defaults=True)
        if not tests:
            raise ValueError(f"a condition needs one of {', '.join(type(self).model_fields)}")
        if self.blank and len(tests) > 1:
            raise ValueError("a blank cell can meet no other test")
        return self


class Rule(Strict):
    name: str = Field(min_length=1)
    when: dict[str, Condition] = Field(min_length=1)
    then: Literal["selected", "not_selected"]
    severity: Literal["critical", "warning"] = "critical"


def _split(values: object) -> object:
    return values.split(",") if isinstance(values, str) else values


class PrudenceSettings(ModelSettings):
    bounds: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]] = Field(
        {},
        description="per numeric feature, its lowest and highest possible value, known without "
        "looking at the data; turns on the privacy sweep",
    )
    categories: dict[str, Annotated[list[Value], BeforeValidator(_split), Field(min_length=1)]] = (
        Field({}, description="per other feature, its possible values, for the privacy sweep")
    )
    epsilons: Several[Annotated[float, Field(ge=LEAST_EPSILON, le=MOST_EPSILON)]] = Field(
        [],
        max_length=20,
        description="the privacy budgets to compare; 0.1, 0.5, 1, 5, 10 and 100 by default",
    )
    privacy_target: str | None = Field(
        None, description="a numeric column for the privacy sweep to predict, in place of the label"
    )
    privacy_draws: int = Field(
        20, ge=2, le=1000, description="how many private models the sweep fits at each ε"
    )
    membership_limit: float = Field(
        0.53,
        gt=0.5,
        lt=1,
        description="how often an attacker may tell training rows from others; 0.5 is guessing",
    )
    rules: list[Rule] = Field(
        [],
        max_length=100,
        description="hard rules for every row: each a `name`, conditions under `when`, and "
        "`then`, which is `selected` or `not_selected`",
    )
    facts: Several[Fact] = Field(
        [], description="what is true of the decision, for advice on whether to use a model"
    )
    simpler_margin: float = Field(
        0.01, gt=0, lt=1, description="the accuracy that a simpler method may lose and be as good"
    )

    @property
    def wants_privacy(self) -> bool:
        return bool(self.bounds or self.categories or self.epsilons or self.privacy_target)

    def columns(self) -> list[str]:
        tested = [column for rule in self.rules for column in rule.when]
        return [*super().columns(), *named(self.privacy_target), *tested]

    def problems(self) -> list[str]:
        found = super().problems()
        if len({rule.name for rule in self.rules}) < len(self.rules):
            found.append("two rules have the same name")
        return found + self._privacy_problems() if self.wants_privacy else found

    def _privacy_problems(self) -> list[str]:
        target = named(self.privacy_target)
        found = []
        if not self.features:
            return ["the privacy sweep needs the model's inputs: name them with --features"]
        if not (self.label or target):
            found.append("the privacy sweep needs --label, or a number as --privacy-target")
        if self.privacy_target in self.features:
            found.append("privacy_target is also a feature: take it out of features")
        declared = {*self.bounds, *self.categories}
        lacking = [name for name in self.features if name not in declared]
        lacking += [name for name in target if name not in self.bounds]
        if lacking:
            names = ", ".join(f'"{name}"' for name in lacking)
            found.append(
                f"privacy needs bounds for {names}: {WHY_DECLARED}. Give --bounds COLUMN=LOW,HIGH "
                "for a number and --categories COLUMN=A,B for any other feature"
            )
        for name in sorted(declared - {*self.features, *target}):
            found.append(
                f'"{name}" has bounds or categories, and is not a feature'
                + suggest(name, self.features)
            )
        terms = len(self.bounds) + sum(map(len, self.categories.values()))
        if terms > MAX_TERMS:
            found.append(
                f"bounds and categories declare {terms:,} terms, past the limit of {MAX_TERMS}: "
                "leave out rare categories, which the noise would drown"
            )
        for name, (low, high) in self.bounds.items():
            if not 0 < high - low < float("inf"):
                found.append(f'the bounds of "{name}" must be the lower, then the higher')
            if name in self.categories:
                found.append(f'"{name}" has both bounds and categories: keep one')
        return found
