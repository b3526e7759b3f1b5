"""The report as one offline page."""

from html import escape

from evenhand.core.record import Record


def page_html(record: Record) -> str:
    return f"<!doctype html><p>{escape(record.summary['headline'])}"


def notebook_html(record: Record) -> str:
    return page_html(record)
