"""How often alerts are raised in 52-week histories with a known truth.

Four independent attributes of 2, 5, 3 and 8 equally likely levels; 500 rows a week; prevalence 0.3,
recall 0.6 and a false-positive rate of 0.2. A gap lowers recall in one of the two levels.
These weeks begin on Thursdays and the evidence's on Mondays, which is the worst case.
"""

import numpy as np

from benchmarks.timing import Ratio
from evenhand.core.attribute import Attribute
from evenhand.core.counts import tally
from evenhand.core.population import Population
from evenhand.history.alerts import Standing, assess
from evenhand.history.ledger import Ledger
from evenhand.settings import load_settings
from evenhand.sources.clock import DAY

LEVELS = {"two": 2, "five": 5, "three": 3, "eight": 8}
ROWS, WEEKS, HISTORIES = 500, 52, 400


def first_alert(
    seed: int, gap: float = 0, from_week: int = 1, weeks: int = WEEKS, people: int | None = None
) -> int | None:
    """The week of the first alert. With `people`, rows are visits by that many, unchanging."""
    random = np.random.default_rng(seed)
    week = np.repeat(np.arange(weeks), ROWS)
    person = np.arange(len(week)) if people is None else random.integers(people, size=len(week))
    codes = {name: random.integers(size, size=len(week))[person] for name, size in LEVELS.items()}
    label = random.random(len(week))[person] < 0.3
    lowered = (codes["two"] == 1) & (week + 1 >= from_week)
    decision = random.random(len(week))[person] < np.where(label, 0.6 - gap * lowered, 0.2)
    codes |= {"day": 7 * week + np.arange(len(week)) % 7} | (
        {} if people is None else {"person": person}
    )
    attributes = {
        name: Attribute(name, tuple(map(str, range(values.max() + 1))), values)
        for name, values in codes.items()
    }
    counts = tally(Population(attributes, decision, label.astype(np.int8)))
    who = None if people is None else counts.attributes.pop("person").codes.astype(np.uint64)
    spans = DAY * np.arange(7 * weeks)[:, None] + [0, 0]
    ledger = Ledger(counts, counts.attributes.pop("day").codes, spans, who)
    settings = load_settings(
        None, {"groups": [*LEVELS], "label": "y", "decision": "d", "time": "t"}
    )
    for now in range(1, weeks + 1):
        seen = ledger.take(ledger.slice < 7 * now)
        so_far = Ledger(seen.counts, seen.slice, spans[: 7 * now], seen.person)
        if assess(so_far, Standing(), settings).alerts:
            return now
    return None


def run() -> list[Ratio]:
    def share(happens: list[bool], job: str, at_most: float | None) -> Ratio:
        return Ratio(job, "all histories", sum(happens), len(happens), at_most, "histories")

    seeds = range(HISTORIES)
    found = [first_alert(seed, 0.2, from_week=20, weeks=27) or 0 for seed in seeds]
    return [
        share([bool(first_alert(seed)) for seed in seeds], "fair, and ever alerts", 0.05),
        share([week < 20 for week in found], "gap of 0.2 from week 20, missed by week 27", 0.1),
        share([bool(first_alert(seed, 0.05)) for seed in seeds], "gap of 0.05, ever alerts", None),
        share(
            [bool(first_alert(seed, people=1000)) for seed in seeds[:40]],
            "fair, with 1,000 people who keep returning, and ever alerts",
            0.05,
        ),
    ]
