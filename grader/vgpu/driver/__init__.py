"""The one model of memory, streams, events and waits, as the CUDA driver has them.

Numba, CuPy, PyCUDA, OpenCL and CUDA C only translate their own names into these calls. So every
rule about what waits for what stands here, once. Start at gpu.py.
"""
