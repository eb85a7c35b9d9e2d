"""A look-alike of PyCUDA, built on the parts of the one for CuPy."""
