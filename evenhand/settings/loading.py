"""Reads settings from a file and overrides, and words what is wrong with them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evenhand.errors import InputError, suggest
from evenhand.settings.model import Settings

MAX_FILE_BYTES = 1_000_000


def load_settings(
    config: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Settings:
    """Overrides beat the file, which beats `defaults`. Raises every problem at once."""
    values = dict(defaults or {})
    if config is not None:
        path = Path(config).absolute()
        # Validated alone first, which anchors its paths to its own folder.
        from_file = _validated(read_settings_file(path), path.parent, f"{path.name}: ")
        values |= {name: getattr(from_file, name) for name in from_file.model_fields_set}
    settings = _validated(values | dict(overrides or {}), Path.cwd(), "")
    if problems := settings.problems():
        raise InputError(*problems)
    return settings


def read_settings_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is over 1 MB, the limit for a settings file")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}") from None


def _validated(values: dict[str, Any], folder: Path, prefix: str) -> Settings:
    try:
        return Settings.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        messages: dict[str, str] = {}
        for item in error.errors(include_input=False):
            key = str(item["loc"][0]) if item["loc"] else "settings"
            if item["type"] != "extra_forbidden":
                # A union reports once for each of its types; the first says enough.
                reason = item["msg"].removeprefix("Value error, ")
                messages.setdefault(key, f"{key}: {reason[0].lower()}{reason[1:]}")
            else:
                place = ".".join(map(str, item["loc"]))
                near = suggest(key, Settings.model_fields) if place == key else ""
                messages[place] = f'unknown setting "{place}"{near}'
        raise InputError(*(prefix + message for message in messages.values())) from None
