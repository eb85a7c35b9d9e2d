"""The data that every layer shares, and small functions on it.

`trace.py` is what a call did on a device, `finding.py` a fault at a line, and `result.py` the
outcome of a grading. `codes.py` is the table of finding codes, and `causes.py` picks root causes.
`messages.py` and `wire.py` are what crosses between the grader and a worker.
"""
