import os
import subprocess
import sys
from argparse import ArgumentParser

import pytest

from evenhand import InputError
from evenhand.cli import main
from evenhand.cli.flags import add_setting_flags, overrides_from
from evenhand.settings import Settings, load_settings


def from_flags(*words):
    parser = ArgumentParser()
    add_setting_flags(parser)
    return load_settings(None, overrides_from(parser.parse_args(words)))


def test_flags_say_what_the_file_says(tmp_path):
    (config := tmp_path / "audit.toml").write_text(
        """
        groups = ["race", "age"]
        intersections = [["race", "age"]]
        label = "y"
        favourable = false
        capacity = [40, "5%"]
        bins = { age = [25, 45] }
        reference = { race = "White" }
        population = { race = { White = 0.6, Black = 0.4 } }
        checks = { recall = { max_gap = 0.05 } }
        """
    )
    flags = from_flags(
        *["--group", "race", "--group", "age", "--intersections", "race,age", "--label", "y"],
        *["--no-favourable", "--capacity", "40", "--capacity", "5%", "--bins", "age=25,45"],
        *["--reference", "race=White", "--population", "race={White=0.6, Black=0.4}"],
        *["--checks", '{"recall": {"max_gap": 0.05}}'],
    )
    assert flags.stored() == load_settings(config).stored()
    assert Settings.model_validate(flags.stored()).stored() == flags.stored()


@pytest.mark.parametrize(
    ("words", "value"), [([], None), (["--favourable"], True), (["--favourable", "false"], False)]
)
def test_a_switch(words, value):
    assert from_flags("--group", "g", *words).favourable is value


def test_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    (tmp_path / "conf").mkdir()
    (config := tmp_path / "conf" / "a.toml").write_text('data = "loans.csv.gz"\ngroups = "g"')
    monkeypatch.chdir(tmp_path)
    settings = load_settings("conf/a.toml")
    assert (settings.data, settings.title) == (str(config.parent / "loans.csv.gz"), "loans")
    assert load_settings(config, {"data": "b.csv"}).data == str(tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tolerence": 0.2}, 'unknown setting "tolerence" \\(did you mean "tolerance"'),
        ({"tolerance": 10}, "tolerance: input should be less than or equal to 1"),
        ({"threshold": float("nan")}, "finite"),
        ({"capacity": 0.05}, "a share such as"),
        ({"metrics": "recall"}, "recall needs outcomes"),
        ({"reference": {"G2": "a"}}, "not in groups"),
        ({"bins": {"g": [3, 2]}}, "must rise"),
        ({"bins": {"age": [3]}}, "not in groups"),
        ({"groups": []}, "no groups"),
    ],
)
def test_bad_settings_say_why(settings, message):
    with pytest.raises(InputError, match=message):
        load_settings(None, {"groups": "g"} | settings)


def test_a_huge_settings_file_is_refused(tmp_path):
    (config := tmp_path / "a.toml").write_text("#" * 2_000_000)
    with pytest.raises(InputError, match="over 1 MB"):
        load_settings(config)


def test_a_misspelt_flag_suggests_the_nearest(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["audit", "--treshold=1"])
    assert 'did you mean "--threshold"' in capsys.readouterr().err


def test_a_terminal_with_no_unicode_still_gets_the_verdict(tmp_path):
    (tmp_path / "t.csv").write_text("g,d\n" + "é,1\nb,0\n" * 60, encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "evenhand",
        "audit",
        "t.csv",
        "--quick",
        "--group=g",
        "--decision=d",
    ]
    plain = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = subprocess.run(command, cwd=tmp_path, env=plain, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:6]) == (3, "Breach")


def test_a_plain_audit_loads_no_heavy_library_and_writes_nothing(tmp_path):
    script = """
import sys, pandas, evenhand
frame = pandas.DataFrame({"g": list("ab") * 200, "y": [0, 0, 1, 1] * 100, "s": range(400)})
evenhand.audit(frame, groups="g", label="y", score="s", threshold=99).to_html()
print(list({"prefect", "great_expectations", "sklearn", "scipy"} & set(sys.modules)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert (printed.strip(), list(tmp_path.iterdir())) == ("[]", [])
