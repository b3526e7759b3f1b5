"""Speed beside the peers, as ratios from one run. Run with `python -m benchmarks`."""
