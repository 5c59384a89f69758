"""IR-to-IR passes. `lower_*` removes a construct; the others are named for what they do."""
