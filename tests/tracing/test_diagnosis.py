import numpy as np
import pytest

import evenhand
from tests.tracing.planted import SETTINGS, named, planted


@pytest.mark.parametrize("mechanism", [None, "data", "label", "deployment"])
def test_the_planted_source_is_named_and_no_other(mechanism):
    found = [
        named(evenhand.audit(planted(seed, mechanism), score="risk", threshold=0.5, **SETTINGS))
        for seed in range(20)
    ]
    assert np.mean([names == [mechanism] * bool(mechanism) for names in found]) >= 0.9


@pytest.mark.parametrize("mechanism", [None, "data", "label", "deployment"])
def test_a_study_names_it_too_and_its_what_ifs_name_nothing(mechanism):
    result = evenhand.study(planted(0, mechanism), features=["x1", "x2", "readings"], **SETTINGS)
    assert named(result) == [mechanism] * bool(mechanism)
    assert set(result.tables["mechanisms"].mechanism) == {"none", "data", "label", "deployment"}


@pytest.mark.parametrize(("favourable", "group"), [(True, "few"), (False, "full")])
def test_which_group_the_limit_serves_worse(favourable, group):
    frame = planted(0, "deployment")
    result = evenhand.audit(frame, score="risk", threshold=0.5, favourable=favourable, **SETTINGS)
    assert [f.group for f in result.findings if f.code == "capacity-skips"] == [group]


def test_what_was_not_measured_is_not_called_absent():
    frame = planted(0, "label")
    result = evenhand.audit(frame, groups="readings", label="y", score="risk", capacity="8%")
    assert list(result.tables["diagnosis"].status) == ["not measured", "not measured", "no sign"]
