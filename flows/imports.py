"""Shortens the seconds that a process spends importing Prefect, GX and scikit-learn."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def bulk_imports() -> Iterator[None]:
    """Imports make no garbage, and looking for it takes a good part of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
