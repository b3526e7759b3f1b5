"""The example prefect.yaml: a process work pool, on a server that keeps its data in PostgreSQL."""

import shutil
from pathlib import Path
from uuid import uuid4

import pytest
import sqlalchemy

from evenhand.flows.server import starting
from tests.flows.harness import (
    PREFECT,
    Api,
    background,
    decisions,
    results,
    run,
    until,
    write_audit,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def database(postgres_url):
    admin = sqlalchemy.create_engine(postgres_url, isolation_level="AUTOCOMMIT")
    name = f"prefect_{uuid4().hex}"
    with admin.connect() as connection:
        connection.exec_driver_sql(f"create database {name}")
        yield admin.url.set(database=name)
        connection.exec_driver_sql(f"drop database {name} with (force)")
    admin.dispose()


def test_a_worker_runs_the_example_deployment(database, tmp_path, monkeypatch):
    write_audit(tmp_path, "loans", decisions(gap=0.3))
    shutil.copy(Path(__file__).parents[2] / "examples" / "prefect.yaml", tmp_path)
    url = database.set(drivername="postgresql+asyncpg").render_as_string(hide_password=False)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PREFECT_SERVER_DATABASE_CONNECTION_URL", url)
    with starting(port=0) as server:
        api = Api(server.wait_for_url())
        monkeypatch.delenv("PREFECT_SERVER_DATABASE_CONNECTION_URL")
        monkeypatch.setenv("PREFECT_API_URL", api.url)
        for words in ("work-pool create audits --type process", "--no-prompt deploy --all"):
            done = run(*words.split(), program=PREFECT, cwd=tmp_path, AUDITS=tmp_path)
            assert done.returncode == 0, done.stdout + done.stderr
        worker = ["worker", "start", "--pool", "audits"]
        with background(*worker, program=PREFECT, PREFECT_WORKER_QUERY_SECONDS=1):
            api.emit("model.deployed", "loans", model_version="v3")
            [ended] = until(lambda: api.ended_runs("loans"))
    assert ended["state_name"] == "Breach", ended["state"]["message"]
    assert results(tmp_path / "runs", "loans")[0]["settings"]["model_version"] == "v3"
    with sqlalchemy.create_engine(database, poolclass=sqlalchemy.NullPool).connect() as connection:
        keys = connection.exec_driver_sql("select key from artifact").scalars().all()
    assert "loans-report" in keys
