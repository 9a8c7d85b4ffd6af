"""Any recommender that can score items: the protocol, the baselines, and lists from scores."""
