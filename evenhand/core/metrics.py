"""Every metric, as the outcomes above and below its line."""

from dataclasses import dataclass

from evenhand.core.counts import FN, FP, TN, TP, UNLABELLED_PASSED, UNLABELLED_SELECTED


@dataclass(frozen=True)
class Metric:
    name: str
    words: str
    meaning: str
    numerator: tuple[int, ...]
    denominator: tuple[int, ...]
    undefined: str
    """Why a group can have no value."""

    @property
    def needs_label(self) -> bool:
        return UNLABELLED_SELECTED not in self.denominator

    @property
    def spans_decisions(self) -> bool:
        """Whether it needs the outcomes of both the selected and the passed over."""
        return self.needs_label and len({outcome % 2 for outcome in self.denominator}) == 2


_LABELLED = (TN, FP, FN, TP)
_EVERYONE = (*_LABELLED, UNLABELLED_PASSED, UNLABELLED_SELECTED)
_POSITIVE = (FN, TP), "no positive outcomes"
_NEGATIVE = (TN, FP), "no negative outcomes"
_SELECTED = (FP, TP), "nobody selected has a known outcome"
_PASSED = (TN, FN), "nobody passed over has a known outcome"
_KNOWN = _LABELLED, "no known outcomes"

# fmt: off
RATES = {metric.name: metric for metric in (
    Metric("selection_rate", "selection rate", "the share of people who were selected",
           (FP, TP, UNLABELLED_SELECTED), _EVERYONE, "no audited rows"),
    Metric("accuracy", "accuracy", "the share of decisions that match the outcome",
           (TN, TP), *_KNOWN),
    Metric("recall", "recall", "the share of positive cases that were selected",
           (TP,), *_POSITIVE),
    Metric("precision", "precision", "the share of those selected who were positive",
           (TP,), *_SELECTED),
    Metric("false_positive_rate", "false-positive rate",
           "the share of negative cases that were selected", (FP,), *_NEGATIVE),
    Metric("false_negative_rate", "false-negative rate",
           "the share of positive cases that were passed over", (FN,), *_POSITIVE),
    Metric("specificity", "specificity", "the share of negative cases that were passed over",
           (TN,), *_NEGATIVE),
    Metric("negative_predictive_value", "negative predictive value",
           "the share of those passed over who were negative", (TN,), *_PASSED),
    Metric("false_discovery_rate", "false-discovery rate",
           "the share of those selected who were negative", (FP,), *_SELECTED),
    Metric("false_omission_rate", "false-omission rate",
           "the share of those passed over who were positive", (FN,), *_PASSED),
    Metric("base_rate", "base rate", "the share of people whose outcome was positive",
           (FN, TP), *_KNOWN),
)}
# fmt: on
MEAN_SCORE = "mean_score"
EQUALIZED_ODDS = "equalized_odds"


def metric_words(name: str) -> str:
    return RATES[name].words if name in RATES else name.replace("_", " ")
