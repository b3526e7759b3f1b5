"""How often verdicts are wrong, in more simulations than the tests can afford."""

import numpy as np

from benchmarks.timing import Ratio
from tests.simulation import FAIR, repeated_people, shares, verdict

RUNS = 2_000


def _share(job: str, share: float, allowed: float, goal: float | None = 1) -> Ratio:
    return Ratio(job, "the share allowed", float(share), allowed, goal, unit="of runs")


def run() -> list[Ratio]:
    ratios = [
        _share(f"false breach, {name}", shares(RUNS, **shape)["breach"], 0.05)
        for name, shape in FAIR.items()
    ]
    for people, most in ((2_000, 5), (400, 10), (80, 40)):
        tables = (repeated_people(seed, people, most) for seed in range(RUNS))
        alarms = [verdict(rows, person=rows.index.to_numpy()) == "breach" for rows in tables]
        ratios.append(_share(f"false breach, {people} repeated people", np.mean(alarms), 0.05))
    ratios += [
        _share(
            "gap of 0.2 missed, 2,000 rows", 1 - shares(RUNS, rows=2_000, gap=0.2)["breach"], 0.1
        ),
        _share("fair and not clear, 28,000 rows", 1 - shares(RUNS, rows=28_000)["clear"], 0.1),
        _share(
            "gap of 0.1 cleared, 50,000 rows",
            shares(RUNS, rows=50_000, gap=0.1)["clear"],
            0.05,
            None,
        ),
    ]
    return ratios
