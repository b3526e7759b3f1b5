"""A plain model, to set beside recorded decisions: what the other refitted models start from."""

from evenhand.core.section import NotRun
from evenhand.mitigations.trial import Proposer, Trial


def prepare(trial: Trial) -> Proposer:
    if not (trial.settings.score or trial.settings.decision):
        raise NotRun("needs recorded scores or decisions: otherwise it is the unfixed model")
    found = [trial.plain(trial.model.estimator, "a model fitted on the features, with no remedy")]
    return lambda goal: found
