import json
import time
from collections import Counter

import pandas as pd
import pytest

import evenhand
from evenhand.cli import main

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("on_prefect")]

CHAIN = [
    *("generate", "schema gate", "representation check", "train", "subgroup-size gate"),
    *("audit groups", "training on a restricted population", "label-bias injection"),
    *("capacity analysis", "report"),
]


def task_names(run_id):
    """In the order in which they started, once the server has recorded the last."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter

    deadline = time.monotonic() + 120
    with get_client(sync_client=True) as client:
        while True:
            runs = client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run_id]}))
            runs.sort(key=lambda run: run.expected_start_time)
            names = [run.name.rpartition("-")[0] for run in runs]
            if "report" in names or time.monotonic() > deadline:
                return names
            time.sleep(0.5)


def test_the_command_chains_named_tasks_and_agrees_with_python(tmp_path, capsys):
    model = tmp_path / "m.skops"
    assert main(["study", "--out", str(tmp_path), "--json", "--save-model", str(model)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["verdict"] == "breach"
    assert printed["tables"] == json.loads(evenhand.study().to_json())["tables"]
    names = task_names(printed["provenance"]["flow_run_id"])
    assert [name for name in names if name in CHAIN] == CHAIN
    assert (Counter(names)["thin the group"], Counter(names)["inject label errors"]) == (5, 15)
    assert len(list(tmp_path.glob("subscribers/*/report.html"))) == 1
    assert model.stat().st_size


def test_a_model_that_fails_leaves_a_report_of_what_finished(people, tmp_path, capsys):
    people.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'data = "people.csv"\ngroups = ["group"]\nlabel = "repaid"\nfeatures = ["income"]\n'
        "population.group = {a = 1, b = 1}\nmodel_options.C = -1"
    )
    assert main(["study", "--config", str(tmp_path / "study.toml"), "--out", str(tmp_path)]) == 2
    [stored] = tmp_path.glob("people/*/result.json")
    message = capsys.readouterr().err
    assert "LogisticRegression cannot be fitted" in message
    assert str(stored.with_name("report.html")) in message
    shares = pd.DataFrame(json.loads(stored.read_text())["tables"]["representation"])
    assert shares["population_share"].tolist() == [0.5, 0.5]
