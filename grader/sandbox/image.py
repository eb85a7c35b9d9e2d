"""The container image: the worker's libraries, and nothing of ours or of any course."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from grader.model.errors import GraderFault, UsageError
from grader.sandbox.windows import refuse_windows

_PACKAGE = Path(__file__).parent.parent
_REQUIREMENTS = Path("grader/worker/requirements.txt")
PREFIX = "/opt/worker"

# The Dockerfile's steps, for Apptainer. Its files are named relative to the build's folder.
_DEFINITION = """\
Bootstrap: {bootstrap}
From: {base}

%files
    wheels /wheels

%post
    command -v g++ \\
        || {{ apt-get update && apt-get install -y --no-install-recommends g++ make cmake; }} \\
        || echo "g++ could not be installed, so this image grades only Python."
    python3 -m venv {prefix}
    {prefix}/bin/pip install --no-cache-dir {offline} --requirement /wheels/requirements.txt
    echo {tag} > {prefix}/tag
    rm -r /wheels
    mkdir -p /grade
    chmod -R a+rX {prefix} /grade
"""


def tag() -> str:
    """Named by its requirements, so that an outdated image is never used."""
    digest = hashlib.sha256((_PACKAGE.parent / _REQUIREMENTS).read_bytes()).hexdigest()
    return f"grade-worker:{digest[:12]}"


def sif() -> Path:
    """Apptainer's image: the one that an administrator built, or else the user's own."""
    named = os.environ.get("GRADE_IMAGE")
    return Path(named).absolute() if named else _own_sif()


def _own_sif() -> Path:
    return platformdirs.user_data_path("grade") / f"{tag().replace(':', '-')}.sif"


def connect(timeout: float = 120) -> Any:
    import docker

    try:
        client = docker.from_env(timeout=timeout)
        client.ping()
    except (docker.errors.DockerException, OSError) as error:
        raise UsageError("no Docker engine answers; start one, or ask for access to it") from error
    return client


def build(
    sandbox: str, base: str | None, wheels: Path | None, output: Path | None
) -> Iterator[str]:
    """Build the image, yielding the log."""
    refuse_windows()
    if sandbox == "auto":
        needs_apptainer = output or (shutil.which("apptainer") and not _has_docker())
        sandbox = "apptainer" if needs_apptainer else "docker"
    if sandbox == "apptainer":
        target = (output or _own_sif()).absolute()
        yield from _build_sif(base, wheels, target)
        advice = "`grade` will use it from now on" if target == sif() else "Name it in GRADE_IMAGE"
        yield f"Built {target}. {advice}.\n"
    elif sandbox != "docker":
        raise UsageError(f"There is no image for {sandbox!r}. Choose from: docker, apptainer.")
    elif output:
        raise UsageError("--output is for Apptainer. Docker keeps its images itself.")
    else:
        yield from _build_in_docker(base, wheels)
        yield f"Built {tag()}. `grade` will use it from now on.\n"


def _has_docker() -> bool:
    try:
        connect(timeout=30).close()
    except UsageError:
        return False
    return True


def _dockerfile() -> Path:
    installed = _PACKAGE / "builtin" / "Dockerfile"
    return installed if installed.exists() else _PACKAGE.parent / "Dockerfile"


def _build_in_docker(base: str | None, wheels: Path | None) -> Iterator[str]:
    import docker

    client = connect(timeout=3600)
    with tempfile.TemporaryDirectory(prefix="grade-image-") as name:
        context = Path(name)
        (context / _REQUIREMENTS).parent.mkdir(parents=True)
        shutil.copy(_PACKAGE.parent / _REQUIREMENTS, context / _REQUIREMENTS)
        shutil.copy(_dockerfile(), context)
        if wheels:
            shutil.copytree(wheels, context / "wheels")
        arguments = {"BASE": base} if base else {}
        try:
            for entry in client.api.build(
                path=name, tag=tag(), buildargs=arguments, rm=True, forcerm=True, decode=True
            ):
                if "error" in entry:
                    raise GraderFault(f"The image did not build: {entry['error']}")
                yield entry.get("stream", "")
        except (docker.errors.DockerException, OSError) as error:
            raise GraderFault(f"The image did not build: {error}") from error


def _build_sif(base: str | None, wheels: Path | None, target: Path) -> Iterator[str]:
    if target.suffix != ".sif" or target.is_dir():
        raise UsageError(f"{target} cannot be the image. Name a file that ends in .sif.")
    if not shutil.which("apptainer"):
        raise UsageError("apptainer is not installed. On a cluster, load its module.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, so that a running grading never finds half an image.
        temporary = tempfile.TemporaryDirectory(prefix=".grade-image-", dir=target.parent)
    except OSError as error:
        raise UsageError(f"Cannot write in {target.parent}: {error.strerror}.") from error
    with temporary as name:
        context = Path(name)
        _write_definition(context, base, wheels)
        with subprocess.Popen(
            ["apptainer", "build", "image.sif", "image.def"],
            cwd=context,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as builder:
            yield from builder.stdout or ()
        if builder.returncode:
            raise GraderFault("The image did not build. Apptainer's last lines say why.")
        (context / "image.sif").replace(target)


def _write_definition(context: Path, base: str | None, wheels: Path | None) -> None:
    (context / "wheels").mkdir()
    shutil.copy(_PACKAGE.parent / _REQUIREMENTS, context / "wheels")
    for wheel in wheels.glob("*.whl") if wheels else ():
        shutil.copy(wheel, context / "wheels")
    base = base or _dockerfile().read_text().partition("ARG BASE=")[2].split()[0]
    bootstrap = "docker"
    if os.path.exists(base):
        (context / "base").symlink_to(Path(base).resolve())
        bootstrap, base = "docker-archive" if base.endswith(".tar") else "localimage", "base"
    elif base.endswith((".sif", ".tar")) or base.startswith(("/", ".")):
        raise UsageError(f"There is no base image {base}.")
    offline = "--no-index --find-links /wheels" if wheels else ""
    base = base.removeprefix("docker://")
    (context / "image.def").write_text(
        _DEFINITION.format(
            bootstrap=bootstrap, base=base, prefix=PREFIX, offline=offline, tag=tag()
        )
    )
