"""Has a model repair the places that the rules of `pobi port` left. docs/models.md has the two routes."""
