"""CSV and its kin, a block of lines at a time.

Arrow parses each block in which every line is one regular row. Any other block goes to the `csv`
module, which is slower, is strict about quotes and tells which row is wrong.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import StringIO
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from evenhand.errors import InputError
from evenhand.sources.batches import Batch
from evenhand.sources.numbers import marks_of
from evenhand.sources.sheets import TOP_ROWS, Row, Sheet, filled, find_header
from evenhand.sources.text import Lines
from evenhand.sources.wanted import Wanted

_DELIMITERS = ",;\t|"
_SAMPLE = 1 << 20
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quotes: bool

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        quoting = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=True, strict=strict
        )


def read_delimited(file: IO[bytes], source: str, wanted: Wanted) -> Iterator[Batch]:
    lines = Lines(file, source, wanted.settings.encoding)
    block = lines.block()
    dialect, top, index = _layout(block[:_SAMPLE], wanted)
    sample = (cell for row in top[index + 1 :] for cell in row[:200])
    sheet = Sheet.of(source, top, index, wanted, marks_of(sample, dialect.delimiter))
    start = StringIO(block[:_SAMPLE])
    done = len(list(islice(dialect.reader(iter(start.readline, "")), index + 1)))
    block = block[start.tell() :]
    while True:
        parsed = _regular(block, done, dialect, sheet)
        batch, rows = parsed or _irregular(block, lines, done, dialect, sheet)
        yield batch
        done += rows
        if not (block := lines.block()):
            return


def _layout(sample: str, wanted: Wanted) -> tuple[_Dialect, list[Row], int]:
    """The delimiter under which the header is best recognised, the top rows, and the header's."""
    settings = wanted.settings
    declared = re.match(r'"?sep=([ -~\t])"?\n', sample, re.IGNORECASE)
    choices = settings.delimiter or (declared[1] if declared else _DELIMITERS)
    layouts = []
    for delimiter in [choice for choice in choices if choice in sample] or choices[0]:
        dialect = _Dialect(delimiter, settings.quotes)
        top = list(islice(dialect.reader(StringIO(sample)), TOP_ROWS + (settings.header_row or 0)))
        index = find_header(top, wanted)
        header = top[index] if index < len(top) else []
        alike = sum(len(row) == len(header) > 1 for row in top[index:])
        layouts.append(((wanted.found_in(header), alike, filled(header)), (dialect, top, index)))
    return max(layouts, key=lambda layout: layout[0])[1]


def _regular(block: str, done: int, dialect: _Dialect, sheet: Sheet) -> tuple[Batch, int] | None:
    """The block's batch and number of rows, or None if it needs a closer reading."""
    if dialect.quotes and '"' in block and not _plainly_quoted(block, dialect):
        return None
    spare = range(len(sheet.header), sheet.width)
    codes = pa.dictionary(pa.int32(), pa.string())
    kinds = {str(at): codes if at in sheet.coded else pa.string() for at in [*sheet.needed, *spare]}
    content = pa.scalar(block, pa.large_string()).as_buffer()
    try:
        table = arrow_csv.read_csv(
            content,
            arrow_csv.ReadOptions(column_names=[str(at) for at in range(sheet.width)]),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quotes else False,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=kinds,
                include_columns=list(kinds),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    rows = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
    if len(table) != rows or any(table[str(at)].null_count < rows for at in spare):
        return None
    split = cache(lambda: block.split("\n"))
    batch = sheet.from_columns(
        {at: pa.chunked_array([table[str(at)].combine_chunks()]) for at in sheet.needed},
        range(done + 1, done + 1 + rows),
        lambda row: not split()[row].replace(dialect.delimiter, "").replace('""', "").strip(),
    )
    return batch, rows


def _plainly_quoted(block: str, dialect: _Dialect) -> bool:
    """Arrow neither skips a space before a quote, nor minds one that the block leaves open."""
    if f'{dialect.delimiter} "' in block or '  "' in block or block.startswith(' "'):
        return False
    with suppress(csv.Error):
        next(dialect.reader([block[block.rfind("\n", 0, -1) + 1 :]], strict=True))
        return '\n "' not in block
    return False


def _irregular(
    block: str, rest: Lines, done: int, dialect: _Dialect, sheet: Sheet
) -> tuple[Batch, int]:
    """Reads past the end of the block if its last cell goes on in further lines."""
    own = StringIO(block).readlines()
    reader = dialect.reader(chain(own, rest), strict=True)
    number = done

    def rows() -> Iterator[tuple[int, Row]]:
        nonlocal number
        while (line := reader.line_num) < len(own):
            number += 1
            try:
                row = next(reader)
            except csv.Error:
                # Text after a closing quote does no harm, unless the quotes took in other rows.
                row = next(dialect.reader([own[line]]))
                if reader.line_num > line + 1 or row[-1].endswith("\n"):
                    raise InputError(
                        f"{sheet.source}, row {number} opens a quote that is not properly closed: "
                        'correct it, or read " as a plain character with --no-quotes'
                    ) from None
            yield number, row

    return sheet.from_rows(rows()), number - done
