"""A way of dividing rows into groups, and the crossing of several."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.values import group_key
from evenhand.core.words import listed
from evenhand.errors import InputError, suggest

ALL = "all"
UNKNOWN = "(unknown)"
JOINER = " & "
MAX_INTERSECTION_CELLS = 100_000


@dataclass(frozen=True)
class Attribute:
    name: str
    levels: tuple[str, ...]
    """Group names in display order. `(unknown)` is last, when there is one."""
    codes: Ints
    """Each row's position in `levels`, in as small a type as fits: widen before arithmetic."""

    @cached_property
    def known(self) -> Bools:
        return np.array([level != UNKNOWN for level in self.levels], dtype=bool)

    def code(self, group: str, setting: str) -> int:
        """The code of a group that a setting names, in any spelling."""
        return level_code(self.name, self.levels, group, setting)

    def take(self, rows: Bools | Ints) -> Self:
        return replace(self, codes=self.codes[rows])

    def total(self, values: Floats | Bools | Ints | None = None) -> Floats:
        """Each group's sum of `values`, or its number of rows."""
        return np.bincount(self.codes, values, len(self.levels)).astype(np.float64)


def level_code(attribute: str, levels: Sequence[str], group: str, setting: str) -> int:
    wanted = group_key(group)
    for code, level in enumerate(levels):
        if group_key(level) == wanted and level != UNKNOWN:
            return code
    near = suggest(group, levels) or f": it has {listed(levels, 10)}"
    raise InputError(f'{setting} names "{group}", which is not a group in "{attribute}"{near}')


def combine(codes: Sequence[Ints], sizes: Sequence[int]) -> tuple[Ints, Ints]:
    """Numbers the combinations of codes: each row's number, and each number's codes.

    Some numbers may go unused, but there are never many more of them than rows.
    """
    rows = len(codes[0])
    # Narrow integers are several times quicker to multiply and add.
    bound = prod(sizes)
    keys: Ints = codes[0].astype(np.uint16 if bound < min(2**16, max(rows // 8, 4096)) else np.intp)
    parts: Ints = np.arange(sizes[0])[:, None]
    for column, size in zip(codes[1:], sizes[1:], strict=True):
        np.multiply(keys, size, out=keys)
        np.add(keys, column, out=keys, casting="unsafe")
        if len(parts) * size <= max(rows // 8, 4096):
            seen = np.arange(len(parts) * size)
        else:
            keys, seen = pd.factorize(keys.astype(np.intp, copy=False), sort=True)
        parts = np.column_stack([parts[seen // size], seen % size])
    return keys.astype(np.intp, copy=False), parts


def cross(attributes: Sequence[Attribute]) -> Attribute:
    """The combinations that occur. A row that is unknown in any part is unknown in the whole."""
    if len(attributes) == 1:
        return attributes[0]
    name = JOINER.join(attribute.name for attribute in attributes)
    keys, parts = combine([a.codes for a in attributes], [len(a.levels) for a in attributes])
    occurs = np.bincount(keys, minlength=len(parts)) > 0
    named = occurs.copy()
    for attribute, codes in zip(attributes, parts.T, strict=True):
        named &= attribute.known[codes]
    if named.sum() > MAX_INTERSECTION_CELLS:
        raise InputError(
            f'"{name}" has {named.sum():,} groups, past the limit of {MAX_INTERSECTION_CELLS:,}: '
            "list fewer intersections, or use coarser groups"
        )
    words = [
        [a.levels[code] for a, code in zip(attributes, combination, strict=True)]
        for combination in parts[named].tolist()
    ]
    levels = _joined(words) + ([UNKNOWN] if (occurs & ~named).any() else [])
    position = np.where(named, np.cumsum(named) - 1, len(words))
    return Attribute(name, tuple(levels), position[keys])


def _joined(words: list[list[str]]) -> list[str]:
    """Parts are quoted where two combinations would otherwise read alike."""
    plain = [JOINER.join(parts) for parts in words]
    uses = Counter(plain)
    return [
        name if uses[name] == 1 else JOINER.join(f'"{part}"' for part in parts)
        for name, parts in zip(plain, words, strict=True)
    ]
