"""Finds the rows of a sheet or text file that are not people: blanks, headers and totals."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand.core.arrays import Bools, Ints
from evenhand.errors import InputError
from evenhand.sources.batches import Batch, whole
from evenhand.sources.wanted import Wanted, header_key

_TOTAL_WORDS = (
    r"(?:grand |sub[ -]?)?(?:totals?|totale|totaal|totaux|gesamt|insgesamt|summe|合計|合计)"
)
_TOTAL = rf"^(?:.* )?{_TOTAL_WORDS}(?:[ :(].*)?$|^(?:sum|average|mean|overall):?$"
_LAST_ROWS = 10
_FEW_VALUES = 300
# What a cell can be. Any number from `_NAME` up is a column's name.
_PLAIN, _EMPTY, _TOTAL_LABEL, _NAME = range(4)


class _Cells:
    """Sorts the cells of a column into the kinds above."""

    def __init__(self, batch: Batch, wanted: Wanted) -> None:
        keys = dict.fromkeys(filter(None, map(header_key, batch.header)))
        self.known = {"": _EMPTY} | {key: kind for kind, key in enumerate(keys, _NAME)}
        # Where a row stands for many, "All" marks the margins of a pivot table.
        self.total = re.compile(_TOTAL + ("|^all$" if wanted.settings.count else ""))

    def kinds(self, column: pa.ChunkedArray) -> Ints:
        cells = whole(column)
        if not pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_encode()
        values = cells.dictionary.cast(pa.string())
        kinds = np.zeros(len(values) + 1, dtype=np.int16)
        kinds[-1] = _EMPTY
        near = np.arange(len(values))
        if len(values) > _FEW_VALUES:
            text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_ltrim(values, "\ufeff")))
            named = pc.is_in(text, pa.array(list(self.known)))
            near = np.flatnonzero(pc.or_(named, pc.match_substring_regex(text, self.total.pattern)))
        for index, key in zip(near, map(header_key, values.take(near).to_pylist()), strict=True):
            kinds[index] = self.kind(key)
        if not kinds[:-1].any() and not cells.null_count:
            return np.zeros(len(cells), dtype=np.int16)
        return np.asarray(kinds[cells.indices.fill_null(-1).to_numpy()])

    def kind(self, key: str) -> int:
        return _TOTAL_LABEL if self.total.match(key) else self.known.get(key, _PLAIN)


def without_furniture(
    batch: Batch, first: pa.ChunkedArray, wanted: Wanted, is_blank: Callable[[int], bool]
) -> Batch:
    """`first` is the leftmost column, where totals are labelled. `is_blank` sees a whole row."""
    settings = wanted.settings
    if not batch.columns or not len(batch.numbers):
        return batch
    cells = _Cells(batch, wanted)
    probes = [name for name in settings.groups if name in batch.columns] or [*batch.columns][:1]
    keep = np.ones(len(batch.numbers), dtype=bool)
    if settings.skip_rows:
        keep = ~np.isin(batch.row_numbers, settings.skip_rows)
    dropped = Counter({"in skip_rows": len(keep) - int(np.count_nonzero(keep))})
    rows = _suspects([batch.columns[name] for name in probes], first, cells)
    if len(rows := rows[keep[rows]]):
        names = list(batch.columns)
        kinds = np.array([cells.kinds(c.take(rows)) for c in (*batch.columns.values(), first)])
        blank = (kinds == _EMPTY).all(axis=0)
        blank[blank] = [is_blank(row) for row in rows[blank].tolist()]
        own = [cells.kind(header_key(name)) for name in names]
        headers = _headers(batch, rows, kinds, own)
        kinds[:, headers] = _PLAIN
        totals = _totals(batch, rows, kinds, [names.index(name) for name in probes], wanted)
        keep[rows[blank | headers | totals]] = False
        dropped["total row"] = int(totals.sum())
    if keep.all():
        return batch
    return replace(
        batch,
        columns={name: _filtered(column, keep) for name, column in batch.columns.items()},
        numbers=batch.row_numbers[keep],
        dropped=dropped + Counter(batch.dropped),
    )


def _suspects(probes: list[pa.ChunkedArray], first: pa.ChunkedArray, cells: _Cells) -> Ints:
    """Furniture shows in the group columns, which are cheap to search, or comes last."""
    oddest = cells.kinds(probes[0])
    for column in probes[1:]:
        np.maximum(oddest, cells.kinds(column), out=oddest)
    oddest[-_LAST_ROWS:] = np.maximum(oddest[-_LAST_ROWS:], _EMPTY)
    rows = np.flatnonzero(oddest > _PLAIN)
    return np.asarray(rows[(oddest[rows] > _EMPTY) | (cells.kinds(first.take(rows)) > _PLAIN)])


def _headers(batch: Batch, rows: Ints, kinds: Ints, own: list[int]) -> Bools:
    """The header again, as pasting files one below another leaves it."""
    # A column may itself be called Total.
    named = kinds >= _TOTAL_LABEL
    found = (named | (kinds == _EMPTY)).all(axis=0) & (named[:-1].sum(axis=0) >= min(2, len(own)))
    same = found & ((kinds[:-1] == np.array(own)[:, None]) | ~named[:-1]).all(axis=0)
    for index in np.flatnonzero(found & ~same & (kinds[:-1] >= _NAME).all(axis=0))[:100]:
        if len(set(kinds[:-1, index])) == len(own):
            raise InputError(
                f"{batch.place(rows[index])} is a second header, with the columns in another "
                "order: save each table as a file of its own, and name their folder"
            )
    return np.asarray(same)


def _totals(batch: Batch, rows: Ints, kinds: Ints, probes: list[int], wanted: Wanted) -> Bools:
    settings, labelled = wanted.settings, kinds == _TOTAL_LABEL
    totals: Bools = labelled.any(axis=0) & (settings.total_rows != "keep")
    if not settings.count:
        # A complete row is a person, unless nobody else has its label: a disability can be total.
        alone = labelled[probes].any(axis=0)
        totals &= (kinds[:-1] == _EMPTY).any(axis=0) | (alone & (alone.sum() == 1))
    if totals.any() and settings.total_rows == "refuse":
        index = totals.argmax()
        columns = [*(f'column "{name}"' for name in batch.columns), "column 1"]
        raise InputError(
            f"{batch.place(rows[index])}, {columns[labelled[:, index].argmax()]}: this looks like "
            "a total of other rows: set --total-rows to skip, or to keep if it stands for people"
        )
    return totals


def _filtered(column: pa.ChunkedArray, keep: Bools) -> pa.ChunkedArray:
    """Values that only the furniture had must not linger among a column's codes."""
    kept = column.filter(keep)
    coded = pa.types.is_dictionary(kept.type)
    return kept.cast(pa.string()).dictionary_encode() if coded else kept
