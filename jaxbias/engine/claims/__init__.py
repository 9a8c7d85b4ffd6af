"""What can be said: a claim, its axes, its relation and its statistic."""
