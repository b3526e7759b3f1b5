"""Excel and OpenDocument workbooks, within limits on their size."""

import pickle
import subprocess
import sys
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import IO, Any

from evenhand.core.words import listed
from evenhand.errors import InputError, suggest
from evenhand.sources import workbook_process
from evenhand.sources.batches import Batch
from evenhand.sources.numbers import Marks
from evenhand.sources.sheets import TOP_ROWS, Row, Sheet, filled, find_header
from evenhand.sources.wanted import Wanted

MAX_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 1_000_000_000


def read_workbook(file: IO[bytes], source: str, wanted: Wanted) -> Iterator[Batch]:
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES or _unpacked_size(file) > MAX_UNPACKED_BYTES:
        raise _too_large(source)
    return _read_sheet(content, wanted.settings.sheet or "", source, wanted)


def _read_sheet(content: bytes, chosen: str, source: str, wanted: Wanted) -> Iterator[Batch]:
    with closing(_parsed(content, chosen, source, wanted)) as messages:
        tops: dict[str, list[Row]] = next(messages)
        if len(tops) == 1:
            ((name, top),) = tops.items()
            index = find_header(top, wanted)
            sheet = Sheet.of(f'{source}, sheet "{name}"', top, index, wanted, Marks())
            yield sheet.from_rows(enumerate(top[index + 1 :], index + 2))
            done = len(top)
            for rows in messages:
                yield sheet.from_rows(enumerate(rows, done + 1))
                done += len(rows)
            return
    if chosen:
        raise InputError(f'{source} has more than one sheet called "{chosen}": rename one')
    yield from _read_sheet(content, _best_sheet(tops, source, wanted), source, wanted)


def _best_sheet(tops: dict[str, list[Row]], source: str, wanted: Wanted) -> str:
    fits = {
        name: (max(map(wanted.found_in, top)), max(map(filled, top)) > 1)
        for name, top in tops.items()
        if top
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if not best:
        raise InputError(f"{source} is empty")
    if len(best) > 1:
        raise InputError(
            f"{source} has several sheets that could be the table ({listed(best, 10)}): name one "
            "with --sheet, or with --join-sheet in a joined workbook"
        )
    return best[0]


def _parsed(content: bytes, sheet: str, source: str, wanted: Wanted) -> Generator[Any, None, None]:
    """The top rows of each sheet that is in question and then, if that is one, its other rows."""
    settings = wanted.settings
    top_rows = TOP_ROWS + (settings.header_row or 0)
    script = [sys.executable, "-P", workbook_process.__file__]
    with subprocess.Popen(
        [*script, sheet, settings.decimal or ".", str(top_rows)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as parser:
        assert parser.stdin is not None
        assert parser.stdout is not None
        try:
            with suppress(BrokenPipeError), parser.stdin:
                parser.stdin.write(content)
            while (message := pickle.load(parser.stdout))[0] in ("tops", "rows"):
                yield message[1]
        except (EOFError, pickle.UnpicklingError):
            raise _too_large(source) from None
        finally:
            parser.kill()
    kind, names = message
    if kind == "large":
        raise _too_large(source)
    if kind == "absent":
        near = suggest(sheet, names) or f": it has {listed(names, 10)}"
        raise InputError(f'{source} has no sheet called "{sheet}"{near}')
    if kind == "locked":
        raise InputError(f"{source} is protected by a password: save a copy without one")
    if kind == "damaged":
        raise InputError(
            f"{source} is not a workbook, or is damaged: save it again, or give its true format "
            "with --data-format"
        )


def _unpacked_size(file: IO[bytes]) -> int:
    if not zipfile.is_zipfile(file):
        return 0
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())


def _too_large(source: str) -> InputError:
    return InputError(
        f"{source} is past the limits for a workbook ({MAX_BYTES // 10**6} MB, "
        f"{MAX_UNPACKED_BYTES // 10**9} GB unpacked, {workbook_process.MAX_CELLS:,} cells in a "
        f"sheet, {workbook_process.MAX_MEMORY >> 30} GB of memory): delete any stray cell far "
        "from the table, or save the sheet as CSV"
    )
