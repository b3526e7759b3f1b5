"""From a trigger to the finished report, against a one-shot audit on the same running server."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd

from benchmarks.startup import private_prefect
from benchmarks.timing import Ratio, best_times

EVENHAND = [sys.executable, "-m", "evenhand"]
SETTINGS = 'data = "loans.csv"\ngroups = ["region"]\nlabel = "repaid"\ndecision = "approved"\n'


def run() -> list[Ratio]:
    with TemporaryDirectory() as folder:
        cells = np.random.default_rng(0).integers(2, size=(10_000, 3))
        frame = pd.DataFrame(cells, columns=["region", "repaid", "approved"])
        frame.to_csv(Path(folder, "loans.csv"), index=False)
        Path(folder, "loans.toml").write_text(SETTINGS)
        env = private_prefect(folder)
        serve = [*EVENHAND, "serve", "loans.toml", "--port", "0"]
        with subprocess.Popen(serve, env=env, cwd=folder, stdout=subprocess.PIPE) as serving:
            try:
                assert serving.stdout
                url = f"{serving.stdout.readline().split()[-1].decode()}/api"
                return _compare(url, folder, env | {"PREFECT_API_URL": url})
            finally:
                serving.terminate()


def _compare(url: str, folder: str, env: dict[str, str]) -> list[Ratio]:
    def command(*words: str) -> None:
        subprocess.run([*EVENHAND, *words], env=env, cwd=folder, check=True, stdout=subprocess.PIPE)

    with httpx.Client(base_url=url, timeout=60) as api:
        deployment = api.get("deployments/name/audit/loans").json()["id"]

        def through_the_api() -> None:
            started = api.post(f"deployments/{deployment}/create_flow_run", json={})
            address = f"flow_runs/{started.raise_for_status().json()['id']}"
            while not (ended := api.get(address).json())["end_time"]:
                time.sleep(0.1)
            assert ended["state_name"] == "Completed"

        triggered, one_shot, waited = best_times(
            through_the_api,
            lambda: command("audit", "--config", "loans.toml"),
            lambda: command("trigger", "loans", "--wait"),
            repeats=3,
        )
    against = "a one-shot audit on a running server"
    return [
        Ratio("trigger to finished report", against, triggered, one_shot, 1.5),
        Ratio("evenhand trigger --wait, as a whole command", against, waited, one_shot, 1.5),
    ]
