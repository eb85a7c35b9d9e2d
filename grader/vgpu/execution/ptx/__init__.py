"""Reads PTX text into one flat kernel, and analyses it.

`parser.py` makes the tree of `syntax.py`, and `flatten.py` inlines every call. The other files find
what the lowering needs to know: loops, live registers, polling, and variables with no value.
"""
