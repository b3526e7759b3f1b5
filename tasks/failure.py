"""What Prefect is told about an error. It stores the text of every exception that it sees."""

import os
import traceback
from pathlib import Path

from evenhand.core.section import NotRun
from evenhand.errors import InputError

_PACKAGE = Path(__file__).parents[1]


class RunFailed(Exception):
    """Says only what may be stored. `error` is the original, whose text may quote a cell."""

    def __init__(self, message: str, error: Exception | None = None) -> None:
        super().__init__(message)
        self.error = error


def redacted(error: Exception) -> RunFailed:
    """Raise it outside the `except` block, or the original is chained to it and logged."""
    if isinstance(error, RunFailed):
        return error
    if isinstance(error, InputError):
        return RunFailed(error.stored, error)
    if isinstance(error, NotRun):
        return RunFailed(str(error), error)
    # The system's own wording, such as "No space left on device", holds nobody's data.
    reason = f" ({os.strerror(error.errno)})" if isinstance(error, OSError) and error.errno else ""
    return RunFailed(f"unexpected {type(error).__name__}{reason}{_place(error)}", error)


def _place(error: Exception) -> str:
    """The last line of our own that the error passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if (path := Path(frame.filename)).is_relative_to(_PACKAGE):
            return f" in {path.relative_to(_PACKAGE.parent).as_posix()}, line {frame.lineno}"
    return ""
