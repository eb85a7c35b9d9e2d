"""One file for each LMS whose sheet `grade export` fills in. The file's name is the value of --to.

To add one, add a file here and change nothing else; brightspace.py is a short example. It defines

    column(table: Table, wanted: str, names: list[str]) -> Column

which checks that the sheet is this LMS's, and finds the column for the grades: the one that is
`wanted` by --column, or else the one called like any of the assignment's `names`. The helpers in
column.py do most of that. Students are found by the headings that headings.py knows.

If the LMS takes an archive of feedback, the file also defines

    feedback_name(source: str, entry: Entry, student: Student) -> str

which gives a report's path in the archive, or "". `source` is the kind of export that was graded.
"""

import pkgutil


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]
