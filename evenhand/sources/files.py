"""Reads one or many files as a run of batches."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import IO

import pyarrow as pa

from evenhand.core.section import Finding, Section
from evenhand.core.table import Table
from evenhand.core.words import counted, listed
from evenhand.errors import InputError
from evenhand.sources.batches import Batch, gather
from evenhand.sources.opening import explained, opened, unpacked
from evenhand.sources.parts import FORMATS, Part, Parts, find_parts
from evenhand.sources.wanted import Wanted

Reader = Callable[[IO[bytes], str, Wanted], Iterator[Batch]]
# Imported on first use, so that a small CSV waits for no other format's library.
_READERS = {
    "csv": ("delimited", "read_delimited"),
    "parquet": ("columnar", "read_parquet"),
    "arrow": ("columnar", "read_arrow"),
    "excel": ("workbooks", "read_workbook"),
    "jsonl": ("json_lines", "read_json_lines"),
}
_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "arrow", b"PK\3\4": "excel", b"{": "jsonl"}


@dataclass
class Files:
    parts: Parts
    wanted: Wanted
    hashes: dict[str, str] = field(default_factory=dict)
    """Of the files that `batches` has reached."""
    with_rows: set[str] = field(default_factory=set)

    @classmethod
    def at(cls, location: str, wanted: Wanted) -> "Files":
        try:
            with explained("the data"):
                return cls(find_parts(location, wanted.settings.data_format is not None), wanted)
        except InputError:
            raise
        except Exception as error:  # Each of fsspec's backends has errors of its own.
            scheme = location.partition("://")[0][:20]
            if isinstance(error, ImportError):
                raise InputError(f"{scheme}:// needs another package: {error}") from None
            raise InputError(
                f"cannot open the {scheme}:// URL ({type(error).__name__}): check its spelling "
                "and the credentials for it"
            ) from None

    def table(self) -> Table:
        table = gather(self.batches(), self.wanted, self.parts.name)
        several = {"files": len(self.hashes)} if len(self.hashes) > 1 else {}
        return replace(table, digest=self.digest(), sections=self.sections(), provenance=several)

    def batches(self) -> Iterator[Batch]:
        has: dict[str, set[str]] = {}
        for part in self.parts.files:
            for batch in self._batches_of(part):
                has.setdefault(part.name, set()).update(batch.columns)
                yield batch
        for name in self.wanted.names:
            lacking = [part for part, columns in has.items() if name not in columns]
            if 0 < len(lacking) < len(has):
                raise InputError(
                    f'column "{name}" is in some files of {self.parts.name}, but not in '
                    f"{listed(lacking)}: add it there, or choose the files with a glob"
                )

    def digest(self) -> str:
        """One file's is what `sha256sum` prints. Several files' covers their names too."""
        if len(self.hashes) == 1 and not self.parts.files[0].partition:
            return f"sha256:{next(iter(self.hashes.values()))}"
        return f"sha256:{sha256(ascii(sorted(self.hashes.items())).encode()).hexdigest()}"

    def sections(self) -> list[Section]:
        findings = []
        if others := self.parts.passed_over:
            text = f"{counted(len(others), 'file')} in {self.parts.name} went unread: "
            step = "To read files of any name, give a glob or set data_format."
            findings.append(Finding("files-passed-over", "note", f"{text}{listed(others)}.", step))
        first: dict[tuple[str, str], str] = {}
        for part in self.parts.files:
            twin = first.setdefault((self.hashes[part.name], repr(part.partition)), part.name)
            if twin != part.name and part.name in self.with_rows:
                text = f"{part.name} is an exact copy of {twin}, so its rows count twice."
                step = "If that is not meant, remove it: repeats make chance gaps look real."
                findings.append(Finding("file-repeated", "warning", text, step))
                break
        return [Section("files", "Files", findings=findings)] if findings else []

    def _batches_of(self, part: Part) -> Iterator[Batch]:
        with explained(part.name), opened(part) as file, ThreadPoolExecutor(1) as pool:
            # A file on disk is hashed while it is parsed. A copy has only the one handle.
            on_disk = isinstance(file.name, str)
            hashed = pool.submit(_hash_at, part.address) if on_disk else pool.submit(_hash, file)
            if not on_disk:
                hashed.result()
            file.seek(0)
            start = file.read(8)
            file.seek(0)
            content, suffix = unpacked(file, part)
            signed = (kind for mark, kind in _SIGNATURES.items() if start.startswith(mark))
            kind = self.wanted.settings.data_format or FORMATS.get(suffix)
            module, name = _READERS[kind or ("csv" if part.compression else next(signed, "csv"))]
            read: Reader = getattr(import_module(f"evenhand.sources.{module}"), name)
            for batch in read(content, part.name, self.wanted):
                if len(batch.numbers):
                    self.with_rows.add(part.name)
                yield self._with_partition(batch, part)
            self.hashes[part.name] = hashed.result()

    def _with_partition(self, batch: Batch, part: Part) -> Batch:
        if not (values := part.partition):
            return batch
        keys = list(values)
        columns = {
            name: pa.chunked_array(
                [pa.repeat(pa.scalar(values[keys[at]], pa.string()), len(batch.numbers))]
            )
            for name, at in self.wanted.positions(keys, part.name).items()
            if name not in batch.columns
        }
        return replace(batch, columns=batch.columns | columns, header=[*batch.header, *keys])


def _hash_at(path: str) -> str:
    with Path(path).open("rb") as file:
        return _hash(file)


def _hash(file: IO[bytes]) -> str:
    """In large steps, since after each one the thread waits its turn to run Python."""
    digest = sha256()
    while content := file.read(1 << 23):
        digest.update(content)
    return digest.hexdigest()
