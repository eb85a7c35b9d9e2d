"""OpenCL's built-in functions, written out in OpenCL C for the types that a kernel uses.

To add one, put its expression into `lanewise.py` or `whole.py`, and a call into
test_opencl_builtins.py, which compares it with Oclgrind's.
"""
