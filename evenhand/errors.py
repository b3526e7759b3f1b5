"""Errors that keep what may be stored apart from what only the person at the keyboard may see."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True)
class Problem:
    """One thing wrong with the input: what, where and what to do."""

    stored: str
    """Gives places and counts, never a cell's content."""
    private: str | None = None
    """The same with the values spelt out, for the terminal and Python only."""

    def __str__(self) -> str:
        return self.private or self.stored


class InputError(ValueError):
    """The data or settings cannot be used. Holds every cause that was found."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = tuple(Problem(p) if isinstance(p, str) else p for p in problems)

    def __str__(self) -> str:
        return _listed([str(problem) for problem in self.problems])

    @property
    def stored(self) -> str:
        """The message for logs, reports and Prefect's database."""
        return _listed([problem.stored for problem in self.problems])


class SourceUnavailable(InputError):
    """A fault that may pass, such as a locked file or a database that is down: worth retrying."""


def _listed(messages: list[str]) -> str:
    if len(messages) == 1:
        return messages[0]
    return f"{len(messages)} problems:" + "".join(f"\n- {message}" for message in messages)


def suggest(name: str, choices: Iterable[str]) -> str:
    """` (did you mean "x"?)`, or nothing when no choice is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f' (did you mean "{by_folded[nearest[0]]}"?)' if nearest else ""
