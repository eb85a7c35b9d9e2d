"""A copy of a project to build and run in, so that our objects never mix with real ones."""

import filecmp
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

_MAX_COPIED_BYTES = 4 << 20  # a larger file is data, and gets a link
_BUILT = shutil.ignore_patterns(".git", ".venv", "*.o", "CMakeFiles")
_UPWARDS = re.compile(r"(?:\.\./)+\w[\w.-]*")


class Workplace:
    """The copy lies as deep as the project, so that a name such as ../common leads somewhere."""

    def __init__(self, project: Path, top: Path) -> None:
        self._project, self._top = project, top
        self.folder = top / project.relative_to("/")
        self._before: dict[Path, int] = {}
        self._running_in = self.folder

    def fill(self, makefile: Path) -> None:
        """With the project, and what its Makefile names beside it."""
        names = _UPWARDS.findall(makefile.read_text(errors="replace"))
        for path in {self._project, *(Path(os.path.normpath(self._project / n)) for n in names)}:
            copy = self._top / path.relative_to("/")
            if path.is_dir():
                with suppress(shutil.Error):  # make will say so if it needs what cannot be read
                    shutil.copytree(path, copy, False, _BUILT, _copy, dirs_exist_ok=True)
            elif path.is_file():
                copy.parent.mkdir(parents=True, exist_ok=True)
                _copy(str(path), str(copy))

    def original(self, path: Path) -> Path:
        """What it is a copy of. A file that the build has made or changed stays itself."""
        if not path.is_relative_to(self._top):
            return path
        own = "/" / path.relative_to(self._top)
        is_same = own.is_dir() or (own.is_file() and filecmp.cmp(own, path, shallow=False))
        return own if is_same else path

    def without_copies(self, text: str) -> str:
        return text.replace(str(self._top), "")

    def enter(self, folder: Path) -> None:
        """To run there, among what was built and all that lies in and around the project."""
        self._running_in = folder
        _link_missing(self._project, folder)
        for own in (self._project, *self._project.parents):
            _link_missing(own, self._top / own.relative_to("/"))
        self._before = self._times()
        os.chdir(folder)

    def keep_output(self) -> None:
        """What the program has written goes to the project."""
        for path, time in self._times().items():
            if self._before.get(path) != time:
                own = self._project / path.relative_to(self._running_in)
                with suppress(OSError):  # in a sandbox it is read-only
                    own.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, own)

    def _times(self) -> dict[Path, int]:
        paths = (Path(at, name) for at, _, names in os.walk(self._running_in) for name in names)
        return {path: path.stat().st_mtime_ns for path in paths if not path.is_symlink()}


def _copy(source: str, target: str) -> None:
    if os.path.getsize(source) > _MAX_COPIED_BYTES and not os.access(source, os.X_OK):
        os.symlink(source, target)
    else:
        shutil.copy2(source, target)
        os.chmod(target, os.stat(target).st_mode | 0o200)


def _link_missing(source: Path, folder: Path) -> None:
    with suppress(OSError):
        for path in source.iterdir():
            if not os.path.lexists(folder / path.name):
                (folder / path.name).symlink_to(path)
