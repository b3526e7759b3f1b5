"""Time and peak memory of whole commands on tables larger than memory."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow
import pyarrow.csv

from benchmarks.audit import decisions
from benchmarks.timing import Ratio

PART_ROWS = 2_000_000
MOST_MEGABYTES = 1_500
ROLES = ["--label", "y", "--intersections", *(f"--group=g{index}" for index in range(4))]
RULES = {
    "decisions": ["--decision", "d"],
    "a capacity": ["--score", "s", "--capacity", "5%"],
}


def write(folder: Path, parts: range, kind: str) -> None:
    for part in parts:
        frame = decisions(PART_ROWS, seed=part)
        frame["s"] = frame["y"] + np.random.default_rng([part, 1]).normal(size=PART_ROWS)
        if kind == "csv":
            pyarrow.csv.write_csv(pyarrow.table(frame), folder / f"{part}.csv")
        else:
            frame.to_parquet(folder / f"{part}.parquet")


def audit(folder: Path, rule: list[str], rows: int) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    command = [sys.executable, "-m", "evenhand", "audit", str(folder), "--quick", "--json"]
    # By default 10M rows are held whole, and like must be set against like.
    limit = ["--rows-in-memory=1000000"] if rows <= 10_000_000 else []
    options = [*ROLES, *rule, *limit, f"--out={folder.parent / 'out'}"]
    start = time.perf_counter()
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    assert result["summary"]["people"] == rows
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def run() -> list[Ratio]:
    ratios = []
    for kind in ("parquet", "csv"):
        with TemporaryDirectory() as scratch:
            (folder := Path(scratch, "table")).mkdir()
            write(folder, range(5), kind)
            small = {name: audit(folder, rule, 5 * PART_ROWS)[0] for name, rule in RULES.items()}
            write(folder, range(5, 50), kind)
            for name, rule in RULES.items():
                seconds, megabytes = audit(folder, rule, 50 * PART_ROWS)
                job = f"100M rows of {kind}, {name}"
                ratios += [
                    Ratio(job, "ten times 10M rows", seconds, 10 * small[name], 1.1),
                    Ratio(job, "the memory allowed", megabytes, MOST_MEGABYTES, 1, unit="MB"),
                ]
    return ratios
