"""Watches what Python host code does with cells that are unset, spoilt or still to be written.

rewriting.py puts a call of hooks.py around each operand, test, callee and loop of the student's.
A hook looks for the patterns of model/poison.py. Array arithmetic only passes a pattern on, which
derived.py sees to. Anything else that depends on one is a use, and the driver hears of it.
"""
