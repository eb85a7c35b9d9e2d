"""A look-alike of CuPy, whose core is compiled and cannot be pointed at another driver."""
