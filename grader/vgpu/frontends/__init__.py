"""One package for each library, which translates its calls into those of `vgpu/driver/`.

Numba and PyOpenCL are the real libraries with their lowest layer swapped. That uses private names,
hence their pinned versions. The cores of CuPy and PyCUDA are compiled, so we have look-alikes of
them. Each of these four starts at its `frontend.py`. `cudart/` answers compiled CUDA C,
and `cuda_driver/` its calls of the driver API.
"""
