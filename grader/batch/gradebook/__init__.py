"""What `grade export` does: a graded batch, a policy and an LMS's sheet in, a gradebook out.

Start at `export` in export.py. students.py reads the sheet or roster, and matching.py finds each
submission's author in it. recipients.py lists everyone who may get a grade, with their part of the
policy (policy.py). marks.py works out each Mark from the attempt that counts (attempt_choice.py)
and staff's points (points_sheet.py), and sheet.py enters it. What differs between LMSs is in lms/,
one file each. Where anything is uncertain, the grade is left out with the reason.

`grade term` starts in term_export.py. It marks each batch in the same way (term.py), and adds up.
"""
