"""The CUDA runtime library, for compiled CUDA C, answered by the virtual GPU.

`runtime.py` gets each call's name and raw arguments. It finds the method of that name in one of the
other files, and turns a failure into CUDA's error code and a finding. To support a new function,
add a method with its name.
"""
