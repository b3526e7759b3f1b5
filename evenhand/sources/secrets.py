"""Finds the URLs that hold credentials, which settings only ever name."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evenhand.errors import InputError

Lookup = Callable[[str], str]
_lookup: ContextVar[Lookup | None] = ContextVar("secret_lookup", default=None)


@contextmanager
def secrets_from(lookup: Lookup) -> Iterator[None]:
    """Lets reading in this thread resolve `database_url_secret`: a flow passes Prefect's store."""
    token = _lookup.set(lookup)
    try:
        yield
    finally:
        _lookup.reset(token)


def from_store(name: str) -> str:
    lookup = _lookup.get()
    if lookup is None:
        raise InputError(
            "database_url_secret names a Prefect secret, which only a flow can read: run the "
            "command without --quick, or use --database-url-env"
        )
    return lookup(name)


def from_environment(name: str, setting: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise InputError(f"{setting} names the environment variable {name}, which is not set")
    return value
