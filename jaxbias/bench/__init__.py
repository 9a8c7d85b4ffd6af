"""Workloads, their baselines, and how they are timed."""
