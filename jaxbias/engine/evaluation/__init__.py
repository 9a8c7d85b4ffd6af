"""A claim's values at given points, with their error."""
