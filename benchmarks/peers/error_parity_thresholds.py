"""Fits error-parity to the scores in a file. Prints its shortest fitting time for each job."""

import json
import logging
import sys
import time

import numpy as np
from error_parity import RelaxedThresholdOptimizer

NAMES = {"equal_opportunity": "true_positive_rate_parity"}

logging.disable(logging.WARNING)
source, target, jobs, repeats = sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), int(sys.argv[4])
tables, decisions, seconds = dict(np.load(source)), [], []
for table, constraint, tolerance in jobs:
    score, label, group, new_score, new_group = (
        tables[f"{table}_{name}"] for name in ("score", "label", "group", "new_score", "new_group")
    )
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        optimizer = RelaxedThresholdOptimizer(
            predictor=lambda scores: scores,
            constraint=NAMES.get(constraint, constraint),
            tolerance=tolerance,
        )
        optimizer.fit(score, label, group=group, y_scores=score)
        times.append(time.perf_counter() - start)
    seconds.append(min(times))
    decisions.append(optimizer.predict(new_score, group=new_group))
np.savez(target, *decisions)
print(json.dumps(seconds))
