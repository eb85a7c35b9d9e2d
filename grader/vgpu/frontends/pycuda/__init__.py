"""A look-alike of PyCUDA, built on the compiler and the array operations of the one for CuPy.

`frontend.py` installs it, and says which file has each name. A name that real PyCUDA has
(`api.json`) and we lack is unsupported, and never the student's error.
"""
