"""The container image: the worker's libraries, and nothing of ours or of any course."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grader.model.errors import GraderFault, UsageError

_PACKAGE = Path(__file__).parent.parent
_REQUIREMENTS = Path("grader/worker/requirements.txt")


def tag() -> str:
    """Named by its requirements, so that an outdated image is never used."""
    digest = hashlib.sha256((_PACKAGE.parent / _REQUIREMENTS).read_bytes()).hexdigest()
    return f"grade-worker:{digest[:12]}"


def connect(timeout: float = 120) -> Any:
    import docker

    try:
        client = docker.from_env(timeout=timeout)
        client.ping()
    except (docker.errors.DockerException, OSError) as error:
        raise UsageError("no Docker engine answers; start one, or ask for access to it") from error
    return client


def build(base: str | None, wheels: Path | None) -> Iterator[str]:
    """Build the image, yielding the engine's log."""
    import docker

    client = connect(timeout=3600)
    installed = _PACKAGE / "builtin" / "Dockerfile"
    with tempfile.TemporaryDirectory(prefix="grade-image-") as name:
        context = Path(name)
        (context / _REQUIREMENTS).parent.mkdir(parents=True)
        shutil.copy(_PACKAGE.parent / _REQUIREMENTS, context / _REQUIREMENTS)
        shutil.copy(installed if installed.exists() else _PACKAGE.parent / "Dockerfile", context)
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
