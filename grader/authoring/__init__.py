"""What `grade course` does: make a course, try its checks, and release it to students.

scaffold.py makes a course and adds assignments (`new`, `add`), and importing/ makes one from
starter code and a solution (`import`). course_check.py grades solutions whose marks are known, and
the broken_copies.py of the reference (`check`). release.py writes the students' repository, once
leak_check.py finds no solution in it (`release`). gradescope.py packs an autograder, and
workflows.py fills in the CI files in ci/.
"""
