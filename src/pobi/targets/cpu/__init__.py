"""The CPU target: a block runs on one thread of the host, and a warp is a vector."""
