"""Fixtures for tests that run Prefect."""
