"""Builds libraries whose functions all lead to one of ours, `grade_enter`."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from grader.worker.compilers import commands

SOURCE = Path(__file__).with_name("stubs.c")
POLLS = SOURCE.with_name("polls.c")  # for each `grade_enter` that MPI's calls reach


def library(
    names: Iterable[str], folder: Path, soname: str, versions: Iterable[str] = (), start: str = ""
) -> Path:
    """It has these functions in each of the versions. `start` is C that comes before them."""
    text = "\n".join([start, SOURCE.read_text(), *(f'ANSWERED({n}, "{n}")' for n in names), ""])
    options = ["-shared", f"-Wl,-soname,{soname}"]
    if script := "".join(f"{version} {{}};" for version in versions):
        (folder / "versions.txt").write_text(script)
        options.append("-Wl,--version-script=versions.txt")
    return compiled(text, folder, soname, options)


def compiled(text: str, folder: Path, output: str, options: list[str]) -> Path:
    (folder / "harness.c").write_text(text)
    compiler = shutil.which("gcc") or commands.find("cc")
    command = [compiler, "-fPIC", "-fexceptions", "harness.c", f"-o{output}", *options]
    return commands.built(command, folder, text, output)
