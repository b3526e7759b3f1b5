"""Group codes, counts, metrics, intervals, verdicts and ranking."""
