"""How often a study fails to name the one planted source of bias, and no other."""

import evenhand
from benchmarks.timing import Ratio
from tests.tracing.planted import SETTINGS, named, planted

RUNS = 100
# Fewer what-ifs, which name nothing, leave time for more runs.
STUDY = SETTINGS | {"features": ["x1", "x2", "readings"], "replicates": 2, "error_rates": [0.4]}


def run() -> list[Ratio]:
    ratios = []
    for source in (None, "data", "label", "deployment"):
        found = [named(evenhand.study(planted(seed, source), **STUDY)) for seed in range(RUNS)]
        wrong = 1 - found.count([source] if source else []) / RUNS
        job = f"wrong diagnosis, {source or 'nothing'} planted"
        ratios.append(Ratio(job, "the share allowed", wrong, 0.1, 1, unit="of runs"))
    return ratios
