"""Courses and their assignments, as files on disk.

A course is a folder with assignments/, reference/, student_template/ and examples/. Start at
lookup.py, which finds it and returns an Assignment (assignment.py): the settings, the paths, and
`read`, which reads a submission for it.

A release is the students' copy, without solutions or hidden checks. Checks run with no sandbox, so
trust.py and integrity.py refuse any that a student could have edited.
"""
