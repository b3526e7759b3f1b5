"""Fixes as scikit-learn estimators, their comparison and their hand-over."""

from evenhand.mitigations.adversarial import Adversarial
from evenhand.mitigations.alternative_search import AlternativeSearch
from evenhand.mitigations.common_threshold import CommonThreshold
from evenhand.mitigations.decorrelate import Decorrelate
from evenhand.mitigations.drop_group import DropColumns
from evenhand.mitigations.drop_proxies import DropProxies
from evenhand.mitigations.goal import Unattainable
from evenhand.mitigations.reductions import Reductions
from evenhand.mitigations.resample import Resample
from evenhand.mitigations.reweight import Reweight
from evenhand.mitigations.thresholds import GroupThresholds

__all__ = [
    "Adversarial",
    "AlternativeSearch",
    "CommonThreshold",
    "Decorrelate",
    "DropColumns",
    "DropProxies",
    "GroupThresholds",
    "Reductions",
    "Resample",
    "Reweight",
    "Unattainable",
]
