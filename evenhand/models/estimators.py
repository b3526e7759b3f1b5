"""Makes the unfitted pipeline that the settings describe: `encode`, then `model`."""

from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from evenhand.errors import InputError
from evenhand.models.descent import GradientDescent
from evenhand.models.encoding import Encoder, Style
from evenhand.models.failure import explained
from evenhand.models.files import load_model
from evenhand.models.inputs import as_written
from evenhand.settings import Settings
from evenhand.settings.modelling import BUILT_IN

_COLUMN_READERS = {
    *("ColumnTransformer", "FunctionTransformer"),
    *("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"),
    # An encoder in front of it would learn from the rows, outside its privacy budget.
    "PrivateLogisticRegression",
}


def unfitted(settings: Settings) -> Pipeline:
    """It takes a frame of the features. `encode` is an `Encoder` unless the model reads columns."""
    name = settings.model if settings.model is not None else "logistic"
    encoder: Any
    if isinstance(name, str) and name in BUILT_IN:
        style, learner = _built_in(name, settings.seed)
        encoder = Encoder(style, settings.missing)
    else:
        with explained("the model cannot be copied", "give a scikit-learn estimator"):
            learner = clone(own_model(settings))
        if is_ours(learner):
            encoder, learner = learner[0], learner[-1]
        elif _reads_columns(learner):
            encoder = FunctionTransformer(
                as_written, kw_args={"from_file": bool(settings.data), "missing": settings.missing}
            )
        else:
            encoder = Encoder("named", settings.missing)
        parameters = learner.get_params().items()
        unseeded = [key for key, value in parameters if "random_state" in key and value is None]
        learner.set_params(**dict.fromkeys(unseeded, settings.seed))
    with explained("model_options do not suit the model", "check their names"):
        learner.set_params(**settings.model_options)
    return Pipeline([("encode", encoder), ("model", learner)])


def is_ours(model: Any) -> bool:
    """Whether it is a pipeline that `unfitted` made, and so takes columns as they were read."""
    return (
        isinstance(model, Pipeline)
        and list(model.named_steps) == ["encode", "model"]
        and (isinstance(model[0], Encoder) or getattr(model[0], "func", None) is as_written)
    )


def own_model(settings: Settings) -> Any:
    """The estimator, factory's product or saved model that the settings name, as it is."""
    if not isinstance(settings.model, str):
        return settings.model
    if settings.model_file:
        return load_model(settings)
    if settings.model.startswith("<"):
        raise InputError(f"the model {settings.model} was given in Python: pass it again as model")
    module, _, factory = settings.model.rpartition(":")
    advice = "name a function that takes no arguments and returns an estimator"
    with explained(f"the factory {Path(module).name}:{factory} cannot be called", advice):
        return getattr(_imported(module), factory)()


def _imported(module: str) -> Any:
    if not module.endswith(".py"):
        return import_module(module)
    spec = spec_from_file_location(Path(module).stem, module)
    assert spec is not None
    assert spec.loader is not None
    loaded = module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded


def _built_in(name: str, seed: int) -> tuple[Style, Any]:
    if name == "logistic":
        return "scaled", LogisticRegression(solver="newton-cholesky", tol=1e-6)
    if name == "gradient_descent":
        return "all_scaled", GradientDescent()
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

    if name == "gradient_boosting":
        return "codes", HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
    return "codes", RandomForestClassifier(min_samples_leaf=5, random_state=seed)


def _reads_columns(estimator: Any) -> bool:
    """Whether it has a step that picks or encodes columns, or a transformer of the user's own."""
    return any(
        type(part).__name__ in _COLUMN_READERS
        or (hasattr(part, "transform") and not type(part).__module__.startswith("sklearn."))
        for part in (estimator, *estimator.get_params().values())
    )
