"""The autograder zip that Gradescope takes."""

import shlex
import zipfile
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from grader.authoring import workflows
from grader.batch.file_bundle import Executable, assignment_files, pack
from grader.course.assignment import Assignment
from grader.model.errors import UsageError
from grader.report.final_score import RULES


def autograder(assignment: Assignment, install: str, unmeasured: str = "scale") -> bytes:
    """`install` is where pip gets the grader. A wheel on this machine goes into the zip."""
    if unmeasured not in RULES:
        raise UsageError(f"There is no rule {unmeasured!r}. Choose from: {', '.join(RULES)}.")
    files = {}
    if wheel := _local_wheel(install):
        install, files[wheel.name] = wheel.name, _read(wheel)
    if not workflows.validated_source(install) or "file://" in install:
        raise UsageError(
            "Gradescope must be told where to get the grader. "
            "Give its git URL (git+https://...), or a wheel's URL or path."
        )
    values = {"install": install.strip(), "name": assignment.name, "unmeasured": unmeasured}
    quoted = {key: shlex.quote(value) for key, value in values.items()}
    scripts = {
        "setup.sh": workflows.render("setup.sh", **quoted).encode(),
        "run_autograder": workflows.render("run_autograder", **quoted).encode(),
        workflows.INSTALLER: (workflows.TEMPLATES / workflows.INSTALLER).read_bytes(),
    }
    files |= {name: Executable(script) for name, script in scripts.items()}
    files |= {f"course/{name}": data for name, data in assignment_files(assignment).items()}
    return pack(files, zipfile.ZIP_DEFLATED)


def _local_wheel(install: str) -> Path | None:
    _, is_url, rest = install.partition("file://")
    path = url2pathname(urlsplit(f"file://{rest}").path) if is_url else install
    return Path(path) if path.endswith(".whl") and "://" not in path else None


def _read(wheel: Path) -> bytes:
    try:
        return wheel.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {wheel}: {error.strerror}.") from error
