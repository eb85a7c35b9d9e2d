"""The student's time. Waiting for a CPU core does not count, so a busy machine costs no points.

`deadline.py` enforces the time limit with the measure of `own_time.py`, and `call_time.py` times
one call for the speed marks.
"""
