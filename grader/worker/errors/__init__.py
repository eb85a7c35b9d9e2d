"""Turns an exception into a finding at the student's line.

`exceptions.py` does the usual case. Some errors surface far from their cause, and would look like
our fault: `distant_causes.py` traces those to a leak or to a library name that was replaced.
"""
