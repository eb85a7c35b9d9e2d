"""Translates a flat PTX kernel to LLVM IR, with one file for each family of instructions.

`kernel.py` writes a function that runs one thread up to its next pause, such as a barrier. To add
an instruction, write a function with `@lowers` that uses the helpers of `emitter.py`.
"""
