"""The audit flow, called in this process against a real server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import httpx
import pandas as pd
import pytest

import evenhand
from evenhand import flows
from evenhand.errors import SourceUnavailable
from tests.flows.harness import PATIENCE, Api, decisions, results, until, webhook, write_audit

pytestmark = pytest.mark.slow


@pytest.fixture
def api(on_prefect):
    return Api(on_prefect)


@pytest.fixture
def audit(api, tmp_path):
    def call(config, **overrides):
        out = str(tmp_path / "out")
        return flows.audit_flow(str(config), out, overrides, return_state=True)

    return call


def task_names(api, state, last):
    """Task runs are recorded a moment after the fact, in order."""

    def recorded():
        runs = api.of_run("task_runs", state.state_details.flow_run_id)
        names = [run["name"].rpartition("-")[0] for run in runs if run["end_time"]]
        return last in names and names

    return until(recorded)


def test_it_gives_the_numbers_of_the_python_call(audit, api, tmp_path):
    config = write_audit(tmp_path, "same", decisions())
    state = audit(config)
    published, direct = state.result(), evenhand.audit(config=config)
    assert (state.name, published.result.verdict) == ("Completed", "clear")
    for name, table in direct.tables.items():
        pd.testing.assert_frame_equal(published.result.tables[name], table, obj=name)
    [stored] = results(tmp_path / "out", "same")
    assert stored["provenance"]["flow_run_id"] == str(state.state_details.flow_run_id)
    names = task_names(api, state, "report")
    assert {"read", "schema gate", "audit groups", "subgroup-size gate", "gaps"} <= set(names)
    assert "capacity" not in names


def test_a_breach_is_red_and_can_be_judged_from_its_artifacts(audit, api, tmp_path):
    state = audit(write_audit(tmp_path, "Loans (EU)", decisions(gap=0.3)))
    run_id = state.state_details.flow_run_id
    stored = api.get(f"flow_runs/{run_id}")
    assert (stored["state_type"], stored["state_name"]) == ("FAILED", "Breach")
    artifacts = {artifact["key"]: artifact for artifact in api.of_run("artifacts", run_id)}
    report = artifacts["loans-eu-report"]
    assert report["description"].startswith("Breach")
    assert "south" in report["description"]
    assert "south" in report["data"]
    [recall] = [
        r for r in json.loads(artifacts["loans-eu-gaps"]["data"]) if r["metric"] == "recall"
    ]
    assert recall["verdict"] == "breach"
    assert recall["gap"] == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(
    ("frame", "fail_on", "ending"),
    [
        (decisions(gap=0.3), "never", "Completed"),
        (decisions(rows=200), "breach", "Completed"),
        (decisions(rows=200), "inconclusive", "Inconclusive"),
    ],
)
def test_fail_on_decides_the_state(audit, tmp_path, frame, fail_on, ending):
    assert audit(write_audit(tmp_path, "limits", frame), fail_on=fail_on).name == ending


def test_a_failed_gate_stops_the_run_and_shows_every_cause(audit, api, tmp_path):
    frame = decisions().drop(columns="region").assign(repaid=lambda f: f.index % 3)
    state = audit(write_audit(tmp_path, "broken", frame))
    assert (state.name, state.is_failed()) == ("GateFailed", True)
    [artifact] = api.of_run("artifacts", state.state_details.flow_run_id)
    failed = {row["column"] for row in json.loads(artifact["data"]) if not row["passed"]}
    assert failed == {"region", "repaid"}
    assert results(tmp_path / "out", "broken") == []


def test_small_groups_and_own_expectations_can_stop_the_run(audit, tmp_path):
    config = write_audit(tmp_path, "strict", decisions(rows=60))
    assert audit(config, small_groups="fail").name == "GateFailed"
    own = {"type": "expect_column_values_to_be_in_set", "column": "region", "value_set": ["north"]}
    state = audit(config, expectations=[own])
    assert state.name == "GateFailed"
    assert "expectation 1" in state.message


@pytest.mark.parametrize(
    ("fault", "faults", "ending", "reads"),
    [
        (SourceUnavailable("locked"), 2, "Completed", 3),
        (SourceUnavailable("locked"), 9, "SourceUnavailable", 3),
        (evenhand.InputError("no such column"), 1, "BadInput", 1),
        (ZeroDivisionError(), 1, "Failed", 1),
    ],
)
def test_only_passing_faults_are_retried(
    audit, tmp_path, monkeypatch, fault, faults, ending, reads
):
    from evenhand.api import steps

    tries, read_table = [], steps.read_table

    def flaky(*args, **kwargs):
        tries.append(1)
        if len(tries) <= faults:
            raise fault
        return read_table(*args, **kwargs)

    monkeypatch.setattr(steps, "read_table", flaky)
    state = audit(write_audit(tmp_path, "flaky", decisions()), retry_delays=[0, 0])
    assert (state.name, len(tries)) == (ending, reads)


def test_jobs_run_side_by_side_as_tasks_and_keep_their_order(api):
    from prefect import flow

    from evenhand.flows import audit_flow
    from evenhand.tasks.progress import watcher
    from evenhand.tasks.step import as_tasks, step

    together, said = threading.Barrier(2, timeout=PATIENCE), []

    def job(number):
        together.wait()
        return sum(as_tasks("inner", abs, [-number, -number]))

    @flow(task_runner=audit_flow.task_runner)
    def spread():
        watcher.set(said.append)
        with pytest.raises(ZeroDivisionError):
            as_tasks("divide", lambda number: 1 / number, [1, 0])
        return step("outer")(as_tasks)("double", job, [4, 3, 2, 1])

    state = copy_context().run(spread, return_state=True)
    assert state.result() == [8, 6, 4, 2]
    assert said[-1] == "double: 4 of 4"
    assert task_names(api, state, "outer").count("double") == 4


def test_simultaneous_runs_of_one_audit_take_turns(audit, tmp_path, monkeypatch):
    from evenhand.api import steps

    config, out = write_audit(tmp_path, "turns", decisions()), tmp_path / "out"
    stored_at_read, read_table = [], steps.read_table

    def counting(*args, **kwargs):
        stored_at_read.append(len(results(out, "turns")))
        return read_table(*args, **kwargs)

    monkeypatch.setattr(steps, "read_table", counting)
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(copy_context().run, audit, config) for _ in range(3)]
    assert [run.result().name for run in runs] == ["Completed"] * 3
    assert stored_at_read == [0, 1, 2]


def test_each_audience_is_told_once_for_each_change(audit, api, tmp_path):
    with webhook() as steady, webhook() as shaky:
        template = {"title": "{{subject}}", "text": "{{body}}"}
        notify = [
            api.add_block("custom-webhook", "shaky", name="x", url=shaky.url, json_data=template),
            "slack-webhook/never-made",
            api.add_block("webhook", "steady", url=steady.url),
        ]
        config = write_audit(tmp_path, "told", decisions(), notify=notify)
        assert audit(config).name == "Completed"
        shaky.status = 500
        assert audit(config, label="absent").name == "GateFailed"
        shaky.status = 200
        for _ in range(2):
            audit(config, label="absent")
        audit(config, data=str(tmp_path / "absent.csv"), retry_delays=[])
        for _ in range(2):
            assert audit(config).name == "Completed"
    changes = ["gate-failed", "crashed", "gate-failed.ended", "crashed.ended"]
    events = [f"evenhand.{change}" for change in changes]
    assert [notice["event"] for notice in steady.received] == events
    assert '"absent"' in steady.received[0]["text"]
    assert len(shaky.received) == 4
    assert shaky.received[0]["title"] == "evenhand, told: the data failed the gate"
    assert until(lambda: len(seen := api.events("told")) >= 4 and seen) == events


def test_simultaneous_triggers_from_a_plain_http_client_are_all_taken(api):
    flow_id = api.post("flows/", {"name": "busy"})["id"]
    deployment = api.post("deployments/", {"name": "busy", "flow_id": flow_id})["id"]
    url = f"{api.url}/deployments/{deployment}/create_flow_run"
    with httpx.Client(timeout=PATIENCE) as client, ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda n: client.post(url, json={"name": f"run {n}"}), range(12)))
    assert [answer.status_code for answer in answers] == [201] * 12
    stored = api.post("flow_runs/filter", {"deployments": {"id": {"any_": [deployment]}}})
    assert sorted(run["name"] for run in stored) == sorted(f"run {n}" for n in range(12))


def test_a_window_with_no_rows_is_stale_data(audit, api, tmp_path):
    with webhook() as hook:
        notify = api.add_block(
            "mattermost-webhook", "stale", hostname="127.0.0.1", port=hook.server_port, token="t"
        )
        config = write_audit(tmp_path, "dry", decisions(), time="day", window="7d", notify=notify)
        assert [audit(config, as_of=day).name for day in ("2024-03-01", "2024-03-08")] == [
            "NoRows"
        ] * 2
    [notice] = hook.received
    assert "stale" in json.dumps(notice)
