"""Passes over the table until every cut at a capacity is exact."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from evenhand.core.arrays import Floats
from evenhand.core.blocks import Note
from evenhand.core.checks import run_checks
from evenhand.core.decisions import scored
from evenhand.core.decoding import decode
from evenhand.core.ranking import cases
from evenhand.core.reading import admit
from evenhand.core.section import Section
from evenhand.core.spread import Spread
from evenhand.core.table import Table
from evenhand.core.values import as_numbers
from evenhand.settings import Settings
from evenhand.settings.scale import REPEATS
from evenhand.sources.period import EmptyPeriod, select_period
from evenhand.sources.streaming.bands import Bands
from evenhand.sources.streaming.passes import one_pass

CURVE_BANDS = 100


def read_in_batches(settings: Settings, spread: Spread) -> tuple[Table, Settings]:
    """The period's rows condensed, and the settings under which they mean what the rows did."""
    reading = settings
    if settings.time and not settings.as_of and (settings.window or settings.outcome_delay):
        # Every pass and every worker must agree on when now is.
        reading = settings.model_copy(update={"as_of": datetime.now(UTC).isoformat()})
    counted = {"count": settings.count or REPEATS}
    bands = Bands(() if settings.threshold is None else (settings.threshold,))
    while True:
        # Arrow keeps what it has freed, from the last pass or the try at reading the table whole.
        pa.default_memory_pool().release_unused()
        whole = one_pass(reading, bands, spread)
        table = select_period(whole, reading.model_copy(update=counted))
        assert whole.sample is not None
        finer = _finer(bands, table, whole.sample, settings.model_copy(update=counted))
        if finer == bands:
            break
        bands = finer
    try:
        sample = select_period(whole.sample, reading)
    except EmptyPeriod:
        sample = whole.sample.take(np.zeros(len(whole.sample.frame), dtype=bool))
    sections = [*table.sections, _section(settings)]
    return replace(table, sample=sample, sections=sections), settings.model_copy(update=counted)


def _finer(bands: Bands, table: Table, sample: Table, settings: Settings) -> Bands:
    """The bands for another pass, if a cut by rank is not yet exact."""
    if not settings.score or not (settings.capacity or settings.profile == "ll144"):
        return bands
    decoded = decode(table, settings)
    if not all(result.passed for result in run_checks("", decoded.checks)):
        return bands  # The gate is about to stop the run.
    rows = scored(admit(decoded).population)
    if rows.score is None or rows.count is None or not len(rows):
        return bands
    ranks = [cases(capacity, rows.people) for capacity in settings.capacity]
    ranks += [(rows.people + 1) // 2, rows.people // 2 + 1] if settings.profile == "ll144" else []
    guides: Floats = as_numbers(sample.frame[settings.score], settings.missing)
    guides = guides[np.isfinite(guides)]
    finer = bands
    for rank in ranks:
        narrowed = bands.narrowed(rows.score, rows.count, rank, guides)
        finer = Bands(
            finer.with_edges(list(narrowed.edges)).edges,
            tuple(dict.fromkeys(finer.exact + narrowed.exact)),
        )
    if not bands.exact and len(guides):
        levels = np.linspace(0, 1, CURVE_BANDS + 1)[1:-1]
        finer = finer.with_edges(np.quantile(guides, levels, method="lower"))
    return finer


def _section(settings: Settings) -> Section:
    text = (
        "The table was read in batches. Rates, gaps, verdicts and the figures at each stated "
        "capacity count every row. Sections that need single rows say that they use a sample."
    )
    if settings.capacity:
        text += (
            f" The capacity curves and the other ways of sharing rank scores in {CURVE_BANDS} "
            "bands, so they are close and not exact."
        )
    return Section("batches", "Read in batches", [Note(text)])
