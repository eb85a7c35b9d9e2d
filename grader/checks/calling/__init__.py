"""Calls a submission in its sandbox, and turns the worker's replies into Runs.

`context.py` holds the runners of one grading: the submission on the virtual GPU, perhaps on a
real one, and the references. `runner.py` loads and calls one of them, and restarts a worker that
has died. Nothing that a worker says is trusted, so `validation.py` cleans its findings, and
`fault_attribution.py` decides whose fault an error is.
"""
