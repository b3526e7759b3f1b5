"""Finds the rows of a sheet or text file that are not people: blanks, headers and totals."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand.core.arrays import Bools
from evenhand.errors import InputError
from evenhand.sources.batches import Batch
from evenhand.sources.wanted import Wanted, header_key

_TOTAL_WORDS = (
    r"(?:grand |sub[ -]?)?(?:totals?|totale|totaal|totaux|gesamt|insgesamt|summe|合計|合计)"
)
_TOTAL = rf"^(?:.* )?{_TOTAL_WORDS}(?:[ :(].*)?$|^(?:sum|average|mean|overall):?$"
_LAST_ROWS = 10


def without_furniture(
    batch: Batch, first: pa.ChunkedArray, wanted: Wanted, is_blank: Callable[[int], bool]
) -> Batch:
    """`first` is the leftmost column, where totals are labelled. `is_blank` sees a whole row."""
    settings = wanted.settings
    if not batch.columns or not len(batch.numbers):
        return batch
    names = pa.array([key for key in map(header_key, batch.header) if key], pa.string())
    # Where a row stands for many, "All" marks the margins of a pivot table.
    total = _TOTAL + ("|^all$" if settings.count else "")

    def is_odd(text: pa.Array) -> pa.Array:
        named = pc.or_(pc.is_in(text, names), pc.match_substring_regex(text, total))
        return pc.or_(named, pc.equal(text, ""))

    # Such rows show in the group columns, which are cheap to search. Only they get a closer look.
    probes = [name for name in settings.groups if name in batch.columns] or [*batch.columns][:1]
    suspect = reduce(np.logical_or, (_where(batch.columns[name], is_odd) for name in probes))
    suspect[-_LAST_ROWS:] = True
    skipped = np.isin(_numbers(batch), settings.skip_rows) if settings.skip_rows else None
    rows = np.flatnonzero(suspect if skipped is None else suspect & ~skipped)
    cells = {name: column.take(rows) for name, column in batch.columns.items()}
    labels = [*cells.items(), (None, first.take(rows))]

    def each(test: Callable[[pa.Array], pa.Array]) -> Bools:
        """A row for each column that was read, and last for the leftmost."""
        return np.array([_where(column, test) for _, column in labels])

    empty = each(lambda text: pc.equal(text, ""))
    blank = empty.all(axis=0)
    headers = (each(lambda text: pc.is_in(text, names)) | empty).all(axis=0)
    headers &= (~empty[:-1]).sum(axis=0) >= min(2, len(cells))
    headers = _repeated_headers(batch, cells, rows, headers, empty[:-1])
    blank[blank] = [is_blank(row) for row in rows[blank].tolist()]
    labelled = each(lambda text: pc.match_substring_regex(text, total))
    totals = labelled.any(axis=0) & ~headers & (settings.total_rows != "keep")
    if not settings.count:
        # A complete row is a person, unless nobody else has its label: a disability can be total.
        alone = labelled[[name in probes for name, _ in labels]].any(axis=0)
        totals &= empty[:-1].any(axis=0) | (alone & (alone.sum() == 1))
    if totals.any() and settings.total_rows == "refuse":
        name = labels[labelled[:, totals.argmax()].argmax()][0]
        column = "column 1" if name is None else f'column "{name}"'
        raise InputError(
            f"{batch.place(rows[totals.argmax()])}, {column}: this looks like a total of other "
            "rows: set --total-rows to skip, or to keep if it stands for people"
        )
    keep = np.ones(len(suspect), dtype=bool) if skipped is None else ~skipped
    dropped = Counter({"total row": int(totals.sum()), "in skip_rows": int((~keep).sum())})
    keep[rows[blank | headers | totals]] = False
    if keep.all():
        return batch
    return replace(
        batch,
        columns={name: _filtered(column, keep) for name, column in batch.columns.items()},
        numbers=_numbers(batch)[keep],
        dropped=dropped + Counter(batch.dropped),
    )


def _repeated_headers(
    batch: Batch, cells: dict[str, pa.ChunkedArray], rows: np.ndarray, named: Bools, empty: Bools
) -> Bools:
    """Of rows that hold only column names, those left by pasting files one below another."""
    if not named.any():
        return named
    own = [
        _where(column, lambda text, name=name: pc.equal(text, header_key(name)))  # type: ignore[misc]
        for name, column in cells.items()
    ]
    same = named & (np.array(own) | empty).all(axis=0)
    for index in np.flatnonzero(named & ~same)[:100]:
        words = {header_key(column[index].as_py() or "") for column in cells.values()} - {""}
        if len(words) == len(cells):
            raise InputError(
                f"{batch.place(rows[index])} is a second header, with the columns in another "
                "order: save each table as a file of its own, and name their folder"
            )
    return np.asarray(same & ~empty.all(axis=0))


def _where(column: pa.ChunkedArray, test: Callable[[pa.Array], pa.Array]) -> Bools:
    """Tests each cell's text, trimmed and in lower case. An empty cell is ""."""
    cells = column.combine_chunks()
    coded = pa.types.is_dictionary(cells.type)
    text = pa.concat_arrays([cells.dictionary, pa.array([""])]) if coded else cells.fill_null("")
    tidy = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_ltrim(text, "\ufeff")))
    passed: Bools = test(tidy).to_numpy(zero_copy_only=False, writable=True)
    if not coded:
        return passed
    if not passed[:-1].any() and not cells.null_count:
        return np.zeros(len(cells), dtype=bool)
    return np.asarray(passed[cells.indices.fill_null(-1).to_numpy()])


def _filtered(column: pa.ChunkedArray, keep: Bools) -> pa.ChunkedArray:
    """Values that only the furniture had must not linger among a column's codes."""
    kept = column.filter(keep)
    coded = pa.types.is_dictionary(kept.type)
    return kept.cast(pa.string()).dictionary_encode() if coded else kept


def _numbers(batch: Batch) -> np.ndarray:
    numbers = batch.numbers
    return np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
