"""Scores a table with a saved model. Without one, nothing here imports scikit-learn."""

from dataclasses import replace
from hashlib import sha256

import numpy as np

from evenhand.core.blocks import Note
from evenhand.core.section import Finding, Section
from evenhand.core.table import Table
from evenhand.errors import InputError
from evenhand.settings import Settings
from evenhand.settings.modelling import BUILT_IN

SCORE = "model score"


def is_own(settings: Settings) -> bool:
    """Whether the settings name a model of the user's, and not a kind of model to fit."""
    model = settings.model
    return model is not None and not (isinstance(model, str) and model in BUILT_IN)


def with_model_features(settings: Settings) -> Settings:
    """Takes the features from a fitted model that knows them, when the settings name none."""
    if settings.features or not is_own(settings):
        return settings
    from evenhand.models.estimators import own_model

    names = getattr(own_model(settings), "feature_names_in_", None)
    if names is None:
        raise InputError("the model does not name its inputs: list them, in order, with --features")
    if settings.label in list(names):
        raise InputError(
            f'the model reads the label, "{settings.label}": it cannot be judged by it'
        )
    return settings.model_copy(update={"features": [str(name) for name in names]})


def with_model_provenance(table: Table, settings: Settings) -> Table:
    import sklearn

    facts = {"scikit-learn": sklearn.__version__}
    if (file := settings.model_file) and file.is_file():
        facts["hash"] = f"sha256:{sha256(file.read_bytes()).hexdigest()}"
    return replace(table, provenance=table.provenance | {"model": facts})


def with_model_scores(table: Table, settings: Settings) -> tuple[Table, Settings]:
    """Adds the scores of the model that the settings name, and points the settings at them."""
    if not is_own(settings):
        return table, settings
    if settings.decision or settings.score not in (None, SCORE):
        return _unused(table, settings), settings
    from evenhand.models.estimators import is_ours, own_model
    from evenhand.models.fitting import score
    from evenhand.models.inputs import as_written
    from evenhand.models.trained import THRESHOLD

    model = own_model(settings)
    features = [str(name) for name in getattr(model, "feature_names_in_", settings.features)]
    if absent := [name for name in features if name not in table.frame]:
        raise InputError(*(_absent(name, table) for name in absent))
    inputs = table.frame[features]
    if not is_ours(model):
        inputs = as_written(inputs, bool(settings.data), settings.missing)
    named = hasattr(model, "feature_names_in_")
    scores = (
        score(model, inputs if named else inputs.to_numpy(), settings.positive)
        if len(inputs)
        else np.zeros(0)
    )
    table = with_model_provenance(
        replace(table, frame=table.frame.assign(**{SCORE: scores})), settings
    )
    changes: dict[str, object] = {"score": SCORE}
    if (
        is_ours(model)
        and settings.threshold is None
        and not (settings.capacity or settings.profile)
    ):
        changes["threshold"] = getattr(model, "threshold_", THRESHOLD)
    return table, settings.model_copy(update=changes)


def _absent(name: str, table: Table) -> str:
    if name in table.header:
        return f'the model reads "{name}": add it to --features, or name no features'
    return f'the model reads "{name}", which is not in {table.source}'


def _unused(table: Table, settings: Settings) -> Table:
    """One settings file can serve both a study and an audit, so this is no error."""
    column = settings.decision or settings.score
    text = f"This audit is of the recorded column {column}: the model was not used."
    step = "To audit the model, name neither a decision nor a score."
    section = Section(
        "model", "The model", [Note(text)], {}, [Finding("model-unused", "warning", text, step)]
    )
    return replace(table, sections=[*table.sections, section])
