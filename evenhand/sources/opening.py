"""Opens a file wherever it is, and tells a fault that may pass from one that will not."""

import bz2
import errno
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, cast
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from evenhand.errors import InputError, SourceUnavailable
from evenhand.sources.parts import Part

_IN_MEMORY = 1 << 28
_WEB_TIMEOUT = 60
_PASSING = {errno.EAGAIN, errno.EBUSY, errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EMFILE}
_PASSING |= {errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH}
_LOCKED_ON_WINDOWS = (32, 33)
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Libraries quote cells and URLs in their errors, so none of their words are passed on."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (OSError, *_DAMAGE) as error:
        raise _fault(name, error) from None


def _fault(name: str, error: Exception) -> InputError:
    number = getattr(error, "errno", None)
    if getattr(error, "winerror", None) in _LOCKED_ON_WINDOWS or number in _PASSING:
        return SourceUnavailable(f"{name} is locked or out of reach: try again")
    if isinstance(error, ConnectionError | TimeoutError):
        return SourceUnavailable(f"the server that holds {name} does not answer: try again")
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist")
    if isinstance(error, PermissionError):
        return InputError(f"there is no permission to read {name}")
    if number is not None and number in errno.errorcode:
        return InputError(f"cannot read {name}: {errno.errorcode[number]}")
    return InputError(
        f"{name} is damaged, cut short or not what its name says: save it again, or give its true "
        "format with --data-format"
    )


@contextmanager
def remote_errors(location: str) -> Iterator[None]:
    """Each of fsspec's backends has errors of its own, which may quote the URL."""
    scheme = re.match(r"(\w+://)?", location)
    kind = f"{scheme[0]} " if scheme and scheme[0] else ""
    try:
        yield
    except (InputError, OSError, MemoryError):
        raise
    except ImportError as error:
        raise InputError(f"this {kind}URL needs another package: {error}") from None
    except Exception as error:
        raise InputError(
            f"cannot open the {kind}URL ({type(error).__name__}): check its spelling and the "
            "credentials for it"
        ) from None


@contextmanager
def opened(part: Part) -> Iterator[IO[bytes]]:
    """The bytes as they are stored, in a file that can seek."""
    path = Path(part.address)
    if part.filesystem is None and not part.on_web and path.is_file():
        before = path.stat()
        with path.open("rb") as file:
            yield file
        after = path.stat()
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise SourceUnavailable(f"{part.name} changed while it was being read: try again")
        return
    if part.read_in_place:
        with remote_errors(""):
            remote = part.filesystem.open(part.address)
        with remote:
            yield remote
        return
    # Past the size in memory this is a file with no name, which no other user can open.
    with SpooledTemporaryFile(_IN_MEMORY) as copy:
        if part.on_web:
            _download(part, copy)
        elif part.filesystem:
            with remote_errors(""), part.filesystem.open(part.address) as file:
                shutil.copyfileobj(file, copy)
        else:
            with path.open("rb") as file:
                shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


def _download(part: Part, copy: IO[bytes]) -> None:
    """With urllib, because other clients write the URL, and any token in it, to their logs."""
    from http.client import HTTPException, InvalidURL
    from ssl import SSLCertVerificationError
    from urllib.error import HTTPError
    from urllib.parse import quote
    from urllib.request import Request, urlopen

    try:
        url = urlsplit(part.address)
        bare = url._replace(netloc=url.netloc.rpartition("@")[2], path=quote(url.path, "/%:@=+,"))
        request = Request(bare.geturl())
        if url.username is not None:
            login = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {login}")
        with urlopen(request, timeout=_WEB_TIMEOUT) as response:
            shutil.copyfileobj(response, copy)
            if getattr(response, "length", None):
                raise ConnectionError
    except HTTPError as error:
        passing = error.code >= 500 or error.code in (408, 429)
        kind = SourceUnavailable if passing else InputError
        raise kind(f"the server answered HTTP {error.code} for {part.name}") from None
    except (ValueError, InvalidURL):
        raise InputError(f"the URL of {part.name} is malformed") from None
    except (OSError, HTTPException) as error:
        if isinstance(getattr(error, "reason", None), SSLCertVerificationError):
            raise InputError(f"the server of {part.name} has no valid certificate") from None
        raise SourceUnavailable(f"the download of {part.name} failed: try again") from None


def unpacked(file: IO[bytes], part: Part) -> tuple[IO[bytes], str]:
    """The content, and the suffix that tells its format."""
    if part.compression == ".zip":
        archive = zipfile.ZipFile(file)
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if len(names) != 1:
            raise InputError(
                f"{part.name} holds {len(names)} files: unpack it, or choose among them as in "
                f'"zip://*.csv::{part.name}"'
            )
        try:
            return archive.open(names[0]), Part(names[0], "").suffix
        except (RuntimeError, NotImplementedError):
            raise InputError(f"{part.name} is encrypted or oddly packed: unpack it") from None
    openers: dict[str | None, Any] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
        None: lambda file: file,
    }
    return cast(IO[bytes], openers[part.compression](file)), part.suffix
