"""pobi: an open CUDA."""
