"""What the LLVM-based targets share: writing LLVM IR, and arithmetic on scalars or vectors."""
