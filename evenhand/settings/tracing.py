"""What is known beyond the table: the population, the capacity to act and re-checked labels."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from evenhand.settings.base import Several, named
from evenhand.settings.columns import ColumnSettings


def _capacity(value: object) -> int | str:
    """A whole number of cases, or a share written with its per cent sign."""
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = 0
    if text.endswith("%") and 0 < number <= 100:
        return text
    if not text.endswith("%") and number >= 1 and number.is_integer():
        return int(number)
    raise ValueError('give a whole number of cases, or a share such as "5%"')


def _share(value: object) -> object:
    is_percentage = isinstance(value, str) and value.endswith("%")
    return f"{str(value)[:-1].strip()}e-2" if is_percentage else value


class TracingSettings(ColumnSettings):
    capacity: Several[Annotated[int | str, BeforeValidator(_capacity)]] = Field(
        [], description="numbers of cases, or shares such as `5%`, that can be acted on"
    )
    capacity_per: str | None = Field(
        None, description="a column, such as a site or a week, whose values each get the capacity"
    )
    population: dict[str, dict[str, Annotated[float, Field(ge=0), BeforeValidator(_share)]]] = (
        Field(
            {},
            description="per group column, each group's true count, or its share as `0.3` or `30%`",
        )
    )
    focus: dict[str, str] = Field(
        {},
        max_length=1,
        description="the group to stress, as `{column = group}`; the worst served by default",
    )
    verified_label: str | None = Field(
        None, description="a column with the re-checked outcome of some rows, blank in the rest"
    )
    under_recording: Annotated[float, Field(ge=0, le=0.9)] | None = Field(
        None,
        description="the share of a group's true positives that the record may miss; in a study, "
        "`miss_rate`",
    )

    def columns(self) -> list[str]:
        return [*super().columns(), *named(self.capacity_per, self.verified_label)]

    def problems(self) -> list[str]:
        found = super().problems() + self.outside_groups("population", list(self.population))
        found += self.outside_groups("focus", list(self.focus))
        found += [
            f'the population of "{column}" adds up to nothing'
            for column, sizes in self.population.items()
            if not sum(sizes.values())
        ]
        if self.verified_label and not self.label:
            found.append("verified_label needs the recorded outcome too: name it with --label")
        if self.capacity_per and not self.capacity:
            found.append("capacity_per needs a capacity: give one with --capacity")
        return found
