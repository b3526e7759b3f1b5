"""The steps that only a study has."""

from dataclasses import replace
from pathlib import Path

from evenhand.analyses import ANALYSES
from evenhand.api import steps, study
from evenhand.case import Case
from evenhand.core.checks import Checked
from evenhand.core.reading import Reading
from evenhand.core.table import Table
from evenhand.errors import InputError, Problem
from evenhand.models.failure import ModelError
from evenhand.models.files import save_model
from evenhand.settings import Settings
from evenhand.tasks.audit import analyse
from evenhand.tasks.publish import publish
from evenhand.tasks.step import as_tasks, step


def generate_or_read(settings: Settings) -> tuple[Table, Settings]:
    name = "generate" if study.is_generated(settings) else "read"
    return step(name, settings.retry_delays)(study.load_study)(settings)


check_representation = step("representation check")(study.before_training)


def train(reading: Reading, untrained: Case, gates: list[Checked], out: str) -> Case:
    """If the model fails, what had finished is published before the error is raised."""
    try:
        case = step("train")(study.train_and_measure)(reading, untrained.settings)
    except ModelError as error:
        report = (
            publish("study", study.stopped(untrained, error), gates, out).folder / "report.html"
        )
        kept = f"\nWhat had finished is in {report}"
        raise ModelError(Problem(error.stored + kept, f"{error}{kept}")) from None
    return replace(case, spread=as_tasks)


@step("save the model")
def save(case: Case, path: str) -> None:
    if case.model is None:
        raise InputError("there is no model to save: name --label and --features to fit one")
    save_model(case.model.estimator, Path(path))


def audit_groups(case: Case) -> Case:
    return _stage("audit groups", case, "gaps", "rates")


def train_restricted(case: Case) -> Case:
    return _stage("training on a restricted population", case, "restriction")


def inject_label_bias(case: Case) -> Case:
    return _stage("label-bias injection", case, "label_injection")


def analyse_capacity(case: Case) -> Case:
    return _stage("capacity analysis", case, "capacity")


def analyse_the_rest(case: Case) -> Case:
    return analyse(case, [analysis for analysis in ANALYSES if analysis.key not in case.earlier])


def _stage(name: str, case: Case, *keys: str) -> Case:
    return step(name)(steps.analyse)(case, [each for each in ANALYSES if each.key in keys])
