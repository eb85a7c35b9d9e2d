"""Rosters in, gradebooks out. Start at export.py; each LMS is one file in lms/."""
