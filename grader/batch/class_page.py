"""The class page: index.html, with no script. It is for staff only."""

from pathlib import Path
from urllib.parse import quote

from grader.batch import history, similarity
from grader.batch.class_summary import STATUSES, Summary
from grader.batch.folder import BatchFolder
from grader.batch.gradebook.points_sheet import PointsSheet
from grader.batch.gradebook.standings import standings
from grader.course.assignment import Assignment
from grader.model.atomic_write import write_atomically
from grader.model.text import count, plain
from grader.report import html, wording


def write_index(folder: BatchFolder, assignment: Assignment) -> None:
    manifest = folder.manifest()
    summary, links = Summary(manifest.possible), {}

    def link(path: Path) -> str:
        return quote(path.relative_to(folder.path).as_posix())

    for row, _, markings in standings(folder, manifest):
        summary.add(row, markings)
        if row.result:  # or a report there is of an earlier submission
            links[row.entry.id] = link(folder.report_file(row.entry))
    environment = html.new_environment()
    environment.filters["text"] = lambda text: plain(text, 600)
    environment.globals |= {"count": count, "wording": wording, "STATUSES": STATUSES}
    page = environment.get_template("class.html.j2").render(
        manifest=manifest,
        summary=summary,
        links=links,
        link=link,
        folder=folder,
        sheet_problems=PointsSheet(folder, manifest).problems,
        regrades=history.read(folder).regrades,
        similar=similarity.compare(folder, manifest.entries, assignment),
        threshold=similarity.THRESHOLD,
    )
    write_atomically(folder.path / "index.html", page.encode())
