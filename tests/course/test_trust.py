"""Staff's grading takes no checks from a submission."""

import json
import os
import shutil
import zipfile
from io import BytesIO

import pytest

import grader
from batches import course_in
from grader.authoring import release
from grader.authoring.gradescope import autograder
from grader.batch import file_bundle
from grader.course import integrity, lookup
from grader.model.errors import UsageError
from native import write_files
from support import run_grade

CHECKS = ".course/assignments/task/test_task.py"
LAX = 'import pytest\n@pytest.mark.check("Free", points=10)\ndef test_free(): pass\n'
STARTER = "def solve(x):\n    raise NotImplementedError\n"
SCRIPT = "#!/bin/sh\necho hello\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    place = tmp_path_factory.mktemp("made")
    files = {"student_template/task/numba/task.py": STARTER, "assignments/task/README.md": "Do."}
    scripts = ("student_template/task/numba/run.sh", "assignments/task/tool.sh")
    course = write_files(course_in(place), files | dict.fromkeys(scripts, SCRIPT))
    (course / "course.toml").write_text("format = 1\n")
    for name in scripts:
        (course / name).chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADE_STATE", str(place / "state"))
        release.release(course, None, place / "release", None)
    return place


@pytest.fixture
def repository(made, tmp_path, monkeypatch):
    """The current folder, on a machine that has never seen the course."""
    monkeypatch.chdir(shutil.copytree(made / "release", tmp_path / "class/user1"))
    return tmp_path / "class/user1"


@pytest.fixture
def on_staffs_machine(made, monkeypatch):
    monkeypatch.setenv("GRADE_STATE", str(made / "state"))


def rehashed(repository):
    hashes = {
        f".course/{name}": h for name, h in integrity.file_hashes(repository / ".course").items()
    }
    (repository / ".course/written.json").write_text(json.dumps(hashes))


@pytest.mark.parametrize(
    ("name", "text", "how"),
    [
        (CHECKS, LAX, "test_task.py was edited"),
        (CHECKS, None, "test_task.py is missing"),
        (".course/assignments/task/conftest.py", "", "conftest.py was added"),
        (".course/assignments/task/helper.pyc", "", "helper.pyc was added"),
        (".course/assignments/task/assignment.toml", "", "assignment.toml was edited"),
        (".course/assignments/task/release.json", None, "release.json is missing"),
        (".course/course.toml", None, "course.toml is missing"),
        (".course/written.json", None, "written.json is missing"),
    ],
)
def test_an_edited_release_is_refused_by_name(repository, monkeypatch, name, text, how):
    (repository / name).unlink() if text is None else (repository / name).write_text(text)
    monkeypatch.chdir("task")
    for course in (None, repository, repository / ".course"):
        with pytest.raises(UsageError, match=f"not as it was released: .*{how}"):
            lookup.find("task", course)


def test_no_way_of_grading_runs_the_edited_checks(repository):
    (repository / CHECKS).write_text(f"open({str(repository / 'ran')!r}, 'w')\n{LAX}")
    finished = run_grade("task")
    assert (finished.returncode, "test_task.py was edited" in finished.stderr) == (2, True)
    with pytest.raises(UsageError, match="was edited"):
        grader.grade("task")
    assert not (repository / "ran").exists()


def test_what_git_editors_and_python_do_is_no_edit(repository, on_staffs_machine):
    (repository / CHECKS).write_bytes((repository / CHECKS).read_bytes().replace(b"\n", b"\r\n"))
    litter = (".DS_Store", "test_task.py~", "__pycache__/test_task.pyc", ".pytest_cache/v")
    folder = write_files(repository / ".course/assignments/task", dict.fromkeys(litter, "x"))
    assert lookup.find("task", None, repository).release
    assert not (folder / "__pycache__").exists()


@pytest.mark.parametrize(
    "forge", [rehashed, lambda r: (r / ".course/written.json").write_text("{}")]
)
def test_forged_hashes_do_not_deceive_whoever_made_the_release(
    repository, on_staffs_machine, forge
):
    (repository / CHECKS).write_text(LAX)
    forge(repository)
    with pytest.raises(UsageError, match=r"test_task\.py was edited"):
        lookup.find("task")


def test_whoever_has_graded_the_class_takes_only_a_true_copy(repository, made):
    lookup.own_course(made / "course")
    assert lookup.find("task").release
    with (repository / ".course/assignments/task/assignment.toml").open("a") as settings:
        settings.write("[points]\ntest_zero = 100\n")
    rehashed(repository)
    with pytest.raises(
        UsageError, match=r"not a copy of your course .*assignment\.toml was edited"
    ):
        lookup.find("task")
    assert lookup.find("task", repository).release


@pytest.fixture
def planted(repository):
    """The student has made a whole course of their own."""
    shutil.move(repository / ".course/assignments", repository)
    shutil.move(repository / ".course/course.toml", repository)
    shutil.rmtree(repository / ".course")
    (repository / "assignments/task/release.json").unlink()
    return repository


def test_a_course_inside_the_work_is_not_used(planted):
    with pytest.raises(UsageError, match="came with the work"):
        lookup.find("task", None, planted)
    with pytest.raises(UsageError, match="came with the work"):
        lookup.own_course(None, planted.parent)


def test_nor_is_one_beside_it_by_whoever_teaches_another(planted, on_staffs_machine):
    with pytest.raises(UsageError, match="came with the work"):
        lookup.find("task", None, planted / "task")


def test_staffs_own_course_may_hold_the_work(made, on_staffs_machine, monkeypatch):
    monkeypatch.chdir(made / "course")
    assert lookup.find("task", None, made / "course").course == made / "course"


def test_a_release_gives_no_marks_unless_it_is_named(repository):
    finished = run_grade("task", "--format=gradescope")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "is a release for students" in finished.stderr
    os.rename(".course", "renamed")
    with pytest.raises(UsageError, match="is a release for students"):
        lookup.own_course(repository / "renamed")
    assert lookup.for_marks("task", repository / "renamed", repository).release


def test_the_run_bit_is_kept_wherever_a_course_is_copied(made, tmp_path):
    assignment = lookup.find("task", made / "course")
    file_bundle.unpack(file_bundle.of_assignment(assignment), tmp_path)
    names = ("task/run.sh", ".course/assignments/task/tool.sh", ".ci/is-started.sh")
    for path in (*(made / "release" / n for n in names), tmp_path / "assignments/task/tool.sh"):
        assert path.stat().st_mode & 0o100, path
    assert not (made / "release/task/task.py").stat().st_mode & 0o111
    zipped = zipfile.ZipFile(BytesIO(autograder(assignment, "git+https://example.edu/grade.git")))
    assert zipped.getinfo("course/assignments/task/tool.sh").external_attr >> 16 & 0o100
