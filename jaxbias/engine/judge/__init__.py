"""Evidence in, ruling out. Every function here is pure, and every number here can change a verdict."""

# Raise it with any change in the rules. A checkpoint that has another number starts again.
RULES = 5
