"""Courses and their assignments, as files on disk."""
