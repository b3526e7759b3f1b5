"""The report as one offline page, and as a notebook's output."""

import re
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from evenhand.core.record import Record
from evenhand.report.cells import SIGNS, visible
from evenhand.report.overview import overview
from evenhand.report.page import WHAT_IF, WHAT_IF_WARNING, Page
from evenhand.report.tables import sheet

if TYPE_CHECKING:
    from jinja2 import Environment

_LETTER = r"\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT = re.compile(rf"[{_LETTER}]+(?:[ \u200c/-]+[{_LETTER}]+)*")


def page_html(record: Record) -> str:
    return draw_html(overview(record))


def notebook_html(record: Record) -> str:
    """With no script, its sections folded, and styles that touch nothing else in the notebook."""
    return _templates().get_template("notebook.html").render(page=overview(record), linked=False)


def draw_html(page: Page) -> str:
    return _templates().get_template("page.html").render(page=page, linked=True)


def isolated(text: object) -> Markup:
    """Escaped, with right-to-left words kept from reordering the figures around them."""
    safe = escape(visible(text))
    return safe if safe.isascii() else Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(safe)))


@cache
def _templates() -> "Environment":
    # Imported here because every audit loads this module, and few draw a page.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from evenhand.report.charts import figure

    environment = Environment(
        loader=PackageLoader("evenhand.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Each process compiles the templates and draws few pages, so folding constants is a loss.
        optimized=False,
    )
    environment.filters["t"] = isolated
    environment.globals.update(
        figure=figure, sheet=sheet, SIGNS=SIGNS, WHAT_IF=WHAT_IF, WHAT_IF_WARNING=WHAT_IF_WARNING
    )
    return environment
