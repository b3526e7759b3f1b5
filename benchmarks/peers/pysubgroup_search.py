"""Times pysubgroup's fastest search for the slice with the most errors."""

import json
import sys
import time

import pandas as pd
import pysubgroup as ps

frame = pd.read_csv(sys.argv[1])
columns = sys.argv[2:]
frame = frame[columns].astype(object).assign(wrong=frame["decision"] != frame["label"])


def search(table):
    task = ps.SubgroupDiscoveryTask(
        table,
        ps.BinaryTarget("wrong", True),
        ps.create_selectors(table, ignore=["wrong"]),
        result_set_size=10,
        depth=3,
        qf=ps.StandardQF(0.5),
        constraints=[ps.MinSupportConstraint(50)],
    )
    return ps.DFS(ps.BitSetRepresentation).execute(task)


# Whichever form of the columns it likes best.
forms = [frame, frame.astype(dict.fromkeys(columns, "category"))]
seconds = []
for table in forms * 3:
    start = time.perf_counter()
    result = search(table)
    seconds.append(time.perf_counter() - start)
_, best, _ = result.results[0]
conditions = [f"{s.attribute_name} = {s.attribute_value}" for s in best.selectors]
print(json.dumps({"seconds": min(seconds), "conditions": sorted(conditions)}))
