"""The Gradescope zip, and the scripts in docs/guides/ci.md."""

import io
import json
import os
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from grader.authoring.gradescope import autograder
from grader.course import lookup
from grader.model.errors import UsageError
from grader.sandbox.other_user import OtherUser
from pipelines import CHECKS, INSTANT, WORK, course_in, path_with_grade, shell, write
from support import ROOT

URL = "git+https://example.edu/grade.git"
BROKEN = '@check("Runs", points=1)\ndef test_it(submission): 1 / 0'


@pytest.fixture
def platform():
    """A folder that every user can reach, as a platform's is, and pytest's are not."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def runnable(script):
    """Where code cannot run as another user, the rest of a script is still tested."""
    return script.replace("--sandbox user", "--sandbox none") if OtherUser().problem() else script


def glue(language):
    guide = (ROOT / "docs/guides/ci.md").read_text()
    (script,) = re.findall(rf"(?s)```{language}\n(.*?)```", guide)
    return script.replace("assignment3", "task").replace("timing.py", "task.py")


def on_gradescope(platform, tmp_path, work, checks=CHECKS):
    assignment = lookup.find("task", course_in(tmp_path / "course", checks))
    zipfile.ZipFile(io.BytesIO(autograder(assignment, URL))).extractall(platform / "source")
    write(platform, {"submission/task.py": work, "results/results.json": '{"score": 100}'})
    path_with_grade(tmp_path / "home")
    script = runnable((platform / "source/run_autograder").read_text())
    return shell(script, platform, GRADE_HOME=tmp_path / "home")


def test_the_zip_has_its_scripts_at_the_top_and_carries_a_local_wheel(tmp_path):
    assignment, wheel = lookup.find("assignment3"), tmp_path / "a b/grade-1-py3-none-any.whl"
    write(tmp_path, {wheel: "content"})
    for install in (str(wheel), f"grade @ {wheel.as_uri()}"):
        archive = zipfile.ZipFile(io.BytesIO(autograder(assignment, install)))
        assert archive.read(wheel.name) == b"content"
        assert f"GRADE_INSTALL={wheel.name} ".encode() in archive.read("setup.sh")
    for name in ("setup.sh", "run_autograder"):
        assert archive.getinfo(name).external_attr >> 16 == 0o100755
    assert "course/reference/assignment3/cpu/timing.py" in archive.namelist()


@pytest.mark.parametrize("install", ["", "grade", "file:///a/checkout", "absent.whl"])
def test_the_zip_needs_a_source_that_gradescope_can_reach(install):
    with pytest.raises(UsageError):
        autograder(lookup.find("assignment3"), install)


def test_the_zip_refuses_an_unknown_rule():
    with pytest.raises(UsageError, match="scale, zero, award"):
        autograder(lookup.find("assignment3"), URL, "half")


@pytest.mark.slow
def test_gradescope_gets_a_score(platform, tmp_path):
    finished = on_gradescope(platform, tmp_path, WORK)
    assert finished.returncode == 0, finished.stdout
    results = json.loads((platform / "results/results.json").read_text())
    assert results["score"] == 3 and "task.py:4" in results["tests"][1]["output"]


@pytest.mark.slow
def test_on_gradescope_the_checks_and_the_results_are_out_of_reach(platform, tmp_path):
    if problem := OtherUser().problem():
        pytest.skip(problem)
    probes = f"""
import os
for name in ("source/course/assignments/task/test_task.py", "results/draft.json"):
    print("open" if os.access(os.path.join({str(platform)!r}, name), os.R_OK) else "closed")
stages = os.path.dirname(os.getcwd())
print("open" if os.access(stages, os.R_OK) or os.getuid() == 0 else "closed")
print("open" if os.stat(os.environ["PYTHONPATH"].split(":")[0]).st_mode & 7 else "closed")
"""
    on_gradescope(platform, tmp_path, WORK + probes)
    results = json.loads((platform / "results/results.json").read_text())
    assert "closed\n" * 4 in results["output"]


@pytest.mark.slow
def test_gradescope_gets_no_results_after_a_fault(platform, tmp_path):
    finished = on_gradescope(platform, tmp_path, WORK, BROKEN)
    assert finished.returncode == 3 and "The grader or the machine failed" in finished.stdout
    assert not (platform / "results/results.json").exists()


@pytest.mark.slow
def test_the_script_for_prairielearn(platform, tmp_path):
    course_in(write(platform, {"student/task.py": WORK}) / "serverFilesCourse/course")
    write(tmp_path, {"entry": runnable(glue("sh")).replace("cd /grade", f"cd {platform}")})
    finished = shell("sh entry", tmp_path, PATH=path_with_grade(tmp_path), TMPDIR=platform.parent)
    results = json.loads((platform / "results/results.json").read_text())
    assert (finished.returncode, results["gradable"], results["score"]) == (0, True, 0.75)


@pytest.mark.slow
@pytest.mark.parametrize(("checks", "score"), [(CHECKS, 3), (BROKEN, None)], ids=["ok", "fault"])
def test_the_makefile_for_autolab(tmp_path, checks, score):
    course_in(tmp_path / "course", checks)
    job = write(tmp_path / "job", {"Makefile": glue("make"), "task.py": WORK})
    shutil.make_archive(job / "autograde", "tar", tmp_path, "course")
    finished = shell("make", job, PATH=path_with_grade(tmp_path), MAKELEVEL="", MAKEFLAGS="")
    assert finished.returncode == 0
    assert json.loads(finished.stdout.splitlines()[-1]) == {"scores": {"Score": score}}


@pytest.mark.slow
def test_the_script_for_classroom_50(tmp_path):
    files = {"autograder.py": glue("python"), "install-grade.sh": INSTANT}
    course_in(write(tmp_path / "bundle", files) / "course")
    work = write(tmp_path / "work", {"task/task.py": WORK})
    given = {
        "CLASSROOM": "gpu",
        "ASSIGNMENT": "hw",
        "SUBMISSION_TAG": "submit/1",
        "COMMIT_URL": "c",
    }
    command = f"{sys.executable} ../bundle/autograder.py"
    finished = shell(command, work, RUNNER_TEMP=tmp_path, **given)
    result = json.loads((work / "result.json").read_text())
    keys = ("classroom", "assignment", "submission", "review", "score", "max-score")
    assert (finished.returncode, *map(result.get, keys)) == (0, *given.values(), 3, 4)
