"""Gathers what a report shows beside the marks: source, timeline, pictures and speed figures.

It runs after the marks are decided, and changes none. Start at `collection.py`.
"""
