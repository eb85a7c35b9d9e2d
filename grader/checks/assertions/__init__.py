"""The functions that an assignment's checks call, one file for each thing that they judge.

Each reads a Run, which has a call's answer and trace, and raises a Failure with a finding if the
submission is at fault. `grader/api.py` lists the public ones.
"""
