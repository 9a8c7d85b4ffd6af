"""The bias channels in a trained recommender, each beside its closed form."""
