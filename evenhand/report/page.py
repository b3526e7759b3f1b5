"""What every view draws: a title, an opening, and sections that point at tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from evenhand.core.section import Finding, Section
from evenhand.report.tables import Tables


@dataclass(frozen=True)
class Fact:
    value: str
    label: str
    detail: str | None = None

    @property
    def sentence(self) -> str:
        return f"{self.value} {self.label}" + (f" ({self.detail})" if self.detail else "")


@dataclass(frozen=True)
class Page:
    title: str
    sections: list[Section]
    """Each holds its own findings."""
    tables: Tables
    kicker: str = "evenhand"
    """What kind of page this is."""
    about: str | None = None
    """What was examined."""
    verdict: str | None = None
    """`breach`, `inconclusive`, `clear` or `failed`: the tone of the headline."""
    headline: str | None = None
    answer: str | None = None
    """What a study or a comparison of fixes found. It goes before the headline."""
    facts: list[Fact] = field(default_factory=list)
    leading: list[Finding] = field(default_factory=list)
    """The few findings that open the page."""
    unsettled: list[Finding] = field(default_factory=list)
    further: list[Finding] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    appendix: list[Section] = field(default_factory=list)
    signable: bool = False

    @classmethod
    def of(cls, title: str, sections: Sequence[Section], **opening: Any) -> Self:
        """A page of sections that still hold their tables. `opening` sets any other field."""
        frames = {name: table for section in sections for name, table in section.tables.items()}
        return cls(title, [replace(s, tables={}) for s in sections], Tables(frames), **opening)

    @property
    def judged(self) -> str | None:
        """The headline, which beside an answer must say what it is about."""
        before = "Audit before any change. " if self.answer else ""
        return self.headline and before + self.headline

    def said(self, section: Section) -> list[Finding]:
        """Those of a section's findings that the opening gives."""
        told = self.leading + self.unsettled
        return [f for f in section.findings if f in told or f.text == self.answer]

    @property
    def parts(self) -> dict[str, list[Section]]:
        """The sections that have something to show, with what-ifs apart from measurements."""
        ran = [s for s in self.sections if s.not_run is None and (s.blocks or s.findings)]
        parts = {
            MEASURED: [section for section in ran if not section.what_if],
            WHAT_IF: [section for section in ran if section.what_if],
            EVIDENCE: self.appendix,
        }
        return {name: sections for name, sections in parts.items() if sections}


MEASURED, WHAT_IF, EVIDENCE = "What was measured", "What-ifs", "How this audit was made"
WHAT_IF_WARNING = "These simulate a change. They are not measurements of the real system."
