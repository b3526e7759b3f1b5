"""Checks the trees in a loaded model, whose indices scikit-learn follows without looking."""

from inspect import isroutine
from typing import Any

import numpy as np

from evenhand.core.arrays import Bools, Ints

TREE = "sklearn.tree._tree.Tree"
PREDICTOR = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
TREES = (TREE, PREDICTOR)
"""skops leaves these two to the caller, since it checks types and not content."""


def trees_are_sound(part: Any, width: int = 0) -> bool:
    """Whether every tree under `part` leads only to its own nodes and to features that exist."""
    kind = f"{type(part).__module__}.{type(part).__name__}"
    if kind == TREE:
        nodes = part.__getstate__()["nodes"]
        left, right = nodes["left_child"], nodes["right_child"]
        return _sound(left != -1, left, right, nodes["feature"], width)
    if kind == PREDICTOR:
        nodes = part.nodes
        inner = nodes["is_leaf"] == 0
        bitsets = nodes["bitset_idx"][inner & (nodes["is_categorical"] != 0)]
        in_range = bool((bitsets < len(part.raw_left_cat_bitsets)).all())
        return in_range and _sound(
            inner, nodes["left"], nodes["right"], nodes["feature_idx"], width
        )
    if isinstance(part, np.ndarray):
        parts = part.ravel().tolist() if part.dtype == object else []
    elif isinstance(part, list | tuple | set):
        parts = list(part)
    elif isinstance(part, dict):
        parts = list(part.values())
    elif hasattr(part, "__dict__") and not (isinstance(part, type) or isroutine(part)):
        parts, own = list(vars(part).values()), vars(part).get("n_features_in_", 0)
        # An ensemble checks the width of its input, and then its trees do not.
        width = min(own, width) if own and width else own
    else:
        parts = []
    return all(trees_are_sound(each, width) for each in parts)


def _sound(inner: Bools, left: Ints, right: Ints, feature: Ints, width: int) -> bool:
    """Children come after their parent, so every path ends."""
    place = np.flatnonzero(inner)
    children = np.stack([left[place], right[place]])
    within = ((children > place) & (children < len(inner))).all()
    return bool(len(inner) and within and ((feature[place] >= 0) & (feature[place] < width)).all())
