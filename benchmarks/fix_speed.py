"""Fitting equalized-odds thresholds, against error-parity."""

from functools import partial

from benchmarks.fix_peers import error_parity, generated
from benchmarks.timing import Ratio, best_times
from evenhand.mitigations import GroupThresholds

CONSTRAINT, TOLERANCE = "equalized_odds", 0.01
SIZES = [(1_000_000, 8), (10_000, 2), (1_000_000, 50)]


def run() -> list[Ratio]:
    ratios = []
    for rows, groups in SIZES:
        table = generated(rows, 200_000, groups, seed=0)
        [decisions], [theirs] = error_parity([table], [(0, CONSTRAINT, TOLERANCE)], repeats=3)
        fix = GroupThresholds(constraint=CONSTRAINT, tolerance=TOLERANCE)
        [ours] = best_times(partial(fix.fit, table.score, table.label, None, table.group))
        chance = fix.predict_proba(table.new_score, table.new_group)[:, 1]
        (errors, gap), (their_errors, their_gap) = (
            table.judged(found, CONSTRAINT) for found in (chance, decisions)
        )
        if errors > their_errors + 0.005 or gap > their_gap + 0.02:
            raise AssertionError(f"worse: {errors=}, {their_errors=}, {gap=}, {their_gap=}")
        job = f"equalized-odds thresholds, {groups} groups, {rows:,} rows"
        ratios.append(Ratio(job, "error-parity", ours, theirs, 1 / 3 if groups == 8 else None))
    return ratios
