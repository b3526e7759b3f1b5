"""Plain words for metrics, limits and readings."""

from evenhand.core.gaps import Gap
from evenhand.core.verdict import reaches_gap
from evenhand.settings.limits import Limit

# Per metric: what its numerator counts, and whether more of it means more selection or more error.
_COUNTS = {
    "selection_rate": ("{selected}", True, None),
    "recall": ("rightly {selected}", True, False),
    "false_positive_rate": ("wrongly {selected}", True, True),
    "false_negative_rate": ("wrongly {passed}", False, True),
    "specificity": ("rightly {passed}", False, False),
    "accuracy": ("decided rightly", None, False),
    "precision": ("rightly {selected}", None, False),
    "negative_predictive_value": ("rightly {passed}", None, False),
    "false_discovery_rate": ("wrongly {selected}", None, True),
    "false_omission_rate": ("wrongly {passed}", None, True),
    "base_rate": ("recorded as positive", None, None),
}


def what_happens(metric: str, favourable: bool | None) -> str:
    """Completes "40 more people are ..."."""
    harmful = favourable is False
    return _COUNTS[metric][0].format(
        selected="flagged" if harmful else "selected",
        passed="left unflagged" if harmful else "passed over",
    )


def higher_is_worse(metric: str, favourable: bool | None) -> bool | None:
    """None where that depends on whether selection is good, and nobody has said."""
    _, selects, errs = _COUNTS[metric]
    return errs if selects is None or favourable is None else selects != favourable


def limit_words(limit: Limit) -> str:
    gap = f"a gap of {100 * limit.max_gap:g} points or more" if limit.max_gap else None
    ratio = f"a ratio under {limit.min_ratio:g}" if limit.min_ratio else None
    return " or ".join(part for part in (gap, ratio) if part)


def plain_reading(gap: Gap) -> str | None:
    """What the measured gap says by itself, before any test."""
    if gap.over_tolerance is None:
        return None
    found = []
    # With only a ratio limit, `over_tolerance` repeats `under_ratio`.
    if gap.over_tolerance and not (gap.under_ratio and gap.verdict and gap.max_gap is None):
        found.append("proven over tolerance" if is_proven(gap) else "over tolerance")
    if gap.under_ratio:
        found.append("under the ratio limit")
    return ", ".join(found) or ("measured within limits" if gap.verdict else "under tolerance")


def is_proven(gap: Gap) -> bool:
    return gap.verdict == "breach" and bool(reaches_gap(gap.low, gap.max_gap))
