"""Turns whatever an estimator raises into an error that is clear and safe to store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evenhand.errors import InputError, Problem


class ModelError(InputError):
    """A model could not be loaded, fitted or scored."""

    result: Any = None
    """What a study had finished by then."""


@contextmanager
def explained(failure: str, advice: str) -> Iterator[None]:
    """The estimator's own message can quote cells, so only its type is stored."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        kind, message = type(error).__name__, " ".join(str(error).split())[:400]
        problem = Problem(
            f"{failure} ({kind}): {advice}", f"{failure} ({kind}: {message}): {advice}"
        )
        raise ModelError(problem) from None
