"""Concentration and drift in a log."""
