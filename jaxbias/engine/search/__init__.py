"""The one search: an objective on the unit cube, a loop that climbs it, and three kinds of step."""
