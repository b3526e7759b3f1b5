"""The default study of Adult against a plain loop of its fits, and generating a million rows."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import evenhand
from benchmarks.timing import Ratio, best_times

ADULT = Path(__file__).parents[2] / "shared" / "data" / "adult.csv"
NUMBERS = ["age", "education_num", "capital_gain", "capital_loss", "hours_per_week"]
TEXT = [
    "workclass",
    "marital_status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "native_country",
]
POSITIVE = [">50K", ">50K."]


def study(adult: pd.DataFrame) -> None:
    """Every analysis, not only those that refit."""
    evenhand.study(
        adult,
        groups=["sex", "race"],
        label="income",
        positive=POSITIVE,
        missing=["?"],
        features=NUMBERS + TEXT,
    )


def variants(train: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """As many training sets as the study's what-ifs use: 1 + 1 + 5 × 3 + 5 × 3 × 4."""
    random, women = np.random.default_rng(0), train["sex"] == "Female"
    yield train
    yield train[~women]
    for _ in range(5):
        draws = random.random(len(train))
        for kept in (0.1, 0.25, 0.5):
            yield train[~women | (draws < kept)]
        for exposed in (train["rich"], ~train["rich"], train["rich"]):
            for rate in (0.1, 0.2, 0.4, 0.6):
                yield train.assign(rich=train["rich"] ^ (women & exposed & (draws < rate)))


def plain_loop(adult: pd.DataFrame, **options: object) -> None:
    """Only fits and scores: it computes no rate and writes no report."""
    labelled = adult.assign(rich=adult["income"].isin(POSITIVE))
    train, held_out = train_test_split(labelled, test_size=0.3, random_state=0)
    for rows in variants(train):
        encode = make_column_transformer(
            (StandardScaler(), NUMBERS), (OneHotEncoder(handle_unknown="ignore"), TEXT)
        )
        pipeline = make_pipeline(encode, LogisticRegression(**options))
        pipeline.fit(rows, rows["rich"]).predict_proba(held_out)


def run() -> list[Ratio]:
    adult = pd.read_csv(ADULT)
    ours, same, default = best_times(
        lambda: study(adult),
        lambda: plain_loop(adult, solver="newton-cholesky", tol=1e-6),
        lambda: plain_loop(adult, max_iter=1000),
        repeats=2,
    )
    with TemporaryDirectory() as folder:
        words = ["generate", "subscribers", f"{folder}/big.csv", "--rows", "1000000"]
        command = [sys.executable, "-m", "evenhand", *words]
        [generating] = best_times(lambda: subprocess.run(command, check=True, capture_output=True))
    return [
        Ratio("default study of Adult", "a loop of the same pipelines", ours, same, 0.5),
        Ratio("default study of Adult", "that loop with the default solver", ours, default),
        Ratio("evenhand generate, a million rows to CSV", "the budget", generating, 3, 1),
    ]
