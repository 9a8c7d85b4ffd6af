"""The falsifier: descend a claim's margin, confirm what is found, and shrink it."""
