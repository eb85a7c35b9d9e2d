"""Translates a flat PTX kernel to LLVM IR, one family of instructions a file."""
