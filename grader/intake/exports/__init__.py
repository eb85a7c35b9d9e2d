"""Reads a whole class: an LMS's export, a folder of folders, or a folder of git clones.

Start at `open_export` in reader.py. It lists the source (contents.py) and asks each module in lms/
which of the names it recognises; if none does, folders.py reads it. Either way the answer is a
StudentWork for each student, with their attempts (attempts.py). chosen_attempt.py then takes the
one that counts, and named_files.py finds in it the files that the assignment asks for by name.
To add an LMS, add one file to lms/: its docstring says what the file must define.
"""
