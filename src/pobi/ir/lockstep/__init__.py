"""Running a warp's threads in lockstep: what they share, in what order blocks run, and when it is wrong."""
