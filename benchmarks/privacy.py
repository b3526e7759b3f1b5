"""Held-out error at equal ε against diffprivlib, with both given the same bounds."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import Ratio, run_peer
from evenhand.core.arrays import Floats
from evenhand.models.private import PrivateLinearRegression, PrivateLogisticRegression
from evenhand.settings.prudence import EPSILONS
from evenhand.sources.scenarios import scenario

DRAWS = 100
TIE = 0.002
"""A smaller share of the error is a few held-out rows, and counts as a tie."""
PEER = ["diffprivlib==0.6.6", "scikit-learn==1.7.2"]
SCRIPT = Path(__file__).parent / "peers" / "diffprivlib_errors.py"
ADULT = Path(__file__).parents[2] / "shared" / "data" / "adult.csv"
ADULT_BOUNDS = {
    "age": (17, 90),
    "education_num": (1, 16),
    "capital_gain": (0, 100_000),
    "capital_loss": (0, 5000),
    "hours_per_week": (0, 100),
}


def scaled(frame: pd.DataFrame, bounds: dict[str, tuple[int, int]]) -> Floats:
    low, high = np.array(list(bounds.values())).T
    return np.clip((frame[list(bounds)].to_numpy() - low) / (high - low) * 2 - 1, -1, 1)


def tables() -> Iterator[tuple[str, str, Floats, Floats, int]]:
    """A name, the kind of model, x and y within −1 and 1, and how many rows train."""
    pay = scaled(
        scenario("salary").generate(5500).frame, {"experience": (0, 20), "salary": (0, 120_000)}
    )
    yield "salary", "linear", pay[:, :1], pay[:, 1], 500
    random = np.random.default_rng(0)
    x = np.clip(random.normal(0, 1 / 3, (10_000, 8)), -1, 1)
    line = x @ random.normal(size=8)
    yield "8 features", "linear", x, np.clip(line / 4 + random.normal(0, 0.1, 10_000), -1, 1), 5000
    yield "8 features", "logistic", x, 1.0 * (3 * line + random.logistic(size=10_000) > 0), 2000
    if not ADULT.exists():
        print(f"Adult is left out: {ADULT} is absent")
        return
    adult = pd.read_csv(ADULT)
    x, rich = scaled(adult, ADULT_BOUNDS), 1.0 * adult["income"].str.startswith(">").to_numpy()
    trained = int((adult["split"] == "train").sum())
    yield "Adult hours", "linear", x[:, :4], x[:, 4], trained
    yield "Adult income", "logistic", x, rich, trained
    yield "Adult income, 1,000 rows", "logistic", x, rich, 1000


def error(kind: str, epsilon: float, x: Floats, y: Floats, trained: int) -> float:
    """Root mean squared error for a linear model, and the share misclassified for a logistic."""
    if kind == "linear":
        model = PrivateLinearRegression(epsilon, bounds=(-1, 1), target_bounds=(-1, 1))
    else:
        model = PrivateLogisticRegression(epsilon, bounds=(-1, 1))
    miss = model.fit(x[:trained], y[:trained]).predict(x[trained:]) - y[trained:]
    return float(np.sqrt(np.mean(miss**2)) if kind == "linear" else np.mean(miss != 0))


def run() -> list[Ratio]:
    ratios = []
    for name, kind, x, y, trained in tables():
        with TemporaryDirectory() as folder:
            np.savez(path := Path(folder, "table.npz"), x=x, y=y, trained=trained)
            peer = run_peer("diffprivlib", PEER, SCRIPT, path, kind, DRAWS, *EPSILONS)
        start = time.process_time()
        ours = [[error(kind, epsilon, x, y, trained) for _ in range(DRAWS)] for epsilon in EPSILONS]
        seconds = time.process_time() - start
        for epsilon, own, theirs in zip(EPSILONS, ours, peer["errors"], strict=True):
            # Neither is seeded, so "no worse" allows three standard errors of the difference.
            chance = 3 * np.sqrt((np.var(own) + np.var(theirs)) / DRAWS) / np.mean(theirs)
            job, goal = f"{kind}, {name}, ε = {epsilon:g}", 1 + max(chance, TIE)
            ratios.append(Ratio(job, "diffprivlib", np.mean(own), np.mean(theirs), goal, "error"))
            if epsilon == 1:
                # Changing a row is removing one and adding one, so half of ε covers that too.
                halved = np.mean([error(kind, 0.5, x, y, trained) for _ in range(DRAWS)])
                job += ", ours at half of it"
                ratios.append(Ratio(job, "diffprivlib", halved, np.mean(theirs), unit="error"))
        job = f"{kind}, {name}, {DRAWS * len(EPSILONS)} fits and predictions"
        ratios.append(Ratio(job, "diffprivlib", seconds, peer["seconds"], unit="s of CPU"))
    return ratios
