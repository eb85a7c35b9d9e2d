"""An archive of reports, each with the grade and how it came about, for an LMS to hand out."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Callable

from grader.batch.folder import BatchFolder
from grader.batch.gradebook.marks import Mark
from grader.batch.gradebook.points_sheet import with_points
from grader.model.batch import Manifest
from grader.report import html

_NO_ADDRESS = "No feedback: the LMS needs the id of their file or group, from its own download."


def archive(
    folder: BatchFolder, manifest: Manifest, marks: list[Mark], name_for: Callable[[Mark], str]
) -> tuple[bytes, int, list[str]]:
    """Its bytes, how many reports it holds, and who gets none. A report goes only with a grade."""
    content, names, left_out = io.BytesIO(), set(), []
    teams = defaultdict(list)
    for mark in (graded := [mark for mark in marks if mark.score is not None]):
        teams[id(mark.recipient.entry)].append(mark)
    with zipfile.ZipFile(content, "w") as zipped:
        for mark in graded:
            if mark.measured is None and not (_feedback(mark) or _entered(mark)):
                continue
            if not (name := name_for(mark)):
                left_out.append(f"{mark.recipient.label}: {_NO_ADDRESS}")
            elif name not in names:
                try:
                    report = _report(folder, manifest, teams[id(mark.recipient.entry)])
                except FileNotFoundError as error:
                    left_out.append(
                        f"{mark.recipient.label}: No feedback: {error.filename} is gone."
                    )
                    continue
                names.add(name)
                zipped.writestr(zipfile.ZipInfo(name), report, zipfile.ZIP_DEFLATED)
    return content.getvalue(), len(names), left_out


def _report(folder: BatchFolder, manifest: Manifest, team: list[Mark]) -> bytes:
    """A whole team sees it, so it holds nothing that is one member's own."""
    mark = next((mark for mark in team if not mark.is_override), team[0])
    entry, is_alike = mark.recipient.entry, len({each.score for each in team}) == 1
    is_own = _is_shared(mark) and mark.is_override and mark.recipient.own is not None
    remarks = ([] if is_own else mark.remarks) + _feedback(mark)
    if not (remarks or manifest.parts or entry.others):
        return folder.report_file(entry).read_bytes()
    score = round(mark.score or 0, 2) if is_alike and not is_own else None
    grade = html.Grade(score, manifest.possible, remarks)
    if result := folder.row(manifest, mark.attempt or entry).result:
        return html.render(with_points(result, mark.markings), grade).encode()
    grade = grade._replace(remarks=remarks + _entered(mark))
    return html.render_grade(f"{manifest.assignment}: {manifest.title}", grade).encode()


def _is_shared(mark: Mark) -> bool:
    return mark.recipient.entry.is_team or len(mark.recipient.entry.people) > 1


def _feedback(mark: Mark) -> list[str]:
    rules = [mark.recipient.team] if _is_shared(mark) else mark.recipient.rules
    return [f"From the staff: {each.feedback}" for each in rules if each and each.feedback]


def _entered(mark: Mark) -> list[str]:
    return [
        f"{each.part.title}: {each.points:g} of {each.part.points:g}.\n{each.comment}".strip()
        for each in mark.markings
        if each.points is not None
    ]
