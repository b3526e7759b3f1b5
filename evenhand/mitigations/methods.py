"""Every method, the simplest first. Each is a module with `prepare(trial)`, and a line here."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from evenhand.mitigations import (
    adversarial,
    alternative_search,
    common_threshold,
    decorrelate,
    drop_group,
    drop_proxies,
    reductions,
    refit,
    resample,
    reweight,
    thresholds,
)
from evenhand.mitigations.goal import CONSTRAINTS, TARGET_RATE
from evenhand.mitigations.parts import Parts
from evenhand.mitigations.trial import Proposer, Trial

GAPS = tuple(name for name in CONSTRAINTS if name != TARGET_RATE)
UNFIXED = "none"
Stage = Literal["before training", "in training", "after training"]


@dataclass(frozen=True)
class Method:
    name: str
    words: str
    stage: Stage
    prepare: Callable[[Trial], Proposer]
    constraints: Collection[str] = GAPS
    needs_outcomes: bool = True

    def lacking(self, parts: Parts) -> str | None:
        if self.needs_outcomes and not parts.learnable:
            return f"needs outcomes to learn from (label), and {parts.unusable}"
        if self.stage != AFTER and parts.base_model is None:
            return "needs the model's inputs (features)"
        return None


BEFORE: Stage = "before training"
DURING: Stage = "in training"
AFTER: Stage = "after training"
EVERY = tuple(CONSTRAINTS)

# fmt: off
METHODS = (
    Method("common_threshold", "One new threshold", AFTER, common_threshold.prepare),
    Method("refit", "A plain refit", DURING, refit.prepare),
    Method("drop_group", "Dropping the group", BEFORE, drop_group.prepare),
    Method("drop_proxies", "Dropping proxies", BEFORE, drop_proxies.prepare),
    Method("reweight_group", "Reweighting by group", BEFORE, reweight.prepare),
    Method("reweight_group_label", "Reweighting by group and outcome", BEFORE,
           reweight.prepare_with_label),
    Method("resample", "Resampling", BEFORE, resample.prepare),
    Method("alternative_search", "An alternative model", DURING, alternative_search.prepare),
    Method("decorrelate", "Decorrelating features", BEFORE, decorrelate.prepare),
    Method("deterministic_thresholds", "Fixed group thresholds", AFTER,
           thresholds.prepare_deterministic, EVERY, needs_outcomes=False),
    Method("thresholds", "Optimal group thresholds", AFTER, thresholds.prepare, EVERY,
           needs_outcomes=False),
    Method("adversarial", "Adversarial training", DURING, adversarial.prepare,
           (*adversarial.AMONG,)),
    Method("reductions", "Constrained fitting", DURING, reductions.prepare, (*reductions.MOMENTS,)),
)
# fmt: on
METHOD_WORDS = {UNFIXED: "No fix"} | {method.name: method.words for method in METHODS}
