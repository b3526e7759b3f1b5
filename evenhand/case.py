"""Everything that an analysis may look at."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from evenhand.core.attribute import Attribute
from evenhand.core.counts import Counts
from evenhand.core.focus import Focus, choose_focus
from evenhand.core.judgement import Judgement
from evenhand.core.population import Population
from evenhand.core.reading import Reading
from evenhand.core.section import Section
from evenhand.core.spread import Spread, on_threads
from evenhand.settings import Settings

if TYPE_CHECKING:
    from evenhand.models.trained import Trained


@dataclass(frozen=True)
class Case:
    settings: Settings
    reading: Reading
    """The whole table: `reading.population` has every usable row."""
    population: Population
    """The rows being judged. In a study: the held-out rows, with the model's decisions."""
    counts: Counts
    judgement: Judgement
    model: "Trained | None" = None
    spread: Spread = on_threads
    """Prefect tasks in a flow, threads in a Python call."""
    earlier: dict[str, Section] = field(default_factory=dict)
    """The sections finished so far, by key."""

    @cached_property
    def focus(self) -> Focus:
        """Raises `NotRun` when no group is named and none can be told to be worst served."""
        return choose_focus(self.judgement, self.settings)

    @cached_property
    def attributes(self) -> list[Attribute]:
        """The group columns of `population`, then their intersections."""
        return [self.population.attribute(names) for names in self.settings.crossings()]
