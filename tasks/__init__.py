"""Prefect tasks: thin wrappers with no arithmetic."""
