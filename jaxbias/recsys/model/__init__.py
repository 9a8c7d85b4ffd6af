"""The generative recommender: semantic IDs, the transformer, its training and its search."""
