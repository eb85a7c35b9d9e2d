"""The action, and the CI files of generated repositories."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from grader.authoring import workflows
from grader.model.errors import UsageError
from pipelines import INSTANT, STARTER, WORK, Job, course_in, shell, write
from support import ROOT

URL = "git+https://example.edu/grade.git@v1#subdirectory=a"
INSTALLER = workflows.TEMPLATES / workflows.INSTALLER
REPORTS = {"result.json", "report.html", "junit.xml", "summary.md"}
ANNOTATION = "::error file=task/task.py,line=4,"


def release(folder, work, install=URL):
    course_in(folder / ".course")
    files = workflows.for_students(["task"], install)
    files |= {"task/task.py": work, "task/README.md": "A handout"}
    return write(folder, files | ({".ci/install-grade.sh": INSTANT} if install else {}))


def student_job(tmp_path, work, install=URL):
    repository = release(tmp_path / "the repository", work, install)
    return Job(repository / ".github/workflows/task.yml", repository, tmp_path / "temp")


@pytest.mark.parametrize("install", [URL, ""])
def test_actionlint_and_shellcheck_find_nothing(tmp_path, install):
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        pytest.skip("needs actionlint and shellcheck")
    action = (ROOT / "action.yml").read_text()
    caller = {"runs-on": "ubuntu-24.04", "steps": [{"uses": "./", "with": {"assignment": "a"}}]}
    files = workflows.for_course(install) | workflows.for_students(["task", "1"], install)
    files[".github/workflows/caller.yml"] = yaml.dump({"on": "push", "jobs": {"a": caller}})
    # actionlint reads only the metadata of an action, so its scripts go to shellcheck.
    scripts = [step.get("run", "") for step in yaml.safe_load(action)["runs"]["steps"]]
    scripts += yaml.safe_load(files[".gitlab-ci.yml"])[".grade"]["script"]
    for name in ("setup.sh", "run_autograder"):
        files[f".ci/{name}"] = workflows.render(name, install="a", name="b", unmeasured="zero")
    write(tmp_path, files | {"action.yml": action, ".ci/steps": "\n".join(scripts), ".git/a": ""})
    finished = shell("actionlint; shellcheck --shell=bash .ci/*", tmp_path)
    assert (finished.returncode, finished.stdout) == (0, "")


def test_workflows_may_only_read_and_keep_no_token():
    files = workflows.for_course(URL) | workflows.for_students(["a", "b"], URL)
    found = [yaml.safe_load(text) for name, text in files.items() if name.startswith(".github")]
    assert [workflow["name"] for workflow in found] == ["course", "a", "b"]
    for workflow in found:
        (job,) = workflow["jobs"].values()
        assert workflow["permissions"] == {"contents": "read"}
        assert job["steps"][0]["with"] == {"persist-credentials": False}
        assert {"GRADE_INSTALL": URL} in [step.get("env") for step in job["steps"]]


@pytest.mark.parametrize(
    "install", ["grade", "grade==0.1", "-e .", 'https://a/"b', "https://a/${{x}}", "https://a\nb"]
)
def test_a_source_that_is_no_url_or_wheel_is_refused(install):
    with pytest.raises(UsageError, match="cannot be installed from"):
        workflows.for_course(install)


@pytest.mark.parametrize("name", ["a b", "-a", "../a", "a*", 'a"'])
def test_a_name_that_ci_would_misread_is_refused(name):
    with pytest.raises(UsageError, match="assignment name"):
        workflows.for_students([name], URL)


@pytest.mark.parametrize("starter", [STARTER, STARTER.replace("\n", "\r\n")])
def test_an_assignment_that_is_not_started_costs_nothing(tmp_path, starter):
    job = student_job(tmp_path, starter, install="")
    assert (job.status, job.uploads) == (0, []) and "not started" in job.summary


def test_work_in_a_new_file_counts_as_started(tmp_path):
    write(release(tmp_path, STARTER), {"task/task.ipynb": "{}"})
    assert shell("bash .ci/is-started.sh task", tmp_path).returncode == 0
    assert shell("bash .ci/is-started.sh absent", tmp_path).returncode == 1


def test_with_no_source_the_job_says_what_to_set(tmp_path):
    job = student_job(tmp_path, WORK, install="")
    assert job.status == 2 and job.log.startswith("::error") and "GRADE_INSTALL" in job.log
    finished = shell(f"bash {INSTALLER} home", tmp_path, GRADE_INSTALL="grade")
    assert finished.returncode == 2 and not (tmp_path / "home").exists()


@pytest.mark.slow
def test_the_wheel_carries_the_templates(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assert {str(path.relative_to(ROOT)) for path in workflows.TEMPLATES.iterdir()} <= names


@pytest.mark.slow
def test_the_students_workflow(tmp_path):
    job = student_job(tmp_path, WORK)
    assert job.status == 1 and ANNOTATION in job.log and "##[" not in job.log
    assert "**3 of 4 points. 1 lost.**" in job.summary
    assert [set(os.listdir(folder)) for folder in job.uploads] == [REPORTS]


@pytest.mark.slow
def test_the_gitlab_job(tmp_path):
    repository = release(tmp_path / "project", WORK)
    jobs = yaml.safe_load((repository / ".gitlab-ci.yml").read_text())
    job, variables = jobs[jobs["grade task"]["extends"]], jobs["grade task"]["variables"]
    finished = shell("\n".join(job["script"]), repository, CI_PROJECT_DIR=repository, **variables)
    assert finished.returncode == 1 and "3 of 4 points" in finished.stdout
    report = ElementTree.parse(repository / job["artifacts"]["reports"]["junit"])
    assert [case.get("file") for case in report.findall(".//testcase[failure]")] == ["task/task.py"]


@pytest.mark.slow
def test_the_action(tmp_path):
    file, repository = ROOT / "action.yml", write(tmp_path / "work", {"task/task.py": WORK})
    declared = yaml.safe_load(file.read_text())["inputs"]
    inputs = {name: each.get("default") for name, each in declared.items()}
    inputs |= {"assignment": "task", "path": "task", "course": course_in(tmp_path / "a course")}
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    context["github.action_path"] = write(tmp_path / "own", {INSTALLER.relative_to(ROOT): INSTANT})
    job = Job(file, repository, tmp_path / "temp", **context)
    assert job.status == 1 and ANNOTATION in job.log and "3 of 4 points" in job.summary
    assert [set(os.listdir(folder)) for folder in job.uploads] == [REPORTS]


@pytest.mark.slow
def test_the_courses_workflow_keeps_the_status_and_the_log(tmp_path):
    repository = write(tmp_path / "course", workflows.for_course(URL))
    write(repository, {".ci/install-grade.sh": INSTANT, "assignments/a/assignment.toml": "="})
    job = Job(repository / ".github/workflows/course.yml", repository, tmp_path / "temp")
    assert job.status == 2 and job.summary.startswith("## The course is set up wrongly.")
    (log,) = job.uploads
    assert f"    {Path(log).read_text().splitlines()[0]}" in job.summary


@pytest.mark.slow
def test_the_installer_takes_a_wheels_url_with_the_gpu_extra(tmp_path):
    """A real pip and two tiny wheels. Only sudo is a stand-in, so as to change nothing here."""
    needs = "Provides-Extra: cuda13\nRequires-Dist: card; extra == 'cuda13'\n"
    for name, more in (("card", ""), ("grade", needs)):
        with zipfile.ZipFile(tmp_path / f"{name}-1-py3-none-any.whl", "w") as wheel:
            info = f"{name}-1.dist-info"
            head = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
            wheel.writestr(f"{name}.py", "def main():\n    import card\n    print('ready')\n")
            wheel.writestr(f"{info}/METADATA", head + more)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name}={name}:main\n")
            wheel.writestr(f"{info}/RECORD", "")
    if subprocess.run([sys.executable, "-c", "import ensurepip"], capture_output=True).returncode:
        pytest.skip("this Python cannot make an environment with pip")
    write(tmp_path, {"tools/sudo": f'#!/bin/sh\necho "$*" >>{tmp_path}/asked\n'})
    (tmp_path / "tools/sudo").chmod(0o755)
    finished = shell(
        f'bash {INSTALLER} home; "$(cat path)/grade"',
        tmp_path,
        GRADE_INSTALL=f"grade @ {(tmp_path / 'grade-1-py3-none-any.whl').as_uri()}",
        PATH=f"{tmp_path}/tools:{Path(sys.executable).parent}:{os.environ['PATH']}",
        PIP_NO_INDEX=1,
        PIP_FIND_LINKS=tmp_path,
        GITHUB_PATH=tmp_path / "path",
        RUNNER_ENVIRONMENT="github-hosted",
    )
    assert finished.returncode == 0 and finished.stdout.endswith("ready\n"), finished.stdout
    asked = (tmp_path / "asked").read_text()
    assert "bubblewrap" in asked and "apparmor_restrict_unprivileged_userns=0" in asked
