"""Reading logs and item files. Every row is either used or counted with its reason."""
