"""Prefect flows and deployments."""

from importlib import import_module

import evenhand.tasks  # noqa: F401  (switches telemetry off before Prefect is imported)

# Imported on first use, so that a command can start its server before it imports Prefect.
_HOMES = {"audit_flow": "audit", "study_flow": "study", "mitigate_flow": "mitigate"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
