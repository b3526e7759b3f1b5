"""A water utility flags suspicious subscribers, some of whose meters are seldom read.

Every subscriber has linear congruential streams of their own, so any language can make this table.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.sources.scenarios import Generated, Scenario

SEED = 20260218
FIRST_ID = 10001
REGIONS = ["north", "south", "east", "west", "central"]
REGION_WEIGHTS = [0.28, 0.22, 0.18, 0.14, 0.18]
TYPICAL_USE = np.array([21, 17, 26, 14, 23])
RISK_SHIFT = np.array([0, -0.10, 0.30, -0.05, 0.05])
DROPPED, NEVER_READ, MISSED = 0.046, 0.05, 0.4
MULTIPLIER, INCREMENT = np.uint32(1664525), np.uint32(1013904223)


class Streams:
    """One stream for each key, started from MurmurHash3's finaliser, all drawn from at once."""

    def __init__(self, keys: ArrayLike) -> None:
        state = np.atleast_1d(keys).astype(np.uint32)
        for shift, factor in ((16, 2246822507), (13, 3266489909), (16, 1)):
            state = (state ^ (state >> shift)) * np.uint32(factor)
        self.state = state

    def draw(self, where: Bools | None = None) -> Floats:
        """Only the streams marked in `where` move on."""
        following = self.state * MULTIPLIER + INCREMENT
        self.state = following if where is None else np.where(where, following, self.state)
        return following / 2**32

    def pick(self, weights: Sequence[float]) -> Ints:
        totals = np.cumsum(weights)
        return np.searchsorted(totals[:-1] / totals[-1], self.draw(), side="right")

    def bell(self, where: Bools | None = None) -> Floats:
        return self.draw(where) + self.draw(where) + self.draw(where) - 1.5

    def run(self, length: int) -> Floats:
        """The next draws of a single stream, from the closed form of its recurrence."""
        powers = np.cumprod(np.full(length, MULTIPLIER), dtype=np.uint32)
        sums = np.cumsum(powers, dtype=np.uint32) - powers + np.uint32(1)
        return (powers * self.state + sums * INCREMENT) / 2**32


def draw(rows: int, seed: int, bias: float) -> Generated:
    """`bias` scales the share who are never read, and the share whose offence goes unrecorded."""
    # Neighbouring keys share nearly all their streams, so any other seed is scattered first.
    key = SEED if seed == SEED else int(np.random.SeedSequence(seed).generate_state(1)[0])
    weights = [NEVER_READ * bias, 0.12, 0.21, 0.62]
    place = np.arange(int(1.08 * rows * sum(weights) / sum(weights[1:])) + 200)
    people = Streams(key + place)
    region = people.pick(REGION_WEIGHTS)
    household = people.pick([0.06, 0.24, 0.30, 0.24, 0.11, 0.05]) + 1
    satisfaction = people.pick([0.08, 0.14, 0.27, 0.34, 0.17]) + 1
    remains = people.draw() >= DROPPED
    meters = Streams(key + 7000 + FIRST_ID + place)
    period = meters.pick(weights)
    # As many candidates as give exactly the rows that were asked for.
    entrants = np.flatnonzero(remains & (period > 0))
    candidates, kept = int(entrants[rows]), entrants[:rows]
    never_read = int(remains[:candidates].sum()) - rows

    kept = kept[_shuffled(rows, Streams(key + 90000))]
    region, household, satisfaction = region[kept], household[kept], satisfaction[kept]
    meters.state, period = meters.state[kept], period[kept]
    mean, spread, any_zero = _readings(meters, period, TYPICAL_USE[region])
    risk = 0.052 * (mean - 20) + 0.85 * any_zero + 0.026 * spread + 0.24 * (household >= 5)
    risk += RISK_SHIFT[region] - 0.20 * (satisfaction >= 4) + 0.9 * kept / (candidates - 1)
    suspicious = risk + 1.30 * Streams(key + 51000 + FIRST_ID + kept).bell() > 1.35

    few, held_out = period < 3, np.arange(rows) >= rows * 3 // 5
    # The stream serves the suspicious, seldom-read training rows first, then everyone else.
    at_risk = suspicious & few & ~held_out
    chance = np.empty(rows)
    chance[np.argsort(~at_risk, kind="stable")] = Streams(key + 62000).run(rows)
    mean = _rounded(mean, 2)
    columns = {
        "subscriber": FIRST_ID + kept,
        "split": _text(["train", "held_out"], held_out),
        "region": _text(REGIONS, region),
        "tariff": np.array([10, 25, 40])[np.searchsorted([10, 25], mean)],
        "household_size": _text(["1-2", "3-4", "5+"], (household - 1) // 2),
        "readings": _text(["full", "few"], few),
        "mean_consumption": mean,
        "volatility": _rounded(spread, 2),
        "household": household,
        "satisfaction": satisfaction,
        "period": period,
        "zero_readings": any_zero.astype(np.int64),
        "per_person": _rounded(mean / household, 3),
        "suspicious": suspicious.astype(np.int64),
        "recorded": (suspicious & ~(at_risk & (chance < MISSED * bias))).astype(np.int64),
        "draw": chance,
    }
    network = {"few": float(few.sum() + never_read), "full": float(rows - few.sum())}
    return Generated(pd.DataFrame(columns, copy=False), {"readings": network})


def _readings(meters: Streams, period: Ints, typical: Ints) -> tuple[Floats, Floats, Bools]:
    """The mean and range of each subscriber's readings, and whether any is zero."""
    total, highest = np.zeros((2, len(period)))
    lowest = np.full(len(period), np.inf)
    for number in range(3):
        works = meters.draw() >= 0.038
        use = typical * np.exp(0.62 * meters.bell(works)) * (1 - 0.05 * number)
        meters.draw()
        reading, taken = works * np.floor(use * 100 + 0.5) / 100, period > number
        total += reading * taken
        np.maximum(highest, reading, out=highest, where=taken)
        np.minimum(lowest, reading, out=lowest, where=taken)
    return total / period, highest - lowest, lowest == 0


def _shuffled(size: int, stream: Streams) -> Ints:
    """Fisher–Yates, from the last position down."""
    order, places = list(range(size)), np.arange(size - 1, 0, -1)
    partners = (stream.run(size - 1) * (places + 1)).astype(np.intp)
    for place, partner in zip(range(size - 1, 0, -1), partners.tolist(), strict=True):
        order[place], order[partner] = order[partner], order[place]
    return np.array(order)


def _rounded(values: Floats, digits: int) -> Floats:
    """As Python rounds, which differs from NumPy only next to a tie."""
    rounded = values.round(digits)
    close = np.abs(values * 10**digits % 1 - 0.5) < 1e-6
    codes, ties = pd.factorize(values[close])
    rounded[close] = np.array([round(tie, digits) for tie in ties.tolist()])[codes]
    return rounded


def _text(names: list[str], codes: Ints | Bools) -> "pd.api.extensions.ExtensionArray":
    return pd.array(names, dtype="str").take(codes.astype(np.intp))


SCENARIO = Scenario(
    about="three sources of bias against a water utility's seldom-read subscribers",
    draw=draw,
    rows=1260,
    seed=SEED,
    settings={
        "groups": ["region", "tariff", "household_size", "readings"],
        "label": "suspicious",
        "features": [
            *("mean_consumption", "volatility", "household", "satisfaction"),
            *("period", "zero_readings", "per_person", "region"),
        ],
        "model": "gradient_descent",
        "split_column": "split",
        "draw_column": "draw",
        "keep_scaler": True,
        "focus": {"readings": "few"},
        "capacity": [40, 60, 80],
    },
)
