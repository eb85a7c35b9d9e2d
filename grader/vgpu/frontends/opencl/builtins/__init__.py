"""OpenCL's built-in functions, written out in OpenCL C for the types that a kernel uses."""
