"""The checks and the thread scheduler, in LLVM IR, and the JIT that holds them."""
