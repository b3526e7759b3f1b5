"""How long the commands take to start, beside the imports that they cannot avoid."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Ratio, best_times

COMPAS = Path(__file__).parents[2] / "shared" / "data" / "compas_two_year.csv"
AUDIT = "--group race --group sex --label two_year_recid --score decile_score --threshold 5"


def python(*arguments: str) -> partial[object]:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def run() -> list[Ratio]:
    with TemporaryDirectory() as out:
        quick = ["audit", str(COMPAS), "--quick", "--fail-on=never", f"--out={out}", *AUDIT.split()]
        audit, imports, usage = best_times(
            python("-m", "evenhand", *quick),
            # Jinja draws the charts.
            python("-c", "import pandas, jinja2"),
            python("-m", "evenhand", "--help"),
        )
    return [
        Ratio("audit --quick on COMPAS", "importing pandas and Jinja", audit, imports, 2),
        Ratio("--help", "the time allowed", usage, 0.3, 1),
    ]
