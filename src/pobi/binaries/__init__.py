"""Reads programs without running them: which files there are, what they link with, and their GPU code."""
