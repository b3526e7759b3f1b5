"""Scores a table with a saved model. Without one, nothing here imports scikit-learn."""

from dataclasses import replace

from evenhand.core.table import Table
from evenhand.errors import InputError, suggest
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
    return settings.model_copy(update={"features": [str(name) for name in names]})


def with_model_scores(table: Table, settings: Settings) -> tuple[Table, Settings]:
    """Adds the scores of the model that the settings name, and points the settings at them.

    A table's own decisions or scores come first: the model then stays unused.
    """
    if not is_own(settings) or settings.score or settings.decision:
        return table, settings
    from evenhand.models.estimators import own_model
    from evenhand.models.fitting import score

    model = own_model(settings)
    features = [str(name) for name in getattr(model, "feature_names_in_", settings.features)]
    if absent := [name for name in features if name not in table.frame]:
        raise InputError(
            *(
                f'the model reads "{name}", which is not among the features in {table.source}'
                + suggest(name, settings.features)
                for name in absent
            )
        )
    inputs = table.frame[features]
    named = hasattr(model, "feature_names_in_")
    scores = score(model, inputs if named else inputs.to_numpy(), settings.positive)
    scored = replace(table, frame=table.frame.assign(**{SCORE: scores}))
    return scored, settings.model_copy(update={"score": SCORE})
