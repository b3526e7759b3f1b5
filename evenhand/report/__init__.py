"""Draws a record for the terminal, markdown and HTML."""
