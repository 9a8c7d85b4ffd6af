"""A verdict from a grid of points."""
