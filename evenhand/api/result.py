"""What the Python calls return."""

from evenhand.core.record import Record
from evenhand.report.html import notebook_html, page_html


class Result(Record):
    """A verdict, with the findings and the tidy `tables` behind it."""

    def to_html(self) -> str:
        """The report, as one offline page."""
        return page_html(self)

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def __repr__(self) -> str:
        return f"<Result {self.name!r}: {self.verdict}; tables: {', '.join(self.tables)}>"
