"""An archive of reports, for an LMS to hand out."""

import io
import zipfile
from collections.abc import Callable

from grader.batch.folder import BatchFolder
from grader.batch.gradebook.marks import Mark
from grader.batch.gradebook.students import Student
from grader.model.batch import Entry

_NO_ADDRESS = "No feedback: the LMS needs the id of their file or group, from its own download."


def archive(
    folder: BatchFolder, marks: list[Mark], name_for: Callable[[Entry, Student], str]
) -> tuple[bytes, int, list[str]]:
    """Its bytes, how many reports it holds, and who gets none. A report goes only with a grade.

    A whole team sees it, so nothing of the policy or the sheet may be added to it.
    """
    content, names, left_out = io.BytesIO(), set(), []
    with zipfile.ZipFile(content, "w") as zipped:
        for mark in marks:
            entry, student = mark.recipient.entry, mark.recipient.match.student
            if mark.score is None or mark.measured is None or student is None:
                continue
            name, report = name_for(entry, student), folder.report_file(entry)
            if not name:
                left_out.append(f"{mark.recipient.label}: {_NO_ADDRESS}")
            elif not report.is_file():
                left_out.append(f"{mark.recipient.label}: No feedback: {report} is gone.")
            elif name not in names:
                names.add(name)
                zipped.writestr(zipfile.ZipInfo(name), report.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue(), len(names), left_out
