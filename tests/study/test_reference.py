"""Every figure of the subscribers study, to four decimals."""

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.api.study import load_study, train_and_measure
from evenhand.cli import main
from evenhand.core.decoding import decode
from evenhand.core.intervals import fisher
from evenhand.core.reading import admit
from evenhand.sources.scenarios import NAMES, scenario
from evenhand.sources.scenarios.defaults import study_settings
from evenhand.sources.scenarios.subscribers import SEED, Streams
from tests.support import one

UNDEFINED = float("nan")
# Attribute, group, trained on, held out, suspicious, accuracy, recall, precision.
GROUPS = [
    ("household_size", "1-2", 238, 144, 31, 0.8264, 0.3871, 0.6667),
    ("household_size", "3-4", 398, 289, 61, 0.8201, 0.3607, 0.6286),
    ("household_size", "5+", 120, 71, 16, 0.8028, 0.3750, 0.6000),
    ("readings", "few", 255, 167, 27, 0.8443, 0.2222, 0.5455),
    ("readings", "full", 501, 337, 81, 0.8071, 0.4198, 0.6538),
    ("region", "central", 134, 97, 29, 0.7423, 0.2759, 0.6667),
    ("region", "east", 136, 83, 38, 0.7108, 0.6842, 0.6842),
    ("region", "north", 219, 144, 23, 0.8264, 0.1739, 0.4000),
    ("region", "south", 141, 117, 17, 0.8632, 0.1176, 0.6667),
    ("region", "west", 126, 63, 1, 0.9841, 0.0000, UNDEFINED),
    ("tariff", "10", 29, 22, 6, 0.7273, 0.0000, UNDEFINED),
    ("tariff", "25", 590, 376, 54, 0.8511, 0.2037, 0.4583),
    ("tariff", "40", 137, 106, 48, 0.7264, 0.6042, 0.7436),
]
MAIN = ("accuracy", "recall", "precision")


def four(expected):
    return pytest.approx(expected, abs=0.00005, nan_ok=True)


def values(table, wanted, **where):
    return [one(table, group=group, metric=metric, **where)["value"] for group, metric in wanted]


@pytest.fixture(scope="module")
def result():
    return evenhand.study("subscribers")


def test_the_first_draws():
    expected = pytest.approx([0.96953869, 0.62413452, 0.75002320], abs=5e-9)
    stream = Streams(SEED)
    assert list(stream.run(3)) == expected
    assert [stream.draw()[0] for _ in range(3)] == expected


def test_the_table_and_its_scores_are_the_expected_ones(shared_data):
    expected = pd.read_csv(shared_data / "subscribers.csv")
    shared = expected.columns.drop("score")
    pd.testing.assert_frame_equal(
        scenario("subscribers").generate().frame[shared], expected[shared], check_exact=True
    )
    table, settings = load_study(study_settings(None, {}))
    held_out = train_and_measure(admit(decode(table, settings)), settings).population
    assert held_out.score == pytest.approx(expected["score"][held_out.positions].tolist(), abs=1e-8)


def test_overall(result):
    assert (result.summary["people"], result.summary["subgroups"]) == (504, 13)
    assert result.summary["majority_baseline"] == four(0.7857)
    overall = values(result.tables["groups"], [("all", metric) for metric in MAIN])
    assert overall == four([0.8194, 0.3704, 0.6349])
    assert not [section.key for section in result.sections if section.failed]


@pytest.mark.parametrize("row", GROUPS, ids=lambda row: f"{row[0]} {row[1]}")
def test_each_group(result, row):
    attribute, group, train, held_out, suspicious, *rates = row
    groups = result.tables["groups"]
    recall = one(groups, attribute=attribute, group=group, metric="recall")
    assert (recall["size"], recall["denominator"]) == (held_out, suspicious)
    assert values(groups, [(group, metric) for metric in MAIN]) == four(rates)
    assert one(result.tables["training_shares"], attribute=attribute, group=group)["size"] == train


def test_gaps(result):
    tariff = one(result.tables["gaps"], attribute="tariff", metric="recall")
    assert (tariff["highest"], tariff["lowest"], tariff["gap"]) == ("40", "25", four(0.4005))
    readings = one(result.tables["gaps"], attribute="readings", metric="recall")
    assert (readings["gap"], readings["verdict"]) == (four(0.1975), "inconclusive")
    few, full = (one(result.tables["groups"], group=g, metric="recall") for g in ("few", "full"))
    counts = [side[part] for side in (few, full) for part in ("numerator", "denominator")]
    assert round(fisher(*counts), 3) == 0.071


