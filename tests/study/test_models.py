import json
import pickle

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import evenhand
from evenhand import InputError
from evenhand.models.encoding import Encoder
from evenhand.models.files import save_model
from evenhand.models.private import PrivateLogisticRegression
from evenhand.settings import Settings
from evenhand.settings.modelling import BUILT_IN
from tests.support import one

FEATURES = ["income", "age", "job"]


def by_hand(learner=None):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encode = make_column_transformer(
        (numbers, ["income", "age"]), (OneHotEncoder(handle_unknown="ignore"), ["job"])
    )
    return make_pipeline(encode, LogisticRegression() if learner is None else learner)


class Fussy(ClassifierMixin, BaseEstimator):
    """Fails, quoting a cell, on fewer rows than it wants."""

    def __init__(self, wants=0, chance=0.6):
        self.wants, self.chance = wants, chance

    def fit(self, inputs, label):
        if len(label) < self.wants:
            raise ValueError("cannot use Ada Lovelace")
        self.classes_ = np.unique(label)
        return self

    def predict_proba(self, inputs):
        return np.full((len(inputs), 2), [1 - self.chance, self.chance])


def test_encoding_learns_from_the_training_rows_alone():
    train = pd.DataFrame({"n": ["1", "?", "3", "8"], "t": ["x", "X ", None, "y"]})
    encoder = Encoder("plain", ["?"]).fit(train)
    assert encoder.names_ == ["n", "n = (blank)", "t = (blank)", "t = X", "t = y"]
    later = pd.DataFrame({"t": ["x", "new", "?"], "n": [np.nan, 100, 2]})
    assert encoder.transform(later).tolist() == [
        [3, 1, 0, 1, 0],
        [100, 0, 0, 0, 0],
        [2, 0, 1, 0, 0],
    ]


