"""Start a program on pobi."""
