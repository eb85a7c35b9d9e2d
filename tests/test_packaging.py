import subprocess
import sys
import tomllib
import zipfile

from support import ASSIGNMENTS, ROOT


def test_the_container_has_the_same_versions_as_the_host():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    host = project["dependencies"] + extras["cuda13"] + extras["nvcc"]
    lines = (ROOT / "grader/worker/requirements.txt").read_text().splitlines()[1:]
    assert set(lines) <= {requirement.partition(";")[0] for requirement in host}


def test_the_wheel_carries_the_course_and_the_runtime(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assert {f"grader/builtin/assignments/{name}/README.md" for name in ASSIGNMENTS} <= names
    assert {
        "grader/builtin/Dockerfile",
        "grader/builtin/reference/assignment4/numba/heat.py",
        "grader/vgpu/runtime/access.ll",
        "grader/report/page/report.html.j2",
    } <= names
