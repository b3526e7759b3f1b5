"""Fictional tables with a known bias. Each module has a `SCENARIO`, and a name in `NAMES`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from evenhand.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

NAMES = (
    *("subscribers", "hiring", "representation", "lending", "base-rates"),
    *("salary", "proxy", "survivorship", "aggregation"),
)
MIN_ROWS, MAX_ROWS = 10, 20_000_000


@dataclass(frozen=True)
class Generated:
    frame: "pd.DataFrame"
    population: dict[str, dict[str, float]] = field(default_factory=dict)
    """The `population` setting, when the generator knows of people who left no row."""


@dataclass(frozen=True)
class Scenario:
    about: str
    """One sentence on what it shows."""
    draw: Callable[[int, int, float], Generated]
    """Takes the rows, the seed and the strength of the bias: 0 for none, 1 as documented."""
    rows: int
    seed: int
    settings: dict[str, Any]
    """The defaults of a study of it."""

    def generate(
        self, rows: int | None = None, seed: int | None = None, bias: float = 1
    ) -> Generated:
        rows = self.rows if rows is None else rows
        seed = self.seed if seed is None else seed
        if not MIN_ROWS <= rows <= MAX_ROWS:
            raise InputError(f"rows must be from {MIN_ROWS} to {MAX_ROWS:,}")
        if not 0 <= seed < 2**32:
            raise InputError(f"seed must be from 0 to {2**32 - 1}")
        if not 0 <= bias <= 10:
            raise InputError("bias must be from 0 to 10")
        return self.draw(rows, seed, bias)


def scenario(name: str) -> Scenario:
    if name not in NAMES:
        near = suggest(name, NAMES) or f": choose from {', '.join(NAMES)}"
        raise InputError(f'there is no scenario "{name}"{near}')
    found: Scenario = import_module(f"{__name__}.{name.replace('-', '_')}").SCENARIO
    return found
