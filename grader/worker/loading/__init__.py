"""Imports a Python submission as it would run on the student's machine.

`loader.py` runs the file statement by statement, and skips one that fails. If the top-level code
is too heavy to run whole, `pruning.py` picks the statements that the graded function needs.
"""
