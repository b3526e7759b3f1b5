"""Looks at a table and drafts its settings, for a person to check."""
