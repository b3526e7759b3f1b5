"""Reads the columns that the settings need, from files, a database or a frame."""

from collections.abc import Iterator
from os import PathLike, fspath
from typing import Any

from evenhand.core.table import Table
from evenhand.errors import InputError
from evenhand.settings import Settings
from evenhand.settings.source import without_credentials
from evenhand.sources.batches import Batch, gather
from evenhand.sources.frames import read_frame, with_exact_cuts
from evenhand.sources.secrets import from_environment
from evenhand.sources.wanted import Wanted

# These describe the main file only: a joined one is read unaided.
_MAIN_ONLY: dict[str, Any] = {
    "data_format": None,
    "delimiter": None,
    "header_row": None,
    "skip_rows": [],
}


def read_table(
    settings: Settings, *, every_column: bool = False, most_rows: int | None = None
) -> Table:
    """The table that the settings point to. A wanted column that is absent is left to the gate.

    Raises `TooManyRows` as soon as more than `most_rows` have been read.
    """
    wanted = wanted_by(settings, every_column)
    if settings.query:
        return _finished(_from_query(settings.query, "the query", wanted, most_rows), wanted)
    return _finished(_from_files(location_of(settings), wanted, most_rows), wanted)


def location_of(settings: Settings) -> str:
    """May hold a credential: never show it."""
    if settings.data_url_env:
        return from_environment(settings.data_url_env, "data_url_env")
    if not settings.data:
        raise InputError("no data: name a file, or give --database-url-env and --query")
    return settings.data


def from_frame(frame: Any, settings: Settings, *, every_column: bool = False) -> Table:
    """Takes a pandas, Polars or Arrow table, and copies no column that it need not."""
    wanted = wanted_by(settings, every_column)
    if isinstance(frame, str | PathLike):
        try:
            location = without_credentials(fspath(frame))
        except ValueError as error:
            raise InputError(str(error)) from None
        return read_table(settings.model_copy(update={"data": location}), every_column=every_column)
    return _finished(read_frame(frame, wanted), wanted)


def wanted_by(settings: Settings, every_column: bool = False) -> Wanted:
    keys = [own for own, _ in settings.join_keys()]
    return Wanted(settings, list(dict.fromkeys(settings.columns() + keys)), every_column)


def _finished(table: Table, wanted: Wanted) -> Table:
    if wanted.settings.join_on:
        from evenhand.sources.joining import join

        table = join(table, _joined_tables(wanted), wanted.settings)
    return with_exact_cuts(table, wanted)


def _joined_tables(main: Wanted) -> Iterator[Table]:
    settings = main.settings.model_copy(update=_MAIN_ONLY | {"sheet": main.settings.join_sheet})
    keys = dict(settings.join_keys())
    names = [*keys.values(), *(name for name in settings.columns() if name not in keys)]
    wanted = Wanted(settings, list(dict.fromkeys(names)), main.every_column)
    for location in settings.join:
        yield _from_files(location, wanted)
    if settings.join_query:
        yield _from_query(settings.join_query, "the joined query", wanted)


def _from_files(location: str, wanted: Wanted, most_rows: int | None = None) -> Table:
    from evenhand.sources.files import Files

    return Files.at(location, wanted).table(most_rows)


def _from_query(query: str, name: str, wanted: Wanted, most_rows: int | None = None) -> Table:
    source, batches = query_batches(query, name, wanted)
    return gather(batches, wanted, source, most_rows)


def query_batches(query: str, name: str, wanted: Wanted) -> tuple[str, Iterator[Batch]]:
    """What messages call the query, and its rows."""
    from evenhand.sources.database import database_name, read_query

    source = f"{name} on {database_name(wanted.settings)}"
    return source, read_query(query, source, wanted)
