"""A second Python environment, in which a real GPU's worker has CUDA 12's libraries.

A folder in front of the import path would not do: NVIDIA's loader looks in the running Python's
own packages, and takes the newest compiler there.
"""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

import platformdirs

from grader.model.errors import GraderFault, UsageError

REQUIREMENTS = Path(__file__).parent.parent / "worker" / "requirements-cuda12.txt"
# The last for CUDA 12. It asks for older bindings than numba-cuda takes, so it comes alone.
_PROFILER = "cupti-python==12.8.0"
_LAST_PYTHON = (3, 12)  # for which it has a wheel
_STAMP = "grade-cuda12"  # made first, and filled in once the installation has succeeded


def folder() -> Path:
    named = os.environ.get("GRADE_CUDA12")
    return Path(named).absolute() if named else platformdirs.user_data_path("grade") / "cuda12"


def installed() -> Path | None:
    """Never an outdated or half-made one."""
    try:
        is_current = (folder() / _STAMP).read_text() == _contents()
    except OSError:
        return None
    return folder() if is_current and python_in(folder()).exists() else None


def python_in(environment: Path) -> Path:
    return environment / "bin" / "python"


def packages_in(environment: Path) -> list[Path]:
    return sorted(environment.glob("lib/python*/site-packages"))


def problem() -> str | None:
    """Why it cannot be installed here: the profiler has few wheels."""
    if sys.platform != "linux" or platform.machine() != "x86_64":
        return "NVIDIA's profiler for CUDA 12 exists only for x86-64 Linux."
    if sys.version_info[:2] > _LAST_PYTHON:
        return (
            "NVIDIA's profiler for CUDA 12 needs Python 3.11 or 3.12. Install grade with one of "
            "those, as `uv venv --python 3.12` lets you, and run `grade cuda12` there."
        )
    return None


def install(wheels: Path | None) -> Path:
    if reason := problem():
        raise UsageError(reason)
    target = folder()
    umask = os.umask(0o022)  # the worker may be another user
    try:
        if target.exists() and any(target.iterdir()) and not (target / _STAMP).is_file():
            raise UsageError(f"{target} holds other files. Name a new folder in GRADE_CUDA12.")
        venv.create(target, clear=True, symlinks=True)
        (target / _STAMP).touch()
        offline = ["--no-index", "--find-links", str(wheels)] if wheels else []
        for wanted in (["--requirement", str(REQUIREMENTS)], ["--no-deps", _PROFILER]):
            if subprocess.run([*_installer(target), *offline, *wanted]).returncode:
                raise GraderFault("CUDA 12's libraries did not install. The last lines say why.")
        (target / _STAMP).write_text(_contents())
    except OSError as error:
        raise UsageError(f"Cannot write in {target}: {error.strerror}.") from error
    finally:
        os.umask(umask)
    return target


def _installer(target: Path) -> list[str]:
    python = str(python_in(target))
    if not subprocess.run([python, "-Im", "ensurepip"], capture_output=True).returncode:
        return [python, "-Im", "pip", "install"]
    # Debian's Python may have no ensurepip.
    return [sys.executable, "-Im", "pip", "--python", python, "install"]


def _contents() -> str:
    """With the Python under it, since a sandbox shows only the one that runs `grade`."""
    wanted = f"{REQUIREMENTS.read_text()}{_PROFILER}{sys.base_prefix}{sys.version_info[:2]}"
    return hashlib.sha256(wanted.encode()).hexdigest()
