from itertools import combinations
from typing import get_args

import pytest

import evenhand
from evenhand.analyses.advice import advise
from evenhand.settings.prudence import Fact

USES = {
    "age verification": ("legal_rule high_volume", "a rule"),
    "criminal sentencing": ("catastrophic_errors unjust_labels reasons_owed", "rules"),
    "medical diagnosis": ("catastrophic_errors reasons_owed", "model assists, a person decides"),
    "loan approval": ("reasons_owed high_volume", "model with human review"),
    "content moderation": (
        "high_volume needs_judgement shifting_patterns",
        "model with human review",
    ),
    "fraud detection": (
        "known_patterns shifting_patterns high_volume",
        "model, rules and human review",
    ),
    "spam filtering": ("shifting_patterns high_volume", "model"),
    "product recommendation": ("high_volume", "model"),
}
CONCERNS = {"legal_rule", "catastrophic_errors", "unjust_labels", "reasons_owed", "needs_judgement"}


@pytest.mark.parametrize(("facts", "advice"), USES.values(), ids=USES)
def test_the_advice_for_familiar_uses(facts, advice):
    assert advise(facts.split()).use == advice


def test_no_convenience_outweighs_a_concern():
    for size in range(1, 9):
        for facts in combinations(get_args(Fact), size):
            advice = advise(facts)
            assert set() < set(advice.because) <= set(facts)
            assert advice.use != "model" or not CONCERNS & set(facts)
            assert "review" not in advice.use or "catastrophic_errors" not in facts


def test_the_report_gives_the_reason_and_puts_a_breach_first():
    result = evenhand.study("lending", facts=["reasons_owed", "high_volume"])
    [finding] = [finding for finding in result.findings if finding.code == "advice"]
    assert "too many cases for people alone and people are owed reasons" in finding.text
    assert finding.next_step.startswith("First deal with the breach")
    assert result.tables["facts"]["declared"].sum() == 2


def test_an_unknown_fact_is_refused_with_the_choices():
    with pytest.raises(evenhand.InputError, match="catastrophic_errors"):
        evenhand.study("lending", facts="spam filtering")
