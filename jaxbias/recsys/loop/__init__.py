"""Recommend, let users follow, retrain, repeat."""
