"""Lays a user's settings over those of the scenario that they name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from evenhand.errors import InputError
from evenhand.settings import Settings, load_settings
from evenhand.settings.loading import read_settings_file
from evenhand.sources.scenarios import NAMES, scenario

_OWN_DATA = {"data", "data_url_env", "database_url_env", "database_url_secret", "query"}
_OWN_COLUMNS = ("groups", "label", "features", "score", "decision")


def subject_of(text: str | None) -> dict[str, str]:
    """The setting that a word names: a path or URL has a dot or a slash, and a scenario none."""
    if text is None:
        return {}
    is_data = text not in NAMES and (bool(set(text) & set("./\\")) or Path(text).exists())
    return {"data" if is_data else "scenario": text}


def names_data(values: Mapping[str, Any]) -> bool:
    return any(values.get(key) for key in _OWN_DATA)


def study_settings(
    config: str | Path | None,
    overrides: Mapping[str, Any],
    has_frame: bool = False,
    command: Literal["study", "mitigate"] = "study",
) -> Settings:
    """A study that names neither a table nor its columns is of the `subscribers` scenario."""
    from_file = read_settings_file(Path(config)) if config else {}
    given = from_file | dict(overrides)
    if not (name := given.get("scenario")):
        if has_frame or names_data(given):
            return load_settings(config, overrides, {"name": command} if has_frame else {})
        if command != "study" or any(given.get(key) for key in _OWN_COLUMNS):
            raise InputError(f"no data: name a table, or one of the scenarios {', '.join(NAMES)}")
        name = NAMES[0]
    chosen = scenario(str(name))
    defaults = {"name": name, "scenario": name, "seed": chosen.seed, **chosen.settings}
    groups = given.get("groups", defaults["groups"])
    for key in {"focus", "reference", "population"} & defaults.keys():
        defaults[key] = {
            column: value for column, value in defaults[key].items() if column in groups
        }
    return load_settings(config, overrides, defaults)
