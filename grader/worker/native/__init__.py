"""Compiles a C-family submission, loads it into the worker and calls it."""
