"""What a trace says in mathematics. Balls and proofs both read it here, and nowhere else."""
