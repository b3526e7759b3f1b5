"""The Python calls, and the steps that they share with the flows."""
