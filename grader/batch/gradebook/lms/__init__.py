"""One file an LMS, named as `--to` names it.

Each has `column(table, wanted, names)`, which checks the sheet and finds the Column for the grades.
One that takes feedback also has `feedback_name(source, entry, student)`: the report's path in the
archive, or nothing. `source` is the kind of export that the batch read.
"""
