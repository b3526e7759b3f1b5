"""What every area of the settings shares."""

from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

T = TypeVar("T")


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _anchored(value: object, info: ValidationInfo) -> object:
    if not isinstance(value, str | Path) or "://" in str(value):
        return value
    folder = (info.context or {}).get("folder", Path.cwd())
    return str(Path(folder, Path(value).expanduser()))


Several = Annotated[list[T], BeforeValidator(_as_list)]
"""A list, for which one value may stand."""
Location = Annotated[str, BeforeValidator(_anchored)]
"""A URL, or a path made absolute from the folder of the settings file."""
Share = Annotated[float, Field(ge=0, le=1)]
Value = str | bool | int | float


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
    )


class Area(Strict):
    """Some of the settings. `Settings` inherits every area, so overrides must call `super()`."""

    def columns(self) -> list[str]:
        """The columns that must be read for these settings."""
        return []

    def problems(self) -> list[str]:
        """What is wrong between settings, checked once the file and the flags are merged."""
        return []


def named(*columns: str | None) -> list[str]:
    return [column for column in columns if column is not None]
