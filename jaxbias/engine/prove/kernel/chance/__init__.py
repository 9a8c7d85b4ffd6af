"""In expectation: a draw is a variable with a known law, and is integrated out."""
