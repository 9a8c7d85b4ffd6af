"""Claims, domains, sweeps and verdicts. Nothing here knows about transformers."""
