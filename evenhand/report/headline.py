"""The verdict in one plain sentence."""

from evenhand.core.judgement import Judgement


def headline(judgement: Judgement, unjudged: str | None) -> str:
    return f"No verdict: {unjudged}." if unjudged else f"{judgement.verdict.capitalize()}."
