"""Builds the case of a study or an audit, so that a test can run one analysis alone."""

from evenhand.api.audit import load_decisions
from evenhand.api.steps import measure
from evenhand.api.study import load_study, train_and_measure
from evenhand.core.decoding import decode
from evenhand.core.reading import admit
from evenhand.settings import load_settings
from evenhand.sources.scenarios.defaults import study_settings


def studied(frame=None, **settings):
    given = settings if frame is None else {"groups": "g", "label": "y"} | settings
    table, settings = load_study(study_settings(None, given, frame is not None), frame)
    return train_and_measure(admit(decode(table, settings)), settings)


def audited(frame, **settings):
    table, settings = load_decisions(load_settings(None, settings), frame)
    return measure(admit(decode(table, settings)), settings)


def codes(section):
    return [finding.code for finding in section.findings]
