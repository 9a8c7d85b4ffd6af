"""Whether a model finds a passage wherever it stands among others."""
