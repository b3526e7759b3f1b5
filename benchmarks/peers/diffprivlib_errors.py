"""diffprivlib's held-out errors, run in its own environment on tables that were saved for it."""

import json
import sys
import time
import warnings

import numpy as np
from diffprivlib.models import LinearRegression, LogisticRegression


def error(kind, epsilon, x, y, trained):
    if kind == "linear":
        model = LinearRegression(epsilon=epsilon, bounds_X=(-1, 1), bounds_y=(-1, 1))
        predicted = model.fit(x[:trained], y[:trained]).predict(x[trained:])
        # Ours clips its predictions to the declared bounds, so this gets the same help.
        return float(np.sqrt(np.mean((predicted.clip(-1, 1) - y[trained:]) ** 2)))
    model = LogisticRegression(epsilon=epsilon, data_norm=np.sqrt(x.shape[1]))
    return float(np.mean(model.fit(x[:trained], y[:trained]).predict(x[trained:]) != y[trained:]))


path, kind, draws, *epsilons = sys.argv[1:]
with np.load(path) as saved:
    table = saved["x"], saved["y"], int(saved["trained"])
warnings.simplefilter("ignore")
start = time.process_time()
errors = [[error(kind, float(epsilon), *table) for _ in range(int(draws))] for epsilon in epsilons]
print(json.dumps({"errors": errors, "seconds": time.process_time() - start}))
