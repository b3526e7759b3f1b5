"""After good and failed runs on tables full of markers, no marker is stored anywhere."""

import sys
import zipfile

import pytest
from sqlalchemy import create_engine, make_url

from tests.flows.harness import decisions, query, run, write_audit

pytestmark = pytest.mark.slow

# Runs several commands on one temporary server, and prints how each ended.
SCRIPT = """
import argparse, pathlib, sys
from evenhand.cli.running import launcher

out, *configs = sys.argv[1:]
with launcher("audit", argparse.Namespace(config=None, out=pathlib.Path(out))):
    from evenhand.flows import audit_flow, study_flow
    from prefect import flow
    from prefect.blocks.system import Secret
    import evenhand.analyses.gaps as gaps, os

    Secret(value=os.environ.get("RIGHT_URL", "")).save("warehouse")
    sound = gaps.run
    for config in configs:
        name = pathlib.Path(config).stem
        quoting = lambda case: float(case.reading.table.frame["person"][0])
        in_a_job = lambda case: case.spread("job", quoting, [case])
        gaps.run = {"bug": quoting, "job": in_a_job}.get(name, sound)
        chosen = study_flow if name.startswith("study") else audit_flow
        overrides = {"data": "https://me:MARKER@127.0.0.1/a.csv"} if name == "url" else None
        if name == "handling":
            try:
                float("MARK" + "ER")
            except ValueError:
                state = chosen(config, out, return_state=True)
        elif name == "subflow":
            state = flow(lambda: audit_flow(config, out), name="users-own")(return_state=True)
        else:
            state = chosen(config, out, overrides, return_state=True)
        error = getattr(state.result(raise_on_failure=False), "error", None)
        print(name, state.name, "MARKER" in str(error))
"""


def marked(**columns):
    frame = decisions(gap=0.3, rows=1000)
    people = [f"MARKER{number}" for number in frame.index]

    return frame.assign(person=people, note=people, income=frame.index % 7, **columns)


def spoilt(column):
    frame = marked(risk=0.5).astype({column: object})
    frame.loc[17, column] = "MARKER in a cell"
    return frame


def stored_bytes(*folders):
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        yield path, path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from ((path, archive.read(name)) for name in archive.namelist())


def run_all(tmp_path, configs, secrets, **env):
    """How each run ended, having checked that none of `secrets` is stored or logged."""
    home, out, temporary = tmp_path / "home", tmp_path / "out", tmp_path / "tmp"
    temporary.mkdir()
    (script := tmp_path / "script.py").write_text(SCRIPT)
    done = run(
        script,
        out,
        *configs,
        program=[sys.executable],
        PREFECT_HOME=home,
        TMPDIR=temporary,
        # The least discreet settings that a user could have.
        PREFECT_LOGGING_LEVEL="DEBUG",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="DEBUG",
        PREFECT_RESULTS_PERSIST_BY_DEFAULT="true",
        PREFECT_LOGGING_LOG_PRINTS="true",
        **env,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    everything = [("the log", done.stderr.encode()), *stored_bytes(home, out, temporary)]
    for secret in secrets:
        assert [place for place, content in everything if secret.encode() in content] == []
    assert query(home, "select count(*) from log")[0][0] > 0
    assert query(home, "select count(*) from artifact")[0][0] > 0
    return {name: tuple(rest) for name, *rest in map(str.split, done.stdout.splitlines())}


def test_no_cell_is_stored(tmp_path):
    own = {"type": "expect_column_values_to_be_in_set", "column": "note", "value_set": ["x"]}
    scored = {"decision": None, "score": "risk", "threshold": 0.5}
    studied = {"decision": None, "features": ["income"], "replicates": 1}
    (tmp_path / "model.py").write_text(
        "from sklearn.linear_model import LogisticRegression\n"
        "class Model(LogisticRegression):\n"
        "    def fit(self, inputs, labels): raise ValueError('MARK' + 'ER in a cell')\n"
    )
    cases = {
        "good": (marked(), {"id": "person"}, "Breach"),
        "label": (spoilt("repaid"), {}, "GateFailed"),
        "score": (spoilt("risk"), scored, "GateFailed"),
        "date": (spoilt("day"), {"time": "day", "window": "99y"}, None),
        "own": (marked(), {"expectations": [own]}, "GateFailed"),
        "bug": (marked(), {"id": "person"}, "Failed"),
        "job": (marked(), {"id": "person"}, "Failed"),
        "url": (marked(), {"retry_delays": []}, "BadInput"),
        "handling": (spoilt("repaid"), {}, "GateFailed"),
        "subflow": (spoilt("repaid"), {}, "Failed"),
        "study": (marked(), studied | {"id": "person"}, "Completed"),
        "study-model": (marked(), studied | {"model": "model.py:Model"}, "BadInput"),
    }
    configs = [write_audit(tmp_path, name, frame, **how) for name, (frame, how, _) in cases.items()]
    endings = run_all(tmp_path, configs, ["MARKER"])
    for name, (_, _, ending) in cases.items():
        assert endings[name][0] in ([ending] if ending else ["GateFailed", "BadInput"]), name
    # Whoever ran it is still told what the cell holds.
    assert {endings[name][1] for name in ("label", "bug", "job")} == {"True"}
    messages = [message for (message,) in query(tmp_path / "home", "select message from log")]
    assert any("row 19" in message and '"risk"' in message for message in messages)
    assert any("unexpected ValueError in evenhand/" in message for message in messages)


def test_no_database_password_is_stored(postgres_url, tmp_path):
    engine = create_engine(postgres_url)
    marked().to_sql("leak_test", engine, if_exists="replace", index=False)
    engine.dispose()
    right = make_url(postgres_url)
    wrong = right.set(password="WRONGPASSWORD").render_as_string(hide_password=False)
    casting = "select repaid, approved, note::int as region from leak_test"
    common = {"query": "select * from leak_test", "retry_delays": [0]}
    cases = {
        "env": {"database_url_env": "RIGHT_URL"},
        "block": {"database_url_secret": "warehouse"},
        "no-block": {"database_url_secret": "absent"},
        "refused": {"database_url_env": "WRONG_URL"},
        "cast": {
            "database_url_env": "RIGHT_URL",
            "query": casting,
        },
    }
    configs = [write_audit(tmp_path, name, **common | how) for name, how in cases.items()]
    secrets = [right.password, "WRONGPASSWORD", "MARKER"]
    endings = run_all(tmp_path, configs, secrets, RIGHT_URL=postgres_url, WRONG_URL=wrong)
    assert [endings[name][0] for name in cases] == ["Breach"] * 2 + ["BadInput"] * 3
