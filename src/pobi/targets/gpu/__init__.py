"""What the GPU targets share: their contract with the core, and the passes that come before either."""
