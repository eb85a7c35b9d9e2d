"""One new file adds an LMS's export, an LMS's sheet or a report format."""

import shutil
import subprocess

import pytest

from gradebooks import Class, entry
from lms_exports import CODE, as_zip
from support import GRADE, ROOT

FILES = {
    "intake/exports/lms/tilde.py": """
from grader.intake.exports.attempts import Attempt, StudentWork
from grader.model.batch import Entry

INDEX_FILE = "list.html"

def read_students(top_level, context):
    return [
        StudentWork(Entry(id=name[1:]), [Attempt(files=members)], [name])
        for name, members in top_level.items()
        if name.startswith("~")
    ]
""",
    "batch/gradebook/lms/tilde.py": """
from grader.batch.gradebook.column import Column, choose

def column(table, wanted, names):
    columns = [Column(index, text, 10) for index, text in enumerate(table.header.texts)]
    return choose(table, columns, wanted, names)
""",
    "report/formats/oneline.py": """
def render(result, context):
    return f"{result.score:g}/{result.possible:g}"

def refusal(reason):
    return "no score"
""",
}
READ = """
import pathlib, sys
from grader.intake.exports.reader import open_export
with open_export(pathlib.Path(sys.argv[1]), "task.py", lambda entry: None) as export:
    print(export.kind, export.strays, [(each.entry.id, *each.read()) for each in export.attempts])
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a command with a copy of the package that has those files."""
    root = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "grader", root / "grader")
    for name, text in FILES.items():
        (root / "grader" / name).write_text(text)

    def run(*words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(root))
            return subprocess.run(words, capture_output=True, text=True).stdout

    return run


def test_an_export(run, tmp_path):
    source = as_zip(tmp_path, {"~user1/task.py": CODE, "list.html": ""})
    assert run(*GRADE[:-1], READ, source) == "tilde [] [('user1', 'task.py')]\n"


def test_a_sheet(run, tmp_path):
    batch = Class(tmp_path, "tilde", [(entry("user1"), 80)])
    sheet = batch.file("sheet.csv", "Username,Timing\nuser1,\n")
    run(
        *GRADE,
        "export",
        batch.folder.path,
        "--to=tilde",
        "--sheet",
        sheet,
        "--output",
        batch.output,
    )
    assert batch.output.read_text() == "Username,Timing\nuser1,8.00\n"
    assert "tilde" in run(*GRADE, "export", "--help")


@pytest.mark.slow
def test_a_report_format(run, tmp_path):
    grade = [*GRADE, "assignment1", "--course", ROOT, "--device=virtual", "--format=oneline"]
    assert run(*grade, tmp_path) == "0/100"
    assert run(*grade, tmp_path / "nowhere") == "no score"
    assert "oneline" in run(*GRADE, "--help")
