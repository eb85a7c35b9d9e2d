"""What runs before a submission is loaded.

`set_limits.py` and `apptainer_init.py` are scripts that the sandbox starts first, so they import
only the standard library. The other two make a worker start fast.
"""
