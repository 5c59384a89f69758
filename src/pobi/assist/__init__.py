"""Work that a language model does, and the checks that stand between its answers and the user."""
