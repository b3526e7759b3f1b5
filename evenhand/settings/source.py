"""Where the table is, and how it was saved."""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import parse_qsl

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from evenhand.settings.base import Location, Several
from evenhand.settings.columns import ColumnSettings

# Any other part of a URL's query could be a signature or a token.
_HARMLESS_QUERY = {"download", "dl", "format", "gid", "output", "raw", "ref", "sheet", "versionid"}
_DATABASE_URL = re.compile(r"(postgres|sqlite|mysql|mariadb|mssql|oracle|snowflake)[\w+]*://", re.I)


def without_credentials(location: str) -> str:
    """Settings are stored and shown, so a URL in them may hold nothing secret."""
    if _DATABASE_URL.match(location):
        raise ValueError(
            "put a database's URL in an environment variable, and name that in database_url_env"
        )
    for scheme, rest in re.findall(r"(\w+)://(.*?)(?=::\w+://|$)", location, re.S):
        web = scheme.lower().startswith("http")
        login = "@" in rest.partition("/")[0] if web else False
        query = rest.partition("?")[2] if web or "=" in rest.partition("?")[2] else ""
        keys = {key.lower() for key, _ in parse_qsl(query, keep_blank_values=True)}
        if login or re.match(r"[^/]*:(?!\d+/).*@", rest, re.S) or keys - _HARMLESS_QUERY:
            raise ValueError(
                "this URL may hold a password or token, which must not be stored: put it in an "
                "environment variable, and name that in data_url_env"
            )
    return location


def _only_a_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w-]*", name):
        raise ValueError("give the name under which the URL is kept, not the URL itself")
    return name


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError("unknown encoding: try utf-8, cp1252 or utf-16") from None
    return name


def _one_character(delimiter: str) -> str:
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise ValueError('give one character, such as ";", or "tab"')
    return delimiter


Address = Annotated[Location, AfterValidator(without_credentials)]
Addresses = Annotated[
    Several[Address], BeforeValidator(lambda value: [value] if isinstance(value, Path) else value)
]
Name = Annotated[str, AfterValidator(_only_a_name)]


class SourceSettings(ColumnSettings):
    data: Address | None = Field(None, description="a file, folder, glob or URL")
    data_url_env: Name | None = Field(
        None, description="in place of `data`, the environment variable with a URL that is secret"
    )
    database_url_env: Name | None = Field(
        None, description="the environment variable that holds the database's SQLAlchemy URL"
    )
    database_url_secret: Name | None = Field(
        None, description="the Prefect Secret block that holds the database's SQLAlchemy URL"
    )
    query: str | None = Field(
        None, description="the SELECT that gives the table, from the database or a SQLite `data`"
    )
    join: Addresses = Field([], description="further tables with columns for the same rows")
    join_query: str | None = Field(None, description="a SELECT that gives a further table")
    join_on: Several[str] = Field(
        [], description="the key columns of a join; `a=b` where a joined table calls it b"
    )
    join_sheet: str | None = Field(None, description="the sheet to read from a joined workbook")
    join_repeats: bool = Field(
        False, description="lets rows of `data` share a key; a joined table's keys never may"
    )
    data_format: Literal["csv", "parquet", "arrow", "excel", "jsonl"] | None = Field(
        None, description="the format of `data`, when its name does not tell"
    )
    encoding: Annotated[str, AfterValidator(_known_encoding)] = Field(
        "utf-8", description="the encoding of text files, such as cp1252 or utf-16"
    )
    delimiter: Annotated[str, AfterValidator(_one_character)] | None = Field(
        None, description="what separates cells; a comma, semicolon, tab or bar is found unaided"
    )
    quotes: bool = Field(True, description='false reads " as a plain character in text files')
    decimal: Literal[".", ","] | None = Field(
        None, description="the decimal mark, when numbers such as 1,234 leave it open"
    )
    sheet: str | None = Field(
        None, description="the workbook's sheet; by default the one that has the columns"
    )
    header_row: PositiveInt | None = Field(
        None, description="the row with the column names, when it is not found unaided"
    )
    skip_rows: Several[PositiveInt] = Field(
        [], description="rows of a text file or sheet to leave out, such as a row of units"
    )
    total_rows: Literal["refuse", "skip", "keep"] = Field(
        "refuse", description="what to do with a row that looks like a total of other rows"
    )
    ragged_rows: Literal["refuse", "skip", "pad"] = Field(
        "refuse",
        description="what to do with a row that has too few or too many cells; `pad` reads the "
        "missing end of a short row as blanks",
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="how to read dates such as 03/04/2024, when no date in the column tells"
    )
    date_format: str | None = Field(
        None,
        description="for unusual dates: a strptime pattern, or unix, unix_ms or excel for numbers",
    )

    def join_keys(self) -> list[tuple[str, str]]:
        """Each key column's name in the main table, and in a joined one."""
        pairs = (key.partition("=") for key in self.join_on)
        return [(own.strip(), (other or own).strip()) for own, _, other in pairs]

    def problems(self) -> list[str]:
        return super().problems() + self.source_problems()

    def source_problems(self) -> list[str]:
        found = []
        database = self.database_url_env or self.database_url_secret
        if self.data and self.data_url_env:
            found.append("give data or data_url_env, not both")
        if self.database_url_env and self.database_url_secret:
            found.append("give database_url_env or database_url_secret, not both")
        if database and self.query and (self.data or self.data_url_env):
            found.append("give data or a database with a query, not both")
        if database and not (self.query or self.join_query):
            found.append("a database needs a query: give the SELECT with --query")
        if (self.query or self.join_query) and not (database or self.data):
            found.append("a query needs a database: name its URL's variable in --database-url-env")
        if (self.join or self.join_query) and not self.join_on:
            found.append("a join needs a key: name its column with --join-on")
        if self.join_on and not (self.join or self.join_query):
            found.append("join_on needs a second table: name it with --join")
        return found
