"""A course, a policy and a batch that the first release wrote, with the grades that it exported."""

import shutil

import pytest

from support import ROOT, run_grade
from terms import rows_of


@pytest.mark.slow
def test_a_class_from_the_first_release_keeps_its_grades(tmp_path):
    shutil.unpack_archive(ROOT / "tests/samples/class-format-1.zip", tmp_path)

    def grade(command):
        finished = run_grade(*command.split(), cwd=tmp_path / "course")
        assert finished.returncode == 0, finished.stdout + finished.stderr

    def scores(name):
        return [(row["id"], row["score"], row["measured"]) for row in rows_of(tmp_path / name)]

    export = "export ../graded --to csv --output ../new.csv --unmeasured scale"
    grade(export)
    assert scores("new.csv") == scores("grades.csv")
    grade("batch squares ../class --out ../graded --regrade --device virtual")
    grade(export)
    assert scores("new.csv") == [("user1", "100", "80"), ("user2", "72.5", "75")]
    grade("course release ../students")
