"""Estimators, features, splits and model files."""
