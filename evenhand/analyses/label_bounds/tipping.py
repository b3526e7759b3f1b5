"""The smallest miss rate in one group that would change the audit's verdict."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.case import Case
from evenhand.core.arrays import Bools, Floats, divide
from evenhand.core.checking import check_gap
from evenhand.core.counts import FN, TP
from evenhand.core.gaps import measure_gap
from evenhand.core.judgement import worst
from evenhand.core.metrics import RATES
from evenhand.core.rates import estimate
from evenhand.core.verdict import Verdict

MOST = 0.9
MAX_GROUPS = 20
STEP = 5
SIDES = ("mostly among those passed over", "mostly among those selected")


@dataclass(frozen=True)
class Tipping:
    attribute: str
    group: str
    miss_rate: float
    among: str
    verdict: Verdict


def missed(recorded: Floats, rate: float, first: int) -> Floats:
    """How many true negatives and false positives are really positive, filling side `first`."""
    hidden = (recorded[..., FN] + recorded[..., TP]) * rate / (1 - rate)
    moved = np.zeros_like(recorded[..., :2])
    moved[..., first] = np.minimum(hidden, recorded[..., first])
    moved[..., 1 - first] = np.minimum(hidden - moved[..., first], recorded[..., 1 - first])
    return moved


def tipping_point(case: Case) -> Tipping | None:
    """To the nearest whole per cent, over the largest groups and either side of the decision."""
    judgement = case.judgement
    fixed = [gap.verdict for gap in judgement.checks if not RATES[gap.metric].needs_label]
    if "breach" in fixed or len(fixed) == len(judgement.checks):
        return None
    trial = _Trial(case, fixed)
    groups = [
        (-rates.size[code], name, int(code))
        for name in case.settings.groups
        for rates in [judgement.rates[name]]
        for code in np.flatnonzero(rates.in_gap)
    ]
    ways = [(name, code, side) for _, name, code in sorted(groups)[:MAX_GROUPS] for side in (0, 1)]
    for coarse in range(STEP, round(100 * MOST) + 1, STEP):
        tipped = [way for way in ways if trial.verdict(*way, coarse / 100) != judgement.verdict]
        for fine in range(coarse - STEP + 1, coarse + 1):
            for name, code, side in tipped:
                if (verdict := trial.verdict(name, code, side, fine / 100)) != judgement.verdict:
                    group = judgement.rates[name].levels[code]
                    return Tipping(name, group, fine / 100, SIDES[side], verdict)
    return None


class _Trial:
    """Judges the counts again with some of one group's negatives made positive."""

    def __init__(self, case: Case, fixed: list[Verdict | None]) -> None:
        self.case, self.fixed = case, fixed
        limits = case.settings.limits()
        self.limits = {name: limit for name, limit in limits.items() if RATES[name].needs_label}
        breached = {gap.attribute for gap in case.judgement.checks if gap.verdict == "breach"}
        attributes = map(case.counts.attribute, case.settings.crossings())
        # One breach settles a trial, so look first where there was one.
        self.attributes = sorted(attributes, key=lambda groups: groups.name not in breached)

    def verdict(self, column: str, code: int, side: int, rate: float) -> Verdict:
        case, counts = self.case, self.case.counts
        recorded = case.judgement.rates[column].weights[code]
        share = np.pad(np.nan_to_num(divide(missed(recorded, rate, side), recorded[:2])), (0, 4))
        members: Bools = counts.attributes[column].codes == code
        names = [name for name in ("rows", "weight") if name in counts.sums]
        moving = replace(
            counts, sums={n: counts.sums[n] * members * share[counts.outcome] for n in names}
        )
        verdicts = list(self.fixed)
        for groups in self.attributes:
            before = case.judgement.rates[groups.name]
            sums = {"rows": before.outcomes, "weight": before.weights}
            moved = moving.by(groups)
            for name, kept in sums.items():
                shift = moved.get(name, moved["rows"])
                sums[name] = np.maximum(kept - shift + np.roll(shift, 2, axis=1), 0)
            rates = estimate(groups, sums, True, case.settings.gap_size)
            for metric, limit in self.limits.items():
                old, new = before.metrics[metric], rates.metrics[metric]
                # Weights and repeated people cost the same share of the rows as before.
                worth = np.nan_to_num(divide(old.effective, old.denominator), nan=1)
                rates.metrics[metric] = replace(new, effective=new.denominator * worth)
                gap = measure_gap(rates, metric, limit, case.settings.min_shown)
                verdicts.append(check_gap(gap, rates, limit, case.judgement.comparisons).verdict)
                if verdicts[-1] == "breach":
                    return "breach"
        return worst(verdicts)
