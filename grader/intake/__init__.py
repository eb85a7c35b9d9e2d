"""Turns what a student hands in into the files that a worker may see."""
