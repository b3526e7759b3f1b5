"""The only source of privacy noise: OpenDP's exact Laplace samplers, which take no seed."""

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
    whole = values.dtype.kind == "i"
    atoms = atom_domain(T="i64") if whole else atom_domain(T="f64", nan=False)
    # One float up, so that rounding the quotient cannot overspend.
    scale = float(np.nextafter(sensitivity / epsilon, np.inf))
    mechanism = make_laplace(vector_domain(atoms), l1_distance(T="i64" if whole else "f64"), scale)
    return np.array(mechanism(values.tolist()), dtype=np.float64)
