"""Turns what a student hands in into the files that a worker may see. Nothing here runs them.

Start at `read` in submission.py, which returns a Submission. file_tree.py walks a folder or an
archive, own_files.py keeps what could matter, and file_choice.py picks the file to grade.
notebook.py and saved_notebook.py turn notebooks into Python, and encoding.py bytes into text.
script.py reads the one file of `grade run`, and exports/ splits a class's download into students.
"""
