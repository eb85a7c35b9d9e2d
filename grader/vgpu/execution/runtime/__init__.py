"""The access checks and the thread scheduler.

They run for every load and store, so they must be machine code. They are written in LLVM IR, which
`jit.py` compiles, so that no C compiler is needed. Read `layout.py` first: it explains pointers and
shadow memory. Then `scheduler.ll` runs blocks, and `access.ll` checks one access.
"""
