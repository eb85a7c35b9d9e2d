"""The real PyOpenCL, with its compiled layer swapped for the virtual GPU.

`frontend.py` lists the swaps. `clang.py` compiles OpenCL C with the Clang inside Oclgrind, and
`retarget.py` turns the result into PTX. Oclgrind's interpreter is not used: it is too slow, and
counts no work by thread. Clang does not optimise, since that can hide a divergent barrier or an
unset variable.
"""
