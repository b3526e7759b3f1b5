"""The verdict in plain words."""

from evenhand.core.attribute import JOINER
from evenhand.core.judgement import Judgement
from evenhand.core.words import counted, listed


def headline(judgement: Judgement, unjudged: str | None) -> str:
    if unjudged:
        return f"No verdict: {unjudged}."
    checks = judgement.checks
    if judgement.verdict == "breach":
        breached = list(dict.fromkeys(gap.attribute for gap in checks if gap.verdict == "breach"))
        # An intersection adds nothing here when one of its columns is already named.
        named = [a for a in breached if not (set(a.split(JOINER)) - {a}) & set(breached)]
        return (
            f"Breach: by {listed(named, 3)}, groups differ by more than chance explains, "
            "and the measured gaps reach the limits."
        )
    if judgement.verdict == "clear":
        small = sum(int((rates.known & ~rates.in_gap).sum()) for rates in judgement.rates.values())
        but = f" This leaves out {counted(small, 'group')} too small to compare." if small else ""
        return f"Clear: every checked gap is shown to be within its limits.{but}"
    unsettled = [gap for gap in checks if gap.verdict == "inconclusive"]
    over = sum(bool(gap.over_tolerance or gap.under_ratio) for gap in unsettled)
    which = f"{len(unsettled):,} of {len(checks):,} checks" if len(checks) > 1 else "the one check"
    plain = f"; {over:,} {'is' if over == 1 else 'are'} past a limit as measured" if over else ""
    if over and len(checks) == 1:
        plain = ", which is past a limit as measured"
    return f"Inconclusive: the data cannot settle {which}{plain}. This is not a pass."
