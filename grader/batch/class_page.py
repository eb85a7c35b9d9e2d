"""The class page: index.html, with no script. It is for staff only."""

from urllib.parse import quote

from grader.batch import similarity
from grader.batch.class_summary import STATUSES, Summary
from grader.batch.folder import BatchFolder
from grader.course.assignment import Assignment
from grader.model.atomic_write import write_atomically
from grader.model.text import count, plain
from grader.report import html, wording


def write_index(folder: BatchFolder, assignment: Assignment) -> None:
    manifest = folder.manifest()
    summary, links = Summary(manifest.possible), {}
    for row in folder.rows(manifest):
        summary.add(row)
        if row.result:  # or a report there is of an earlier submission
            report = folder.report_file(row.entry).relative_to(folder.path)
            links[row.entry.id] = quote(report.as_posix())
    environment = html.new_environment()
    environment.filters["text"] = lambda text: plain(text, 600)
    environment.globals |= {"count": count, "wording": wording, "STATUSES": STATUSES}
    page = environment.get_template("class.html.j2").render(
        manifest=manifest,
        summary=summary,
        links=links,
        similar=similarity.compare(folder, manifest.entries, assignment),
        threshold=similarity.THRESHOLD,
    )
    write_atomically(folder.path / "index.html", page.encode())
