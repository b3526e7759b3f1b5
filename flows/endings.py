"""The states in which a run can end, and the exit status that each stands for."""

BREACH, INCONCLUSIVE = "Breach", "Inconclusive"
GATE_FAILED, BAD_INPUT, UNAVAILABLE = "GateFailed", "BadInput", "SourceUnavailable"
NO_ROWS = "NoRows"

_STATUSES = {
    "Completed": 0,
    GATE_FAILED: 2,
    BAD_INPUT: 2,
    UNAVAILABLE: 2,
    NO_ROWS: 2,
    BREACH: 3,
    INCONCLUSIVE: 3,
}


def exit_status(state_name: str | None) -> int:
    return _STATUSES.get(state_name or "", 1)


def in_words(state_name: str | None, message: str | None) -> str:
    """One line, for a terminal or a log. A headline already starts with its verdict."""
    text = "".join(c if c.isprintable() else " " for c in message or "")
    return text if exit_status(state_name) in (0, 3) else f"{state_name}: {text}"
