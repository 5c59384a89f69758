"""Tools that build code ahead of a run."""