def test_dates_and_truth_values_are_numbers():
    when = pd.to_datetime(["1970-01-03", None, "1970-01-11"])
    frame = pd.DataFrame({"when": when, "flag": [True, False, True]})
    np.testing.assert_equal(Encoder("codes").fit_transform(frame), [[2, 1], [np.nan, 0], [10, 1]])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"person {n}" for n in range(300)], "like an identifier"),
        ([*map(str, range(299)), "n/a"], "1 of its cells are not finite numbers"),
        ([1.0, np.inf], "not finite numbers"),
    ],
)
def test_unusable_features_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        Encoder().fit(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize(
    "model", [*BUILT_IN, LinearSVC(), KNeighborsClassifier(25), by_hand()], ids=str
)
def test_each_model_learns_and_refits_with_text_and_blanks(people, trained, model):
    options = {"random_forest": {"n_estimators": 15}, "gradient_boosting": {"max_iter": 15}}
    case = trained(people, "restriction", model=model, model_options=options.get(model, {}))
    assert case.judgement.overall.metrics["accuracy"].value[0] > 0.7
    sources = case.earlier["restriction"].tables["sources"]
    assert one(sources, group="b", metric="accuracy")["value"] > 0.68


def test_a_pipeline_of_ones_own_is_fitted_as_it_would_be_by_hand(people, trained):
    given = by_hand()
    model = trained(people, model=given).model
    train, held_out = people.iloc[model.train.positions], people.iloc[model.held_out.positions]
    expected = by_hand().fit(train, train["repaid"]).predict_proba(held_out)[:, 1]
    assert model.held_out.score == pytest.approx(expected)
    assert not hasattr(given[-1], "coef_")


@pytest.mark.parametrize(
    "model", ["logistic", "gradient_descent", KNeighborsClassifier(1)], ids=str
)
def test_counts_fit_as_repeated_rows(people, trained, model):
    people = people.assign(n=np.arange(len(people)) % 3 + 1, part=["train", "test"] * 750)
    people.loc[people["part"] == "test", "n"] = 1
    repeated = people.loc[people.index.repeat(people["n"])]
    counted = trained(people, model=model, split_column="part", count="n").population
    spelt_out = trained(repeated, model=model, split_column="part").population
    assert np.sort(counted.score) == pytest.approx(np.sort(spelt_out.score), abs=1e-5)


@pytest.mark.parametrize("model", BUILT_IN)
def test_a_table_of_a_few_counted_rows_is_enough(trained, model):
    cells = [(g, job, y) for g in "ab" for job in ("clerk", "pilot") for y in (0, 1)]
    frame = pd.DataFrame(cells, columns=["group", "job", "repaid"])
    frame["n"] = np.where((frame["job"] == "pilot") == frame["repaid"], 450, 50)
    case = trained(frame, features=["job"], count="n", model=model)
    assert case.judgement.overall.metrics["accuracy"].value[0] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("model", BUILT_IN)
def test_a_feature_may_be_blank_throughout_training(people, trained, model):
    people["age"] = people["age"].where(people["group"] == "b")
    options = {"random_forest": {"n_estimators": 5}, "gradient_boosting": {"max_iter": 5}}
    case = trained(people, "restriction", model=model, model_options=options.get(model, {}))
    ranges = case.earlier["restriction"].tables["restricted_ranges"]
    assert one(ranges, feature="age")["problem"] == "constant in training"


def test_weights_steer_the_fit_whatever_their_unit(people, trained):
    weight = 1 + 4 * people["repaid"]
    plain = trained(people).population.score
    heavy, scaled = (trained(people.assign(w=weight * k), weight="w").population for k in (1, 1000))
    assert heavy.score.mean() > plain.mean() + 0.15
    assert heavy.score == pytest.approx(scaled.score)
    with pytest.raises(InputError, match="takes no sample_weight"):
        trained(people.assign(w=weight), weight="w", model=KNeighborsClassifier())


def test_a_private_model_gets_no_encoder_fitted_on_the_rows(people, trained):
    declared = {"bounds": {"income": (0, 100)}, "categories": {"job": ["clerk", "pilot"]}}
    model = PrivateLogisticRegression(100, **declared)
    case = trained(people, model=model, features=["income", "job"])
    assert case.model.encoder is None
    assert case.judgement.overall.metrics["accuracy"].value[0] > 0.7


def test_a_factory_is_found_beside_the_settings_file(people, tmp_path, usual):
    people.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "mine.py").write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "def make():\n    return DummyClassifier(strategy='constant', constant=1)\n"
    )
    (tmp_path / "study.toml").write_text('data = "people.csv"\nmodel = "mine:make"')
    result = evenhand.study(config=str(tmp_path / "study.toml"), **usual)
    assert one(result.tables["groups"], group="all", metric="selection_rate")["value"] == 1
    assert Settings.model_validate(result.settings).model == result.settings["model"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "logistc"}, 'did you mean "logistic"'),
        ({"model": "no_such_module:make"}, "cannot be called"),
        ({"model": "absent.skops"}, "cannot read the model file"),
        ({"model": "json:JSONDecoder"}, "give a scikit-learn estimator"),
        ({"model_options": {"depth": 2}}, "model_options do not suit"),
        ({"features": ["income", "repaid"]}, "features holds the label"),
        ({"features": []}, "nothing to study"),
        ({"split": "time"}, "name it with --time"),
        ({"model": Fussy(chance=np.nan)}, "not finite"),
        ({"focus": {"group": "c"}}, "not a group"),
    ],
)
def test_bad_settings_say_what_to_do(people, usual, changes, message):
    with pytest.raises(InputError, match=message):
        evenhand.study(people, **usual | changes)


def test_a_model_that_cannot_be_fitted_keeps_what_had_finished(people, usual):
    with pytest.raises(InputError, match=r"Fussy cannot be fitted.*Ada Lovelace") as caught:
        evenhand.study(people, **usual, model=Fussy(10**6), population={"group": {"a": 1, "b": 1}})
    partial = caught.value.result
    assert one(partial.tables["representation"], group="b")["population_share"] == 0.5
    assert partial.verdict == "inconclusive"
    assert partial.tables["groups"].empty
    assert "Fussy cannot be fitted" in partial.to_html()
    assert "Ada" not in partial.to_json() + caught.value.stored


def test_a_failed_refit_costs_only_its_own_section(people, usual):
    result = evenhand.study(people, **usual, model=Fussy(1000))
    sections = {section.key: section for section in result.sections}
    assert sections["restriction"].failed
    assert "Fussy cannot be fitted" in sections["restriction"].not_run
    assert {"none", "label"} == set(result.tables["sources"]["mechanism"])
    assert json.loads(result.to_json())["settings"]["model"] == "<Fussy>"
    assert "Ada" not in result.to_json()


def test_the_input_hash_covers_the_features(people, trained):
    frames = people, people.copy(), people.assign(age=people["age"] + 1)
    first, same, older = (trained(frame).reading.digest for frame in frames)
    assert first == same != older


def selection_rate(result):
    return one(result.tables["groups"], group="all", metric="selection_rate")["value"]


