"""Opens a workbook in a process of its own, under a cap on memory.

A workbook of a few kilobytes can claim billions of cells, and the parser aborts when it cannot
hold them. This script takes the file on standard input and a sheet's name as its argument, and
writes pickled (kind, value) pairs. It imports nothing of the package, so that it starts quickly.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from itertools import islice
from typing import Any

MAX_MEMORY = 2 << 30
MAX_CELLS = 20_000_000
_BATCH_CELLS = 500_000


def _send(kind: str, value: object = None) -> None:
    pickle.dump((kind, value), sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal)
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return str(getattr(cell, "value", cell))


def _rows(sheet: Any, merges: list[Any], decimal: str) -> Iterator[list[str]]:
    """Every row from the first, as text. A merged cell's value stands in each of its rows."""
    top, left = sheet.start or (0, 0)
    ends: dict[int, list[tuple[int, int]]] = {}
    for (first, column), (last, _) in merges:
        if last > first and 0 <= column - left < sheet.width:
            ends.setdefault(first, []).append((last, column - left))
    merged: list[tuple[int, int, str]] = []
    rows = sheet.iter_rows(preserve_errors=True) if sheet.start else ()
    for index, cells in enumerate(rows):
        row = [cell if type(cell) is str else _text(cell, decimal) for cell in cells]
        merged = [span for span in merged if span[0] >= index]
        for _, column, value in merged:
            row[column] = value
        if index >= top:
            merged += [(last, column, row[column]) for last, column in ends.get(index, ())]
        yield row


def main(chosen: str, decimal: str, top_rows: str) -> None:
    import python_calamine as calamine

    try:
        book = calamine.load_workbook(BytesIO(sys.stdin.buffer.read()))
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        if chosen:
            names = [s.name for s in sheets if s.name.strip().lower() == chosen.strip().lower()]
            if not names:
                return _send("absent", [s.name for s in sheets])
        tops = {}
        for name in names:
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merges = sheet.merged_cell_ranges
            except calamine.MergedCellsNotSupported:
                sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
            if sheet.end and (sheet.end[0] + 1) * sheet.width > MAX_CELLS:
                return _send("large")
            rows = _rows(sheet, merges, decimal)
            tops[name] = list(islice(rows, int(top_rows)))
        _send("tops", tops)
        if len(names) == 1:
            while batch := list(islice(rows, _BATCH_CELLS // max(sheet.width, 1) + 1)):
                _send("rows", batch)
            _send("end")
    except calamine.PasswordError:
        _send("locked")
    except (calamine.CalamineError, OSError, ValueError) as error:
        _send("large" if "limit exceeded" in str(error) else "damaged")


if __name__ == "__main__":
    # Windows has no such cap, and a lower one may be in force already.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    main(*sys.argv[1:])
