"""`evenhand study` as a whole command, against a Prefect flow that only imports its libraries."""

import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.timing import Ratio, best_times

EMPTY_FLOW = """
import great_expectations, sklearn.linear_model
from prefect import flow

flow(lambda: None, name="empty")()
"""


def private_prefect(folder: str) -> dict[str, str]:
    """An environment with a Prefect home of its own, and no server configured."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    return kept | {"PREFECT_HOME": f"{folder}/prefect", "DO_NOT_TRACK": "1"}


def run() -> list[Ratio]:
    with TemporaryDirectory() as folder:
        python = partial(
            subprocess.run, env=private_prefect(folder), cwd=folder, check=True, capture_output=True
        )
        study = partial(python, [sys.executable, "-m", "evenhand", "study"])
        empty = partial(python, [sys.executable, "-c", EMPTY_FLOW])
        study()  # Makes the database, which both then use.
        ours, theirs = best_times(study, empty, repeats=3)
    return [Ratio("evenhand study", "an empty flow with GX and scikit-learn", ours, theirs, 1)]
