"""Whoever can trigger a run must not thereby read any file that the machine can."""

import glob
import re
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from evenhand.errors import InputError
from evenhand.settings import Settings

_WILDCARD = re.compile(r"[*?[]")


def require_allowed(data: str, settings: Settings) -> None:
    """`data` is a URL or an absolute path, and `settings` are those of the served file."""
    places = settings.allowed_data or ([_folder_of(settings.data)] if settings.data else [])
    if "://" in data:
        allowed = any(_url_within(data, place) for place in places)
    else:
        folders = [Path(place).resolve() for place in places if "://" not in place]
        allowed = _path_within(data, folders)
    if not allowed:
        where = f"in {' or '.join(places)}" if places else "where the settings allow"
        raise InputError(f"a triggered data must lie {where}: add its folder to allowed_data")


def _folder_of(data: str) -> str:
    if "://" in data:
        scheme, _, rest = data.partition("://")
        host, *parts = rest.split("/")
        plain = takewhile(lambda part: not _WILDCARD.search(part), parts[:-1])
        return "/".join([f"{scheme}://{host}", *plain])
    if Path(data).is_dir():
        return data
    return str(next(p for p in Path(data).parents if p.is_dir() or not _WILDCARD.search(str(p))))


def _url_within(url: str, place: str) -> bool:
    # "::" chains one file system onto another.
    plain = "::" not in url and ".." not in re.split(r"[/\\]", unquote(url))
    return plain and "://" in place and f"{url}/".startswith(place.rstrip("/") + "/")


def _path_within(data: str, folders: list[Path]) -> bool:
    def inside(path: Path) -> bool:
        return any(path.resolve().is_relative_to(folder) for folder in folders)

    if "::" in data or not inside(Path(data)):
        return False
    # A wildcard or a folder can reach a link that leads elsewhere.
    matches = [Path(data), *map(Path, glob.iglob(data, recursive=True))]  # noqa: PTH207
    return all(inside(match) and all(map(inside, match.rglob("*"))) for match in matches)
