"""`evenhand serve` and `evenhand trigger`, on the real server that `serve` starts."""

import shutil
from itertools import pairwise
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.flows.harness import (
    PATIENCE,
    PREFECT,
    decisions,
    descendants,
    gone,
    results,
    run,
    serving,
    until,
    webhook,
    write_audit,
)
from tests.support import need

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, out, home = (tmp_path_factory.mktemp(name) for name in ("served", "out", "home"))
    weekly = {"time": "day", "window": "7d", "notify": "webhook/team"}
    decisions(gap=0.3).to_csv(folder / "unfair.csv", index=False)
    configs = [
        write_audit(folder, "ticking", decisions(), schedule="* * * * *", timezone="Asia/Tokyo"),
        write_audit(folder, "release", decisions(), on_events="model.*", event_resource="credit"),
        write_audit(folder, "upstream", decisions(gap=0.3)),
        write_audit(folder, "downstream", decisions(), after_deployments="audit/upstream"),
        write_audit(folder, "weekly", decisions(gap=0.3, rows=28_000), **weekly),
        write_audit(folder, "edited", decisions()),
        folder / "why.toml",
    ]
    configs[-1].write_text('name = "why"\nscenario = "subscribers"\nrows = 3000\nreplicates = 1')
    with webhook() as hook, serving(*configs, "--out", out, PREFECT_HOME=home) as (process, api):
        api.add_block("webhook", "team", url=hook.url)
        yield SimpleNamespace(
            folder=folder, out=out, home=home, api=api, hook=hook, process=process
        )


def test_a_schedule_fires(served):
    assert any(
        line.startswith("audit/ticking: next run") and "Asia/Tokyo" in line
        for line in served.process.lines
    )
    first, *_ = until(lambda: served.api.ended_runs("ticking"))
    served.api.post(f"deployments/{first['deployment_id']}/pause_deployment", {})
    assert (first["auto_scheduled"], first["state_name"]) == (True, "Completed")
    assert results(served.out, "ticking")[0]["provenance"]["flow_run_id"] == first["id"]


def test_an_event_starts_a_run_with_or_without_a_payload(served):
    served.api.emit("model.deployed", "another model", model_version="never")
    served.api.emit("model.deployed", "credit")
    until(lambda: served.api.ended_runs("release"))
    served.api.emit("model.deployed", "credit", model_version=7, data="unfair.csv")
    runs = until(lambda: len(found := served.api.ended_runs("release")) > 1 and found)
    assert [run["state_name"] for run in runs] == ["Completed", "Breach"]
    assert [r["settings"]["model_version"] for r in results(served.out, "release")] == [None, "7"]


def test_the_end_of_another_deployment_starts_a_run(served):
    assert served.api.ended_runs("downstream") == []
    words = ["deployment", "run", "audit/upstream", "--param", "model_version=v2"]
    assert run(*words, program=PREFECT, PREFECT_API_URL=served.api.url).returncode == 0
    [downstream] = until(lambda: served.api.ended_runs("downstream"))
    assert downstream["state_name"] == "Completed"
    assert results(served.out, "upstream")[0]["settings"]["model_version"] == "v2"


def test_trigger_exits_with_the_status_of_the_audit(served, tmp_path):
    def trigger(*words):
        return run("trigger", *words, "--wait", cwd=served.folder, PREFECT_HOME=served.home)

    assert trigger("edited").returncode == 0
    breach = trigger("edited", "--data", "unfair.csv")
    assert breach.returncode == 3
    assert "Breach" in breach.stdout
    decisions().to_csv(tmp_path / "private.csv")
    outside = trigger("edited", "--data", tmp_path / "private.csv")
    assert outside.returncode == 2
    assert "allowed_data" in outside.stderr
    signed = trigger("edited", "--data", "memory://me:PASSWORD@lake/a.csv")
    assert signed.returncode == 2
    assert "PASSWORD" not in signed.stderr + str(served.api.post("flow_runs/filter", {}))
    misspelt = trigger("editted")
    assert misspelt.returncode == 2
    assert 'did you mean "edited"' in misspelt.stderr


def test_a_trigger_cannot_bring_its_own_settings(served):
    other = str(served.folder / "upstream.toml")
    ended = served.api.ended(served.api.start("audit/edited", config=other))
    assert ended["state_name"] == "BadInput"
    assert "cannot change config" in ended["state"]["message"]


def test_late_runs_cover_their_own_windows_in_turn_and_alert_once(served):
    days = ["2024-01-08", "2024-01-15", "2024-01-22"]
    late = [
        {"type": "SCHEDULED", "state_details": {"scheduled_time": f"{day}T00:00:00Z"}}
        for day in days
    ]
    started = [served.api.start("audit/weekly", state) for state in late]
    runs = [served.api.ended(run_id) for run_id in started]
    assert all(one["end_time"] < following["start_time"] for one, following in pairwise(runs))
    stored = results(served.out, "weekly")
    assert [r["settings"]["as_of"][:10] for r in stored] == days
    assert [r["summary"]["people"] for r in stored] == [7000] * 3
    [alert] = served.hook.received
    assert (alert["event"], alert["name"]) == ("evenhand.alert", "weekly")
    assert "south" in alert["text"]
    assert any(run_id in alert["url"] for run_id in started)
    assert until(lambda: served.api.events("weekly")) == ["evenhand.alert"]


