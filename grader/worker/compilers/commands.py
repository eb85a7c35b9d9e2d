"""Runs compilers and the programs that come with them."""

import os
import shutil
import signal
import subprocess
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.toolchain import Toolchain
from grader.vgpu.execution.runtime.code_cache import CODE_CACHE
from grader.worker.clocks import deadline

MESSAGES = "messages.txt"  # what the last command said

_MAX_MESSAGE_BYTES = 1 << 20


class Refusal(Exception):
    """The submission cannot be loaded or called, and this is why."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class BuildError(Exception):
    """The argument is what the compiler said."""


def missing(what: str, remedy: str) -> Refusal:
    return Refusal(Finding(code=Code.MISSING_TOOLCHAIN, message=what, hint=remedy))


def find(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise missing(f"Native code needs the program {name}.", "Install gcc and binutils.")


def compiler_of(toolchain: Toolchain) -> str:
    for pattern in map(os.path.expandvars, toolchain.compilers):
        for folder in sys.path if "{packages}" in pattern else [""]:
            if found := shutil.which(pattern.replace("{packages}", folder)):
                return found
    name = Path(toolchain.compilers[0]).name
    raise missing(f"{toolchain.title} needs {name}, which is missing.", toolchain.install)


def said_by(program: str, *arguments: str) -> str:
    command = [find(program), *arguments]
    said = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    return said.stdout + said.stderr


def built(
    command: list[str],
    folder: Path,
    text: str,
    output: str,
    seconds: float | None = None,
    before: Sequence[list[str]] = (),
) -> Path:
    """The command's output, perhaps from an earlier worker that was given the same files.

    The commands `before` make what it needs, and are run only if it is.
    """

    def build() -> bytes:
        for step in (*before, command):
            _run(step, folder, seconds)
        said = (folder / MESSAGES).read_bytes()[:_MAX_MESSAGE_BYTES].replace(b"\0", b"")
        return zlib.compress(said + b"\0" + (folder / output).read_bytes(), 1)

    compiler = os.stat(command[0])
    recipe = repr(
        (command, before, compiler.st_size, compiler.st_mtime_ns, text, MESSAGES)
    ).encode()
    said, _, content = zlib.decompress(CODE_CACHE.get(recipe, build)).partition(b"\0")
    (folder / MESSAGES).write_bytes(said)
    (folder / output).write_bytes(content)
    return folder / output


def _run(command: list[str], folder: Path, seconds: float | None) -> None:
    """Raises TimeoutExpired, or BuildError."""
    with (
        open(folder / MESSAGES, "w+b") as messages,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=messages,
            stderr=messages,
            process_group=0,
        ) as compiler,
    ):
        try:
            status = deadline.wait(compiler, seconds)
        except BaseException:
            os.killpg(compiler.pid, signal.SIGKILL)
            raise
        if status:
            messages.seek(0)
            raise BuildError(messages.read(_MAX_MESSAGE_BYTES).decode(errors="replace"))
