"""cuBLAS, cuFFT and cuRAND for compiled CUDA C: the calls that make data and check answers.

NumPy does the work of the first two, and cuRAND's own generator for the host that of the third.
Each call is recorded as a library's launch. To support a new function, add a method with its name,
and declare it in worker/native/support/libraries/.
"""
