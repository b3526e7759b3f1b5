"""`evenhand audit`, as a process."""

import json
import socket
import sys
from contextlib import ExitStack

import pytest

from tests.flows.harness import (
    PATIENCE,
    Api,
    background,
    decisions,
    descendants,
    gone,
    query,
    results,
    run,
    until,
    write_audit,
)

pytestmark = pytest.mark.slow
COMPAS = ["--group", "race", "--label", "two_year_recid", "--score", "decile_score"]


def after(prelude):
    """The command, in a process that first runs `prelude`."""
    return [sys.executable, "-c", f"{prelude}\nfrom evenhand.cli import main\nexit(main())"]


def test_compas_gives_the_published_table_and_exits_3(shared_data, on_prefect, tmp_path):
    data = shared_data / "compas_two_year.csv"
    done = run("audit", data, *COMPAS, "--threshold", 5, "--json", "--out", tmp_path)
    assert (done.returncode, done.stderr) == (3, "")
    result = json.loads(done.stdout)
    rates = {(row["group"], row["metric"]): row["value"] for row in result["tables"]["groups"]}
    assert rates["African-American", "false_positive_rate"] == 805 / (805 + 990)
    assert rates["Caucasian", "false_negative_rate"] == 461 / (461 + 505)
    recorded = Api(on_prefect).get(f"flow_runs/{result['provenance']['flow_run_id']}")
    assert recorded["state_name"] == "Breach"


def test_quick_imports_neither_prefect_nor_great_expectations(tmp_path):
    config = write_audit(tmp_path, "quick", decisions(gap=0.3))
    blocked = after("import sys; sys.modules.update(prefect=None, great_expectations=None)")
    done = run("audit", "--quick", "--config", config, "--out", tmp_path, program=blocked)
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.startswith("Breach")
    assert results(tmp_path, "quick")[0]["provenance"]["flow_run_id"] is None


def test_simultaneous_commands_on_a_fresh_home_record_every_task_run(tmp_path):
    config, home = write_audit(tmp_path, "both", decisions()), tmp_path / "home"
    with ExitStack() as stack:
        words = ["audit", "--config", config, "--out", tmp_path]
        commands = [stack.enter_context(background(*words, PREFECT_HOME=home)) for _ in range(2)]
        servers = [until(lambda c=c: descendants(c, "server_process"))[0] for c in commands]
        assert [command.wait(PATIENCE) for command in commands] == [0, 0]
        assert all(map(gone, servers))
    assert all(command.lines[0].startswith("Clear") for command in commands)
    assert len(results(tmp_path, "both")) == 2
    assert query(home, "select state_name from flow_run") == [("Completed",)] * 2
    # Logs reach the server by another road than task runs do.
    logged = query(home, "select distinct task_run_id from log where task_run_id is not null")
    recorded = query(home, "select id from task_run where state_name = 'Completed'")
    assert len(logged) > 20
    assert sorted(recorded) == sorted(logged)


def test_kill_9_leaves_no_server_and_blocks_no_later_run(tmp_path):
    config = write_audit(tmp_path, "killed", decisions())
    words = ["audit", "--config", config, "--out", tmp_path]
    with background(*words) as starting:
        [early] = until(lambda: descendants(starting, "server_process"), pause=0.01)
        starting.kill()
        until(lambda: gone(early))
    stuck = after(
        "import time, evenhand.history.store as store\n"
        "store.sync_folder = lambda _: (print('saving', flush=True), time.sleep(999))"
    )
    with background(*words, program=stuck) as saving:
        until(lambda: "saving\n" in saving.lines)
        [late] = descendants(saving, "server_process")
        saving.kill()
        until(lambda: gone(late))
    assert results(tmp_path, "killed") == []
    assert run(*words).returncode == 0
    assert len(results(tmp_path, "killed")) == 1


def test_a_disk_that_fills_stores_no_half_run(on_prefect, tmp_path):
    config = write_audit(tmp_path, "full", decisions())
    words = ["audit", "--config", config, "--out", tmp_path]
    cramped = after("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))")
    failed = run(*words, program=cramped, PYTHONDONTWRITEBYTECODE=1)
    assert failed.returncode == 1
    assert "File too large" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert list(tmp_path.rglob("result.json")) == []
    assert until(lambda: Api(on_prefect).events("full")) == ["evenhand.crashed"]


def test_the_profile_chooses_the_server(prefect_url, tmp_path):
    profiles = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{prefect_url}"\n'
    (tmp_path / "profiles.toml").write_text(profiles)
    config = write_audit(tmp_path, "profiled", decisions())
    done = run("audit", "--config", config, "--out", tmp_path, "--json", PREFECT_HOME=tmp_path)
    run_id = json.loads(done.stdout)["provenance"]["flow_run_id"]
    assert Api(prefect_url).get(f"flow_runs/{run_id}")["state_name"] == "Completed"
    assert not (tmp_path / "prefect.db").exists()


def test_a_server_that_is_down_is_named_in_one_line(tmp_path):
    config = write_audit(tmp_path, "down", decisions())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        url = f"http://{place}/api"
        done = run("audit", "--config", config, "--out", tmp_path, PREFECT_API_URL=url)
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: cannot reach the Prefect server at {place}")
    assert done.stderr.count("\n") == 1


def test_backfill_audits_each_period_and_passes_over_empty_ones(on_prefect, tmp_path):
    config = write_audit(tmp_path, "past", decisions(rows=2800), time="day", window="7d")
    ends = ["--backfill", "2023-12-25", "--as-of", "2024-01-22"]
    done = run("audit", "--config", config, "--out", tmp_path, *ends)
    assert done.returncode == 0, done.stderr
    stored = results(tmp_path, "past")
    assert [r["settings"]["as_of"][:10] for r in stored] == [f"2024-01-{d:02}" for d in (8, 15, 22)]
    assert [r["summary"]["people"] for r in stored] == [700] * 3
    assert Api(on_prefect).events("past") == []
