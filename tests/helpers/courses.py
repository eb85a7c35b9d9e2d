"""Courses that name their files, written for one test."""

from grader.checks.calling.context import Options
from grader.checks.grading import grade
from grader.course import lookup
from native import write_files
from support import TIME_SCALE

HEAD = "import numpy as np\nimport pytest\nimport grader\ncheck = pytest.mark.check\n"


def assignment_with(folder, settings, checks, given=None):
    own = {
        "assignment.toml": f'format = 1\ntitle = "Task"\n{settings}',
        "test_it.py": HEAD + checks,
    }
    own |= {f"given/{name}": text for name, text in (given or {}).items()}
    write_files(folder / "course/assignments/task", own)
    return lookup.find("task", folder / "course")


def marked(assignment, folder, files, device="virtual"):
    options = Options(device=device, seed=1, time_scale=TIME_SCALE)
    result = grade(assignment, write_files(folder, files), options)
    assert not result.has_fault, [check.message for check in result.checks]
    return result


def blamed(result):
    """Each error, with the text of its line."""
    return [(f.code, f.source) for f in result.findings if f.severity == "error"]


def lost(result):
    return [check.id for check in result.checks if check.status == "failed"]
