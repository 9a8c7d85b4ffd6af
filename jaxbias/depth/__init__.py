"""Rollout configurations, and what a profile says: its shape, its trough, its forces and its distances."""
