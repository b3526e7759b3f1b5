"""Fixtures for tests that need PostgreSQL."""
