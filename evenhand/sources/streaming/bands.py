"""Which scores may be merged, and how that narrows until every cut at a capacity is exact."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.ranking import nth_highest

MOST_EXACT = 600_000
"""About how many different scores may be kept around one cut."""
FEW_GUIDES = 100


@dataclass(frozen=True)
class Bands:
    edges: tuple[float, ...] = ()
    """Rising. An edge belongs to the band above it, as a threshold does."""
    exact: tuple[tuple[float, float], ...] = ()
    """Closed ranges in which only equal scores are merged."""

    def with_edges(self, edges: Floats | list[float]) -> "Bands":
        return Bands(tuple(np.union1d(self.edges, edges).tolist()), self.exact)

    def with_exact(self, low: float, high: float) -> "Bands":
        edges = self.with_edges([low, float(np.nextafter(high, np.inf))]).edges
        return Bands(edges, (*self.exact, (low, high)))

    def is_exact(self, score: Floats) -> Bools:
        """Blanks and bad cells count, so that each kind stays as it is."""
        kept = ~np.isfinite(score)
        for low, high in self.exact:
            kept |= (score >= low) & (score <= high)
        return kept

    def codes(self, score: Floats) -> Ints:
        codes = np.searchsorted(self.edges, score, side="right")
        kept = self.is_exact(score)
        codes[kept] = len(self.edges) + 1 + pd.factorize(score[kept], use_na_sentinel=False)[0]
        return codes

    def around(self, score: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest value in each score's band."""
        largest = np.finfo(np.float64).max / 2
        bounds = np.array([-largest, *self.edges, largest])
        band = np.searchsorted(self.edges, score, side="right")
        return bounds[band], np.nextafter(bounds[band + 1], -np.inf)

    def narrowed(self, score: Floats, count: Floats, rank: int, sample: Floats) -> "Bands":
        """Bands that come closer to the score at `rank`; these same ones if it is exact already.

        `score` and `count` were condensed under these bands. The raw `sample` only guides the
        search: if it misleads, that costs another pass and never the answer.
        """
        cut = np.array([nth_highest(score, rank, count)])
        if self.is_exact(cut)[0]:
            return self
        low, high = (float(end[0]) for end in self.around(cut))
        guides = np.sort(sample[(sample >= low) & (sample <= high)])
        if len(guides) < FEW_GUIDES:
            return self.with_exact(low, high)
        inside = count[(score >= low) & (score <= high)].sum()
        share = min(max(1 - (rank - count[score > high].sum()) / inside, 0), 1)
        doubt = 5 * sqrt(share * (1 - share) * len(guides)) + 10
        first, last = int(share * len(guides) - doubt), int(share * len(guides) + doubt)
        likely = np.unique(guides[max(first, 0) : last + 1])
        if inside * len(likely) / len(guides) > MOST_EXACT:
            finer = self.with_edges(likely[:: max(len(likely) // 50, 1)])
            if finer != self:
                return finer
        return self.with_exact(
            float(likely[0]) if first > 0 else low,
            float(likely[-1]) if last < len(guides) - 1 else high,
        )
