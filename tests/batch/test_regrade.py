"""Whose marks a run changed, and why."""

import json
import shutil

import pytest

from batches import HALF_RIGHT, RIGHT, batch, class_in, course_in
from terms import Lab

WORK = {"a/task.py": "60", "b/task.py": "70", "c/task.py": "80"}


def listed(lab):
    return [(change.id, change.before, change.after, *change.causes) for change in lab.changes]


def test_only_changed_marks_are_listed_and_the_page_keeps_them(tmp_path):
    lab = Lab(tmp_path).run(WORK)
    shutil.rmtree(lab.folder.path / "results")
    again = {"a/task.py": "65", "b/task.py": "70 ", "c/task.rar": "", "d/task.py": "1"}
    assert listed(lab.run(again)) == [
        ("a", "60/100", "65/100", "a new submission"),
        ("c", "80/100", "no mark", "a new submission"),
    ]
    assert not lab.run(again).changes and "A: 60/100 to 65/100." in lab.page


@pytest.mark.slow
def test_a_run_that_was_stopped_loses_no_change_even_with_no_history_before_it(tmp_path):
    lab = Lab(tmp_path).run(WORK)
    lab.folder.history_file.unlink()
    with pytest.raises(ValueError, match="float"):
        lab.run(WORK | {"a/task.py": "65", "b/task.py": "stop here"})
    assert listed(lab.run(WORK | {"a/task.py": "65"})) == [
        ("a", "60/100", "65/100", "a new submission")
    ]


@pytest.mark.slow
def test_a_new_grader_and_changed_checks_are_named_with_the_findings(tmp_path):
    course = course_in(tmp_path)
    class_in(tmp_path, {"a": RIGHT, "b": HALF_RIGHT.replace("3 * x", "x and 1 // 0")})
    batch(tmp_path)
    path = tmp_path / "out/results/a.json"
    older = json.loads(path.read_text())
    older["provenance"]["versions"]["code"] = "older"
    older["score"], older["checks"][1]["score"] = 6, 0
    path.write_text(json.dumps(older))
    (tmp_path / "out/history.json").unlink()
    assert "0 graded in this run" in batch(tmp_path)
    said = batch(tmp_path, "--regrade")
    assert "1 graded in this run" in said
    assert "a: 6/10 to 10/10, by a new grader. Keeps zero: 0/4 to 4/4." in said
    checks = course / "assignments/task/test_task.py"
    checks.write_text(checks.read_text().replace("int(rng.integers(1000))", "-1"))
    said = batch(tmp_path)
    assert "1 with other marks than before" in said
    assert "b: 4/10 to 10/10, by changed checks. Doubles: 0/6 to 6/6. Gone: " in said
