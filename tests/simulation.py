"""Simulated systems whose truth is known."""

from collections import Counter
from functools import cache

import numpy as np
import pandas as pd

from evenhand.core.attribute import Attribute
from evenhand.core.counts import tally
from evenhand.core.judgement import judge
from evenhand.core.population import Population
from evenhand.settings import load_settings

STANDARD = ([1] * 2, [1] * 5, [1] * 3, [1] * 8)
ROLES = {"label": "y", "decision": "d"}


def system(seed, rows, shares=STANDARD, prevalence=0.3, recall=0.6, false_positives=0.2, gap=0.0):
    """Independent attributes a, b, ... `gap` lowers recall in the first level of the first."""
    random = np.random.default_rng(seed)
    frame = {
        name: random.choice(len(weights), rows, p=np.divide(weights, sum(weights)))
        for name, weights in zip("abce", shares, strict=False)
    }
    y = random.random(rows) < prevalence
    chance = np.where(y, recall - gap * (frame["a"] == 0), false_positives)
    return pd.DataFrame(frame | {"y": y, "d": random.random(rows) < chance})


def groups_of(frame):
    return [name for name in "abce" if name in frame]


def repeated_people(seed, people, most_rows):
    """A fair system in which a person's rows are mostly alike. The index is the person."""
    random = np.random.default_rng([seed, 1])
    person = np.repeat(np.arange(people), random.integers(1, most_rows + 1, people))
    frame, fresh = system(seed, people).take(person), system(seed + 10_000, len(person))
    redrawn = random.random(len(person)) < 0.3
    return frame.assign(**{name: np.where(redrawn, fresh[name], frame[name]) for name in "yd"})


FAIR = {
    "standard": {"rows": 2_000},
    "many levels": {"rows": 10_000, "shares": [[1] * 100]},
    "rare outcomes": {"rows": 5_000, "prevalence": 0.02, "false_positives": 0.01},
    "rare selection": {"rows": 4_000, "recall": 0.05, "false_positives": 0.02},
    "unequal groups": {"rows": 20_700, "shares": [[200] + [1] * 7]},
    "two unequal groups": {"rows": 5_000, "shares": [[30, 1]], "false_positives": 0.06},
}


@cache
def settings_for(*groups):
    return load_settings(None, {"groups": list(groups), **ROLES})


def verdict(frame, **columns):
    """The audit's verdict, without the report that a thousand audits do not need."""
    attributes = {
        name: Attribute(name, tuple(map(str, range(frame[name].max() + 1))), frame[name].to_numpy())
        for name in groups_of(frame)
    }
    rows = Population(attributes, frame.d.to_numpy(), frame.y.to_numpy(np.int8), **columns)
    return judge(tally(rows), settings_for(*attributes), rows).verdict


def shares(runs, **shape):
    found = Counter(verdict(system(seed, **shape)) for seed in range(runs))
    return Counter({name: times / runs for name, times in found.items()})
