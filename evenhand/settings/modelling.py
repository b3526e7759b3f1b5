"""The model that a study fits or an audit loads, its split, and the what-ifs tried on it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue, PlainSerializer, ValidationInfo

from evenhand.errors import suggest
from evenhand.settings.base import Several, Share, Value, named
from evenhand.settings.period import PeriodSettings

BUILT_IN = ("logistic", "gradient_boosting", "random_forest", "gradient_descent")
PICKLES = (".pkl", ".pickle", ".joblib")
MODEL_FILES = (".skops", *PICKLES)
LabelError = Literal["missed_positives", "false_positives", "higher_bar"]
_SHORT = {"boosting": "gradient_boosting", "forest": "random_forest"}


def _model(value: Any, info: ValidationInfo) -> Any:
    """An estimator as it is; a name in its usual spelling; a file as an absolute path."""
    if value is None or hasattr(value, "fit") or hasattr(value, "predict_proba"):
        return value
    text, folder = str(value), (info.context or {}).get("folder", Path.cwd())
    name = _SHORT.get(text, text.replace("-", "_"))
    if name in BUILT_IN or (isinstance(value, str) and text.startswith("<")):
        return name
    if text.endswith(MODEL_FILES):
        return str(Path(folder, Path(text).expanduser()))
    module, _, factory = text.rpartition(":")
    if module and factory.isidentifier():
        file = Path(folder, module if module.endswith(".py") else f"{module}.py")
        return f"{file}:{factory}" if module.endswith(".py") or file.is_file() else text
    raise ValueError(
        f"give one of {', '.join(BUILT_IN)}, a factory as module:function, or a .skops file"
        + suggest(text, BUILT_IN)
    )


def _model_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else f"<{type(value).__name__}>"


Model = Annotated[Any, BeforeValidator(_model), PlainSerializer(_model_text, when_used="json")]


class ModelSettings(PeriodSettings):
    features: Several[str] = Field([], description="the columns that the model reads")
    model: Model = Field(
        None,
        description="`logistic` (the default where one is fitted), `gradient_boosting`, "
        "`random_forest`, `gradient_descent`, a factory as `module:function`, a `.skops` file "
        "or, in Python, an estimator",
    )
    model_options: dict[str, JsonValue] = Field(
        {}, description="parameters to set on the estimator, such as `max_depth`"
    )
    trust_pickle: bool = Field(
        False, description="lets `model` be a pickle, which runs whatever code its author chose"
    )
    trusted_types: Several[str] = Field(
        [], description="further types that a `.skops` file may hold, by their full names"
    )
    split: Literal["random", "time", "person", "column"] | None = Field(
        None,
        description="how rows are held out; by default `column` with a `split_column`, `person` "
        "with an `id`, and otherwise `random`, stratified by outcome and group",
    )
    held_out: float = Field(0.3, gt=0, lt=1, description="the share of rows that is held out")
    split_column: str | None = Field(None, description="a column that marks the held-out rows")
    held_out_values: Several[Value] = Field(
        [], description="the split column's values that mean held out; known only for train/test"
    )
    keep_scaler: bool = Field(
        False,
        description="whether a model retrained on fewer rows keeps the scaler of all training rows",
    )
    miss_rate: Share = Field(
        0.4, description="the share of the focus group's positives that a study hides"
    )
    label_errors: Several[LabelError] = Field(
        ["missed_positives", "false_positives", "higher_bar"],
        description="the kinds of wrong label that a study sweeps",
    )
    error_rates: Several[Share] = Field(
        [0.1, 0.2, 0.4, 0.6], description="the rates of that sweep; `miss_rate` is always added"
    )
    replicates: int = Field(
        5, ge=1, le=1000, description="how many seeded draws each what-if of a study gets"
    )
    draw_column: str | None = Field(
        None,
        description="a column of numbers from 0 to 1 to use as the first draw of wrong labels: "
        "a row is hit when its number is under the rate",
    )
    scenario: str | None = Field(None, description="for `study`: a generated table to study")
    rows: int | None = Field(None, ge=1, description="how many rows the scenario generates")
    bias: float = Field(
        1, ge=0, description="how strong the scenario's bias is: 0 for none, 1 as documented"
    )

    @property
    def split_kind(self) -> str:
        return self.split or ("column" if self.split_column else "person" if self.id else "random")

    @property
    def model_file(self) -> Path | None:
        is_file = isinstance(self.model, str) and self.model.endswith(MODEL_FILES)
        return Path(self.model) if is_file else None

    def columns(self) -> list[str]:
        return [*super().columns(), *self.features, *named(self.split_column, self.draw_column)]

    def problems(self) -> list[str]:
        found = super().problems()
        if len(set(self.features)) < len(self.features):
            found.append("features names a column twice")
        if self.label in self.features:
            found.append(f'features holds the label, "{self.label}": a model must not read it')
        for kind, setting in (("time", "time"), ("person", "id"), ("column", "split_column")):
            if self.split == kind and getattr(self, setting) is None:
                flag = setting.replace("_", "-")
                found.append(f"a split by {kind} needs a column: name it with --{flag}")
        if self.held_out_values and not self.split_column:
            found.append("held_out_values needs a column: name it with --split-column")
        if (file := self.model_file) and file.suffix in PICKLES and not self.trust_pickle:
            found.append(
                f"{file.name} is a pickle, and loading one runs whatever code its author chose: "
                "save the model with skops or, if you trust the file, pass --trust-pickle"
            )
        return found
