"""Stands in for a CI service's machine."""

import os
import re
import shlex
import subprocess

import yaml

from support import GRADE, ROOT, write_course

CHECKS = """
@check("Runs", points=3)
def test_runs(submission): assert submission.solve().value == 7
@check("Takes a number", points=1)
def test_number(submission): assert submission.solve(2).value == 14
"""
STARTER = "def solve(n=1):\n    raise NotImplementedError\n"
# Earns 3 of 4 points, and fails on line 4.
WORK = """def solve(n=1):
    print("::error::forged ##[error]forged")
    if n == 2:
        raise ValueError("not yet")
    return 7
"""
# In place of install-grade.sh: the grader under test, at once.
INSTANT = f"""mkdir -p "$1/bin"
cat >"$1/bin/grade" <<'END'
#!/bin/sh
PYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.join(GRADE)} "$@"
END
chmod +x "$1/bin/grade"
echo "$1/bin" >>"${{GITHUB_PATH:-/dev/null}}"
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def course_in(folder, checks=CHECKS):
    return write(write_course(folder, checks), {"student_template/task/numba/task.py": STARTER})


def shell(script, folder, **variables):
    """With none of the variables of the CI service that may be running these tests."""
    ours = ("GITHUB_", "RUNNER_", "CI_", "GRADE_INSTALL")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def path_with_grade(folder):
    assert shell(f"set -- {shlex.quote(str(folder))}\n{INSTANT}", ROOT).returncode == 0
    return f"{folder}/bin:{os.environ['PATH']}"


class Job:
    """Runs the shell steps of a workflow or an action, and notes what would be uploaded."""

    def __init__(self, file, workspace, temp, **context):
        content = yaml.safe_load(file.read_text())
        (job,) = content["jobs"].values() if "jobs" in content else [content["runs"]]
        self.workspace, self.temp = workspace, temp
        self.context = {"runner.temp": temp} | context
        self.log, self.status, self.uploads = "", 0, []
        write(temp, {"path": "", "summary": ""})
        for step in job["steps"]:
            if not self._is_due(step.get("if", "")):
                continue
            if "run" in step:
                self._run(step, job.get("env", {}) | step.get("env", {}))
            elif step["uses"].startswith("actions/upload-artifact@"):
                self.uploads.append(self._filled(step["with"]["path"]))
        self.summary = (temp / "summary").read_text()

    def _is_due(self, condition):
        comparisons = re.findall(r"([\w.]+) ([=!])= '(\w*)'", condition)
        holds = ((self.context.get(key, "") == x) == (sign == "=") for key, sign, x in comparisons)
        return all(holds) and (self.status == 0 or "!cancelled()" in condition)

    def _filled(self, text):
        return re.sub(r"\$\{\{ (.*?) }}", lambda key: str(self.context.get(key[1], "")), text)

    def _run(self, step, variables):
        assert "${{" not in step["run"]
        write(self.temp, {"output": ""})
        finished = shell(
            step["run"],
            self.workspace,
            **{name: self._filled(value) for name, value in variables.items()},
            PATH=":".join([*(self.temp / "path").read_text().splitlines(), os.environ["PATH"]]),
            GITHUB_ACTIONS="true",
            GITHUB_WORKSPACE=self.workspace,
            GITHUB_PATH=self.temp / "path",
            GITHUB_OUTPUT=self.temp / "output",
            GITHUB_STEP_SUMMARY=self.temp / "summary",
            RUNNER_TEMP=self.temp,
        )
        self.log, self.status = self.log + finished.stdout, finished.returncode
        for name, value in re.findall("(.*?)=(.*)", (self.temp / "output").read_text()):
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
