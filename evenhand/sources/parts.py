"""Works out which files a path, folder, glob or URL stands for."""

import glob
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from evenhand.core.words import listed
from evenhand.errors import InputError, suggest

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], "csv"),
    **dict.fromkeys([".parquet", ".parq", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".feather"], "arrow"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
}
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
_OBJECT_STORES = {"s3", "gs", "abfs", "hdfs", "memory"}
_WILDCARD = re.compile(r"[*?\[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    name: str
    """How messages call it: its path below the folder that was named."""
    address: str = field(repr=False)
    """A path, or a web address that may hold a credential."""
    filesystem: Any = field(default=None, repr=False)
    """From fsspec, unless the file is local or on the web."""

    @property
    def compression(self) -> str | None:
        suffix = PurePosixPath(self.name).suffix.lower()
        return suffix if suffix in COMPRESSIONS else None

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(self.compression or "")).suffix

    @property
    def on_web(self) -> bool:
        return self.address.lower().startswith(("http://", "https://"))

    @property
    def read_in_place(self) -> bool:
        """Of a Parquet file in remote storage, only the wanted columns are fetched."""
        protocols = getattr(self.filesystem, "protocol", ())
        stored = _OBJECT_STORES & ({protocols} if isinstance(protocols, str) else set(protocols))
        return bool(stored) and FORMATS.get(self.suffix) == "parquet" and not self.compression

    @property
    def partition(self) -> dict[str, str | None]:
        """The columns that folders such as `year=2024` stand for."""
        pairs = (folder.partition("=") for folder in self.name.split("/")[:-1])
        return {
            unquote(key): None if value in ("", _NO_VALUE) else unquote(value)
            for key, equals, value in pairs
            if equals
        }


@dataclass(frozen=True)
class Parts:
    name: str
    files: list[Part]
    passed_over: list[str] = field(default_factory=list)
    """Files in the folder that are not tables."""


def find_parts(location: str, any_suffix: bool, alias: str | None = None) -> Parts:
    """`alias` names a download whose URL is secret, since a token may be part of its path."""
    if Part("", location).on_web:
        file = Part(unquote(PurePosixPath(urlsplit(location).path).name) or "the download", "")
        known = file.suffix * (file.suffix in FORMATS) + (file.compression or "")
        name = alias + known if alias else file.name
        return Parts(name, [Part(name, location)])
    if "://" not in location and (path := Path(location)).exists() and not path.is_dir():
        return Parts(path.name, [Part(path.name, location)])
    from fsspec.core import url_to_fs

    filesystem, inner = url_to_fs(location)
    local = "file" in filesystem.protocol
    name = re.sub(r"\?.*=.*", "", PurePosixPath(inner).name)
    if filesystem.isfile(inner):
        return Parts(name, [Part(name, inner, None if local else filesystem)])
    if whole := filesystem.isdir(inner):
        root, found = inner.rstrip("/"), filesystem.find(inner)
    else:
        root, found = _matching(filesystem, inner)
    if not found:
        raise _nothing_at(inner if local else alias or name, whole, local)
    names = sorted(path.removeprefix(root).lstrip("/") for path in found)
    if any(path.startswith("_delta_log/") for path in names):
        raise InputError(
            f"{name} is a Delta table, whose files hold deleted rows too: export it as Parquet"
        )
    # Spark's markers, and the lock files of office programs, are not data.
    shown = [path for path in names if not re.search(r"(^|/)(\.|~\$|_[^/=]*(/|$))", path)]
    files = [Part(path, f"{root}/{path}", None if local else filesystem) for path in shown]
    tables = [part for part in files if part.suffix in FORMATS or any_suffix or not whole]
    if not tables:
        raise InputError(
            f"{name} holds no CSV, Parquet, Excel or JSON Lines file: name the files with a glob"
        )
    formats = sorted({FORMATS.get(part.suffix, "csv") for part in tables})
    if whole and len(formats) > 1 and not any_suffix:
        raise InputError(
            f"{name} holds {listed(formats)} files, which may be copies of one another: choose "
            f"with a glob, such as {name}/*{tables[0].suffix}"
        )
    return Parts(name, tables, sorted(set(shown) - {part.name for part in tables}))


def _matching(filesystem: Any, pattern: str) -> tuple[str, list[str]]:
    """The folder above the first wildcard, and the files that match or lie in a match."""
    if not _WILDCARD.search(pattern):
        return "", []
    # A folder that exists is taken as it is spelt, brackets and all.
    root = pattern
    while "/" in root and (set(root) & set("*?") or not filesystem.isdir(root)):
        root = root.rpartition("/")[0]
    root = root if pattern.startswith(f"{root}/") and not set(root) & set("*?") else ""
    matches = filesystem.glob(glob.escape(root) + pattern.removeprefix(root), detail=True)
    found: set[str] = set()
    for path, about in matches.items():
        found.update(filesystem.find(path) if about["type"] == "directory" else [path])
    return root, list(found)


def _nothing_at(location: str, folder: bool, local: bool) -> InputError:
    if folder:
        return InputError(f"the folder {location} is empty")
    if _WILDCARD.search(PurePosixPath(location).name):
        return InputError(f"no file matches {location}")
    path = Path(location)
    beside = [file.name for file in path.parent.iterdir()] if local and path.parent.is_dir() else []
    return InputError(f"{location} does not exist{suggest(path.name, beside)}")