def test_a_runs_report_can_be_read_in_the_ui(served):
    need(chromium := shutil.which("chromium"), "Chromium is not installed")
    ui, outside = served.api.url.removesuffix("/api"), []

    def keep_local(route):
        if route.request.url.startswith(f"{ui}/"):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    ended = served.api.ended_runs("upstream") or [
        served.api.ended(served.api.start("audit/upstream"))
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.route("**/*", keep_local)
        page.goto(f"{ui}/runs/flow-run/{ended[0]['id']}?tab=Artifacts")
        page.get_by_role("link").filter(has_text="upstream-report").click()
        page.get_by_role("heading", name="What matters most").wait_for()
        assert "recall is" in page.inner_text("body")
    assert outside == []


def test_a_settings_file_that_stops_loading_is_still_reported(served):
    (served.folder / "weekly.toml").write_text("groups = [")
    assert served.api.ended(served.api.start("audit/weekly"))["state_name"] == "BadInput"
    assert served.hook.received[-1]["event"] == "evenhand.crashed"
    assert "weekly.toml" in served.hook.received[-1]["text"]


def test_a_study_can_be_served(served):
    assert served.api.ended(served.api.start("study/why"))["state_name"] == "Completed"
    assert results(served.out, "why")[0]["tables"]["sources"]


def test_the_server_is_closed_to_other_origins(served):
    url = served.api.url

    def status(**headers):
        return httpx.post(f"{url}/flows/filter", headers=headers, timeout=PATIENCE).status_code

    assert status() == status(Origin=url.removesuffix("/api")) == 200
    assert status(Origin="http://other.example") == status(Origin="null") == 403
    assert status(Host="other.example", Origin="http://other.example") == 403
    with pytest.raises(InvalidStatus):
        connect(f"ws{url[4:]}/events/in", origin="http://other.example", proxy=None)


def test_serve_refuses_what_would_be_unsafe_or_clash(served, tmp_path):
    config, port = served.folder / "edited.toml", httpx.URL(served.api.url).port
    for words, reason in [
        (["--port", 0, "--out", served.out], "already being served"),
        (["--port", port, "--out", tmp_path], "change --port"),
        (["--port", 0, "--host", "0.0.0.0", "--out", tmp_path], "PREFECT_SERVER_API_AUTH_STRING"),
    ]:
        refused = run("serve", config, *words)
        assert refused.returncode == 2
        assert reason in refused.stderr


def test_it_stops_cleanly(served):
    family = descendants(served.process)
    served.process.terminate()
    assert served.process.wait(PATIENCE) == 0
    assert family
    assert all(map(gone, family))
    assert "Traceback" not in "".join(served.process.lines)


def test_killing_or_stopping_in_mid_run_loses_and_blocks_nothing(tmp_path):
    config = write_audit(tmp_path, "hardy", decisions(), notify="webhook/crashes")
    sound, words = config.read_text(), [config, "--out", tmp_path]
    # A model that takes for ever to load holds a run open.
    (tmp_path / "slow.py").write_text(
        f"import pathlib, time\npathlib.Path({str(tmp_path / 'stuck')!r}).touch()\ntime.sleep(999)"
    )

    def stuck_run(process, api):
        config.write_text(sound.replace('decision = "approved"', 'model = "slow.py:make"'))
        run_id = api.start("audit/hardy")
        until((tmp_path / "stuck").exists)
        (tmp_path / "stuck").unlink()
        config.write_text(sound)
        return run_id, descendants(process, "prefect.engine")[0]

    with webhook() as hook:
        with serving(*words) as (process, api):
            api.add_block("webhook", "crashes", url=hook.url)
            run_id, engine = stuck_run(process, api)
            engine.kill()
            assert api.ended(run_id)["state_name"] == "Crashed"
            assert api.ended(api.start("audit/hardy"))["state_name"] == "Completed"
            run_id, engine = stuck_run(process, api)
            [server] = descendants(process, "server_process")
            process.kill()
            until(lambda: gone(server) and gone(engine))
        with serving(*words) as (process, api):
            until(lambda: api.get(f"flow_runs/{run_id}")["state_name"] == "Completed")
            run_id, engine = stuck_run(process, api)
            process.terminate()
            assert process.wait(PATIENCE) == 0
            assert gone(engine)
        with serving(*words) as (process, api):
            until(lambda: api.get(f"flow_runs/{run_id}")["state_name"] == "Completed")
            descendants(process, "server_process")[0].kill()
            assert process.wait(PATIENCE) == 1
    told = [notice["event"] for notice in hook.received]
    assert told == ["evenhand.crashed", "evenhand.crashed.ended"] * 2
    assert len(results(tmp_path, "hardy")) == 3