def test_representation(result):
    few = one(result.tables["representation"], attribute="readings", group="few")
    assert [few["share"], few["population_share"], abs(few["gap"])] == four(
        [0.3349, 0.3695, 0.0345]
    )


@pytest.mark.parametrize(
    ("mechanism", "expected"),
    [
        ("none", [0.8443, 0.2222, 0.5455, 0.8194, 0.3704]),
        ("data", [0.7605, 0.7407, 0.3774, 0.7857, 0.4815]),
        ("label", [0.8323, 0.0370, 0.3333, 0.8056, 0.2778]),
    ],
)
def test_mechanisms(result, mechanism, expected):
    wanted = [*(("few", metric) for metric in MAIN), ("all", "accuracy"), ("all", "recall")]
    assert values(result.tables["sources"], wanted, mechanism=mechanism) == four(expected)


def test_deployment_and_the_spread_of_accuracy(result):
    sources = result.tables["sources"]
    wanted = [("few", "recall"), ("all", "recall")]
    assert values(sources, wanted, mechanism="deployment") == four([0.1111, 0.2685])
    accuracy = sources.query("attribute == 'all' and metric == 'accuracy'")["value"]
    assert (accuracy - result.summary["accuracy"]).abs().max() == four(0.0337)
    assert sources.groupby("mechanism")["group"].nunique().tolist() == [14] * 4


@pytest.mark.parametrize(
    ("capacity", "expected"),
    [
        (40, [0.0359, 0.1009, 0.1111, 0.3210, 0.2685]),
        (60, [0.0599, 0.1484, 0.2222, 0.3951, 0.3519]),
        (80, [0.0958, 0.1899, 0.3333, 0.4568, 0.4259]),
    ],
)
def test_capacity(result, capacity, expected):
    wanted = [(g, m) for m in ("selection_rate", "recall") for g in ("few", "full")]
    found = values(result.tables["capacity"], [*wanted, ("all", "recall")], capacity=capacity)
    assert found == four(expected)


def test_the_first_draw_hides_19_of_44(result):
    assert "hides 19 of the group&#39;s 44 positives" in result.to_html()


def test_the_restricted_recall_rests_on_the_kept_scaler(result):
    constant = one(result.tables["restricted_ranges"], feature="period")
    assert (constant["problem"], constant["outside"]) == ("constant in training", 1)
    refitted = evenhand.study("subscribers", keep_scaler=False, replicates=1).tables["sources"]
    assert values(refitted, [("few", "recall")], mechanism="data") == four([0.2222])


def test_other_sizes_and_seeds_are_exact_and_unrelated():
    first, second = (scenario("subscribers").generate(20_000, seed).frame for seed in (1, 2))
    assert len(first) == 20_000
    assert (first["split"] == "train").sum() == 12_000
    assert 0.2 < first["suspicious"].mean() < 0.27
    first, second = (frame.set_index("subscriber")["region"] for frame in (first, second))
    for shift in (-1, 0, 1):
        # Unrelated regions agree 21% of the time.
        assert first.eq(second.rename(lambda id, by=shift: id + by)).mean() < 0.25


def test_without_bias_nobody_is_missing_or_misrecorded():
    fair = scenario("subscribers").generate(bias=0)
    assert sum(fair.population["readings"].values()) == len(fair.frame)
    assert np.array_equal(fair.frame["recorded"], fair.frame["suspicious"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_generated_file_gives_the_same_study(result, tmp_path, suffix):
    file = tmp_path / f"table.{suffix}"
    assert main(["generate", "subscribers", str(file)]) == 0
    again = evenhand.study("subscribers", data=str(file))
    for name in ("sources", "label_sweep", "learning_curve"):
        pd.testing.assert_frame_equal(again.tables[name], result.tables[name])


@pytest.mark.parametrize("name", NAMES)
def test_generate_writes_the_rows_asked_for(tmp_path, name):
    assert main(["generate", name, str(tmp_path / "t.csv"), "--rows", "321", "--seed", "5"]) == 0
    assert len(pd.read_csv(tmp_path / "t.csv")) == 321


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["subscriber", "t.csv"], 'did you mean "subscribers"'),
        (["subscribers", "t.txt"], "end it with .csv or .parquet"),
        (["subscribers", "t.csv", "--rows", "0"], "rows must be from"),
        (["subscribers", "t.csv", "--seed", "-1"], "seed must be from"),
    ],
)
def test_generate_refuses(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    assert main(["generate", *words]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