@pytest.mark.parametrize("model", BUILT_IN)
def test_an_audit_scores_a_file_with_a_model_that_a_study_saved(people, trained, tmp_path, model):
    options = {"random_forest": {"n_estimators": 5}, "gradient_boosting": {"max_iter": 5}}
    fitted = trained(people, model=model, model_options=options.get(model, {}), threshold=0.4).model
    save_model(fitted.estimator, tmp_path / "m.skops")
    people.iloc[fitted.held_out.positions].to_csv(tmp_path / "new.csv", index=False)
    result = evenhand.audit(
        data=str(tmp_path / "new.csv"), groups="group", model=str(tmp_path / "m.skops")
    )
    assert selection_rate(result) == pytest.approx(fitted.held_out.decision.mean())
    assert result.provenance["model"]["hash"].startswith("sha256:")


def test_a_saved_pipeline_gets_its_own_spellings_and_classes(people, tmp_path):
    people = people.assign(job=people["job"].fillna("None of these").str.title())
    people["repaid"] = people["repaid"].map({1: "good", 0: "poor"})
    pipeline = by_hand(RandomForestClassifier(5)).fit(people[FEATURES], people["repaid"])
    skops.io.dump(pipeline, tmp_path / "m.skops")
    people.to_csv(tmp_path / "people.csv", index=False)
    settings = {"data": str(tmp_path / "people.csv"), "model": str(tmp_path / "m.skops")}
    settings |= {"groups": "group", "label": "repaid", "positive": "good"}
    expected = (pipeline.predict_proba(people[FEATURES])[:, 0] >= 0.5).mean()
    assert selection_rate(evenhand.audit(**settings, threshold=0.5)) == pytest.approx(expected)
    with pytest.raises(InputError, match="--threshold"):
        evenhand.audit(**settings)
    # A study fits it afresh: as saved, it has seen every row.
    assert evenhand.study(**settings, replicates=1, error_rates=[]).summary["accuracy"] < 0.85


def test_recorded_decisions_come_before_a_model_and_the_audit_says_so(people):
    result = evenhand.audit(
        people, groups="group", decision="repaid", model=Fussy(), features="age"
    )
    assert selection_rate(result) == people["repaid"].mean()
    assert "model-unused" in [finding.code for finding in result.findings]


def test_a_pickle_loads_only_when_trusted(people, tmp_path):
    model = LogisticRegression().fit(people[["income"]], people["repaid"])
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(model))
    settings = {"groups": "group", "model": str(tmp_path / "m.pkl"), "threshold": 0.5}
    with pytest.raises(InputError, match="--trust-pickle"):
        evenhand.audit(people, **settings)
    result = evenhand.audit(people, **settings, trust_pickle=True)
    assert selection_rate(result) == model.predict(people[["income"]]).mean()


def test_skops_files_with_other_types_or_damage_are_refused(people, tmp_path):
    file = tmp_path / "m.skops"
    settings = {"groups": "group", "model": str(file), "threshold": 0.5, "features": "income"}
    skops.io.dump(Fussy().fit(people, people["repaid"]), file)
    with pytest.raises(InputError, match=r"Fussy.*--trusted-types"):
        evenhand.audit(people, **settings)
    trusted = f"{Fussy.__module__}.Fussy"
    assert selection_rate(evenhand.audit(people, **settings, trusted_types=trusted)) == 1
    tree = DecisionTreeClassifier(max_depth=2).fit(people[["income"]], people["repaid"])
    tree.tree_.feature[0] = 1
    skops.io.dump(tree, file)
    with pytest.raises(InputError, match="damaged decision tree"):
        evenhand.audit(people, **settings)
    file.write_text("not a model")
    with pytest.raises(InputError, match="cannot be read as a skops file"):
        evenhand.audit(people, **settings)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("logistic", {}),
        ("gradient_boosting", {"max_iter": 30}),
        ("random_forest", {"n_estimators": 10}),
    ],
)
def test_adult(shared_data, model, options):
    file = shared_data / "adult.csv"
    features = pd.read_csv(file, nrows=0).columns.drop(["income", "fnlwgt", "split"])
    result = evenhand.study(
        str(file),
        groups=["sex", "race"],
        label="income",
        positive=[">50K", ">50K."],
        missing="?",
        features=list(features),
        split_column="split",
        model=model,
        model_options=options,
        replicates=1,
        error_rates=[],
        label_errors=[],
    )
    assert result.summary["people"] == 16_281
    assert result.summary["accuracy"] > 0.845
    assert {"none", "data", "label"} == set(result.tables["sources"]["mechanism"])
    assert not [section.key for section in result.sections if section.failed]
