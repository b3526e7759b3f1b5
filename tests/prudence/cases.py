"""Builds the case of a study, so that a test can run one analysis alone."""

from evenhand.api.study import load_study, study_settings, train_and_measure
from evenhand.core.decoding import decode
from evenhand.core.reading import admit


def studied(frame, **settings):
    table, settings = load_study(
        study_settings(None, {"groups": "g", "label": "y"} | settings), frame
    )
    return train_and_measure(admit(decode(table, settings)), settings)


def codes(section):
    return [finding.code for finding in section.findings]
