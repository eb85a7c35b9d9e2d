"""Reads PTX text into one flat kernel."""
