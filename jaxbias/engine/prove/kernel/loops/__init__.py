"""Every number of steps: a loop as a recurrence, its invariants, and induction."""
