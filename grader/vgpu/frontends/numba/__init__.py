"""The Numba front end. Every private name of numba-cuda that we use is in this package."""
