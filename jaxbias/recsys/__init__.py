"""Interaction logs, their audit, and a generative recommender with its probes and closed loop."""
