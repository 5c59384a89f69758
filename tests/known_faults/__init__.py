"""Kinds of fault that users of other CUDA layers have reported."""
