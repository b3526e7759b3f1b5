"""Stored runs, and what they show over time."""
