"""Times jobs side by side, and runs each peer in an environment of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = Path(__file__).parents[1] / ".venv-peers"


@dataclass(frozen=True)
class Ratio:
    """One of our figures over another's. Seconds unless `unit` says otherwise; lower is better."""

    job: str
    against: str
    ours: float
    theirs: float
    at_most: float | None = None
    """The goal for `ours / theirs`: 1/3 means three times as fast."""
    unit: str = "s"

    @property
    def met(self) -> bool:
        return self.at_most is None or self.ours <= self.at_most * self.theirs


def best_times(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each job's shortest wall-clock time. They take turns, so that noise falls on all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def run_peer(name: str, requirements: Sequence[str], script: Path, *arguments: object) -> Any:
    """Runs a script where the peer is installed, and returns the JSON on its last line."""
    home = Path(os.environ.get("EVENHAND_PEERS", PEERS)) / name
    python, ready = home / "bin" / "python", home / "requirements.txt"
    if not ready.exists() or ready.read_text().split() != list(requirements):
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        ready.write_text("\n".join(requirements))
    command = [str(part) for part in (python, "-I", script, *arguments)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(printed.splitlines()[-1])
