"""A study without Prefect or Great Expectations, and the steps that the flow shares with it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.api import steps
from evenhand.api.assembly import assemble
from evenhand.api.result import Result
from evenhand.case import Case
from evenhand.core.decisions import require_rule
from evenhand.core.decoding import decode
from evenhand.core.reading import Reading, admit
from evenhand.core.table import Table
from evenhand.errors import InputError
from evenhand.models.scoring import with_model_features
from evenhand.models.trained import train_model
from evenhand.settings import Settings, load_settings
from evenhand.sources.scenarios import scenario


def study(frame: Any = None, /, *, config: str | None = None, **settings: Any) -> Result:
    """Fits a model to a pandas or Polars frame, and traces its gaps. Writes nothing.

    In place of a frame, give a scenario's name, or `data`. With no `features`, it studies the
    recorded decisions or scores. Raises `InputError`, with every cause, on bad input.
    """
    if isinstance(frame, str):
        frame, settings = None, settings | {"scenario": frame}
    if frame is None and config is None and not settings:
        settings = {"scenario": "subscribers"}
    return run_study(study_settings(config, settings), frame)


def study_settings(config: str | Path | None, overrides: Mapping[str, Any]) -> Settings:
    """The settings, over those of the scenario that they name."""
    name = overrides.get("scenario")
    if name is None:
        return load_settings(config, overrides)
    chosen = scenario(name)
    return load_settings(config, overrides, {"name": name, "seed": chosen.seed, **chosen.settings})


def run_study(settings: Settings, frame: Any = None) -> Result:
    table, settings = load_study(settings, frame)
    decoded = decode(table, settings)
    gates = steps.check_schema(decoded)
    case = train_and_measure(admit(decoded), settings)
    gates += steps.check_subgroups(case)
    return assemble("study", steps.analyse(case), gates)


def fits_model(settings: Settings) -> bool:
    return bool(settings.features and settings.label)


def load_study(settings: Settings, frame: Any = None) -> tuple[Table, Settings]:
    """The table, generated or read, and the settings with what only it or the model can tell."""
    settings = with_model_features(settings)
    if fits_model(settings):
        if settings.model is None:
            settings = settings.model_copy(update={"model": "logistic"})
    elif settings.decision is None and settings.score is None:
        raise InputError(
            "nothing to study: name --label and --features to fit a model, or a column of "
            "recorded decisions or scores with --decision or --score"
        )
    else:
        require_rule(settings)
    if frame is not None or settings.data or settings.scenario is None:
        return steps.load(settings, frame), settings
    generated = scenario(settings.scenario).generate(settings.rows, settings.seed, settings.bias)
    known = {name: sizes for name, sizes in generated.population.items() if name in settings.groups}
    settings = settings.model_copy(update={"population": known | settings.population})
    table = steps.load(settings, generated.frame)
    return replace(table, source=f"the generated {settings.scenario} table"), settings


def train_and_measure(reading: Reading, settings: Settings) -> Case:
    """The case of the model's held-out rows or, with no model to fit, of the recorded decisions."""
    if not fits_model(settings):
        return steps.measure(reading, settings)
    model = train_model(reading.population, settings)
    rule = f"a model score of {model.threshold:g} or more"
    return steps.measure(replace(reading, rule=rule), settings, model)
