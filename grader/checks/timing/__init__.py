"""Measures speed on a real GPU.

`stopwatch.py` has the fixture and the speed case. `paired_runs.py` calls the submission and the
reference in turns, so that both meet the same conditions, and `cpu_baseline.py` times one CPU
core. `speed_marks.py` turns the times into a mark, and needs no GPU to test.
"""
