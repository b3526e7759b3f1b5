"""What is kept of some rows: their condensed form and a sample. Summaries can be merged."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evenhand.core.table import Table
from evenhand.sources.batches import Batch, gather
from evenhand.sources.frames import with_exact_cuts
from evenhand.sources.streaming.bands import Bands
from evenhand.sources.streaming.condensing import condense
from evenhand.sources.wanted import Wanted

CHUNK_ROWS = 500_000
SAMPLE_ROWS = 300_000
SOURCE, NUMBER, LOT = "(source)", "(row)", "(lot)"


@dataclass(frozen=True)
class Plan:
    wanted: Wanted
    source: str
    bands: Bands
    highest_lot: float = 1
    """Each row draws a lot, and the lowest lots make the sample. None above this can be in it."""

    @property
    def sample_size(self) -> int:
        return min(SAMPLE_ROWS, self.wanted.settings.rows_in_memory)

    @property
    def chunk_size(self) -> int:
        return min(CHUNK_ROWS, self.wanted.settings.rows_in_memory)

    def after(self, summary: "Summary") -> "Plan":
        full = len(summary.sample) == self.sample_size
        return replace(self, highest_lot=summary.sample[LOT].max()) if full else self


@dataclass(frozen=True)
class Summary:
    cells: pd.DataFrame
    sample: pd.DataFrame
    header: tuple[str, ...]
    dropped: Counter[str]
    rows: int


def placed(frame: pd.DataFrame, source: str) -> Table:
    """Cells or a sample as a table whose rows know where they came from."""
    return Table(
        frame,
        source=source,
        place=lambda row: f"{frame[SOURCE].iloc[row]}, row {frame[NUMBER].iloc[row]}",
    )


def summarise(batches: Iterable[Batch], plan: Plan, part: int) -> Summary:
    """Of one file or query. Its place among the parts seeds its lots, whoever reads it."""
    random = np.random.default_rng([plan.wanted.settings.seed, part])
    merged: list[Summary] = []
    for chunk in _chunks(batches, plan.chunk_size):
        merged.append(_of_chunk(chunk, plan, random))
        # Merging only once the newer cells match the older keeps the work linear.
        if len(merged) > 8 or sum(len(part.cells) for part in merged[1:]) >= len(merged[0].cells):
            merged = [merge(merged, plan)]
            plan = plan.after(merged[0])
    return merge(merged, plan)


def merge(parts: Sequence[Summary], plan: Plan) -> Summary:
    if len(parts) == 1:
        return parts[0]
    filled = [part for part in parts if part.rows] or parts[:1]
    cells = pd.concat([part.cells for part in filled], ignore_index=True)
    sample = pd.concat([part.sample for part in filled], ignore_index=True)
    return Summary(
        condense(placed(cells, plan.source), plan.wanted.settings, plan.bands)[0],
        sample.take(_lowest(sample[LOT].to_numpy(), plan)).reset_index(drop=True),
        tuple(dict.fromkeys(name for part in parts for name in part.header)),
        sum((part.dropped for part in parts), Counter[str]()),
        sum(part.rows for part in parts),
    )


def _chunks(batches: Iterable[Batch], size: int) -> Iterator[list[Batch]]:
    chunk: list[Batch] = []
    for batch in batches:
        chunk.append(batch)
        if sum(len(each.numbers) for each in chunk) >= size:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _of_chunk(chunk: list[Batch], plan: Plan, random: np.random.Generator) -> Summary:
    table = with_exact_cuts(gather(chunk, plan.wanted, plan.source), plan.wanted)
    numbers = np.concatenate([batch.row_numbers for batch in chunk])
    cells, first = condense(table, plan.wanted.settings, plan.bands)
    lots = random.random(len(numbers))
    drawn = _lowest(lots, plan)
    sample = table.frame.take(drawn)
    sample[LOT] = lots[drawn]
    for frame, rows in ((cells, first), (sample, drawn)):
        frame[SOURCE], frame[NUMBER] = chunk[0].source, numbers[rows]
    return Summary(cells, sample, table.header, Counter(table.dropped), len(numbers))


def _lowest(lots: np.ndarray, plan: Plan) -> np.ndarray:
    drawn = np.flatnonzero(lots <= plan.highest_lot)
    if len(drawn) <= plan.sample_size:
        return drawn
    return np.sort(drawn[np.argpartition(lots[drawn], plan.sample_size)[: plan.sample_size]])
