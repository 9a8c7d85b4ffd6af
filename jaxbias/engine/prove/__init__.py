"""Proofs. Only `kernel` can close a goal. `tactics` advises it, and `guards` checks it against JAX."""
