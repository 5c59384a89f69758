"""Searches for faster versions of a trace's kernels. docs/tuning.md explains the steps."""
