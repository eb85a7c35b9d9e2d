"""A look-alike of CuPy, whose core is compiled and cannot be pointed at another driver.

`frontend.py` installs it, and says which file has each name. The student's own kernels (`raw.py`,
`elementwise.py`, `reduction.py`, `jit.py`) are compiled and run with every check. Array operations
are computed by NumPy (`operation.py`), as `catalogue.py` lists. A name that real CuPy has
(`api.json`) and we lack is unsupported, and never the student's error.
"""
