"""The only source of privacy noise: OpenDP's exact Laplace samplers, which take no seed."""

from functools import lru_cache
from typing import Any

import numpy as np
from opendp.domains import atom_domain, vector_domain
from opendp.measurements import make_laplace
from opendp.metrics import l1_distance
from opendp.mod import enable_features

from evenhand.core.arrays import Floats, Ints

# OpenDP keeps its Laplace mechanism behind this switch.
enable_features("contrib")


def with_laplace(values: Floats | Ints, sensitivity: float, epsilon: float) -> Floats:
    """An ε-private release of values that one row moves by at most `sensitivity` in all."""
    # One float up, so that rounding the quotient cannot overspend.
    scale = float(np.nextafter(sensitivity / epsilon, np.inf))
    mechanism = _laplace("i64" if values.dtype.kind == "i" else "f64", scale)
    return np.array(mechanism(values.tolist()), dtype=np.float64)


@lru_cache(maxsize=64)
def _laplace(kind: str, scale: float) -> Any:
    """Holds no state: every call of it draws new noise."""
    atoms = atom_domain(T=kind, nan=False if kind == "f64" else None)
    return make_laplace(vector_domain(atoms), l1_distance(T=kind), scale)
