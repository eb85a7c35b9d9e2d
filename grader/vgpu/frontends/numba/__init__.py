"""The real numba-cuda, with its driver swapped for the virtual GPU.

`frontend.py` makes the swaps, and `driver.py` answers the driver's calls. The other files add
checks that only Numba's types allow, such as each index against its own axis. Every private name of
numba-cuda that the virtual GPU uses is in this package.
"""
