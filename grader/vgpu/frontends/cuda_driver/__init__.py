"""CUDA's driver API and NVRTC, for compiled CUDA C: a thin layer over `cudart/`.

`dispatch.py` lists the calls that differ from the runtime's only by name. The other files have a
method for each of the rest. Most error codes have the same numbers in both.
"""
