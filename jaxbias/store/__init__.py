"""Run folders: atomic writes, format versions and provenance."""
