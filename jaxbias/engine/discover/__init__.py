"""`guess` and `repair`: both propose formulas from numbers, and leave the verdict to `verify` and `prove`."""
