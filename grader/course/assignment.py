"""An assignment: its settings from assignment.toml, and where its parts lie in the course."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from grader.course import toolchains
from grader.course.manual_points import ManualPart
from grader.course.parsing import read_json, read_toml
from grader.course.release_records import RELEASE_FILE, Release
from grader.course.toolchains import Toolchains
from grader.intake import file_kinds
from grader.intake import submission as intake
from grader.intake.languages import Languages
from grader.intake.submission import Submission
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.interface import Interface
from grader.model.limits import Limits
from grader.model.messages import Native
from grader.model.script import PROGRAM_SUFFIXES

SETTINGS_FILE = "assignment.toml"
HIDDEN = "hidden"  # the folder of the checks that a release leaves out
LIBRARIES = ("numba", "cupy", "opencl", "pycuda")
CPU_REFERENCES = ("cpu", "numpy", "parallel")
_GOOD = "numba"
_Name = Annotated[str, msgspec.Meta(pattern=r"^[^\W\d]\w*$")]


class SpeedSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    minimum: Annotated[float, msgspec.Meta(gt=0)]  # speedup over the CPU reference
    timed: Literal["call", "kernels", "kernels and driver"] = "call"
    good: str = _GOOD  # the reference that earns full speed points
    # Beating that reference by more than this is impossible, and is left for staff to review.
    plausible: Annotated[float, msgspec.Meta(gt=1)] = 50


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    title: str
    file: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\.py$")]
    function: _Name
    other_functions: tuple[_Name, ...] = ()
    threads: Annotated[int, msgspec.Meta(ge=1, le=16)] = 1  # on the CPU
    language: str = "numba"  # of the starter code, unless the student asks for another
    total: Annotated[float, msgspec.Meta(gt=0)] = 100  # what the checks should add up to
    libraries: tuple[str, ...] | None = None  # and toolchains; all of them, if not given
    points: dict[str, float] = {}  # by check, in place of its mark's
    speed: SpeedSettings | None = None
    limits: Limits = Limits()
    native: Interface | tuple[Interface, ...] | None = None  # without it, only Python is taken
    manual: dict[_Name, ManualPart] = {}

    def __post_init__(self) -> None:
        if len(set(self.functions)) < len(self.functions):
            raise ValueError("other_functions names a function twice")
        if self.native and sorted(each.function for each in self._native) != sorted(self.functions):
            names = ", and one that of ".join(self.functions)
            which = "one" if self.other_functions else "the"
            raise ValueError(f"{which} signature in [native] must be that of {names}")

    @property
    def functions(self) -> tuple[str, ...]:
        return self.function, *self.other_functions

    @property
    def interfaces(self) -> dict[str, Interface | None]:
        """Of every function, in their order."""
        native = {each.function: each for each in self._native}
        return {name: native.get(name) for name in self.functions}

    @property
    def _native(self) -> tuple[Interface, ...]:
        return (self.native,) if isinstance(self.native, Interface) else self.native or ()


@dataclass(frozen=True)
class Assignment:
    folder: Path  # COURSE/assignments/NAME
    settings: Settings
    release: Release | None = None  # if this is the students' copy

    @classmethod
    def load(cls, folder: Path) -> "Assignment":
        is_released = (folder / RELEASE_FILE).exists()
        release = read_json(folder / RELEASE_FILE, Release) if is_released else None
        assignment = cls(folder.resolve(), read_toml(folder / SETTINGS_FILE, Settings), release)
        known = (*LIBRARIES, *assignment.toolchains)
        if not assignment.libraries or not set(assignment.libraries) <= set(known):
            raise UsageError(
                f"{folder / SETTINGS_FILE}: libraries must be one or more of: {', '.join(known)}"
            )
        return assignment

    @cached_property
    def toolchains(self) -> Toolchains:
        return toolchains.of_course(self.course) if self.settings.native else {}

    @property
    def libraries(self) -> tuple[str, ...]:
        """Those that are allowed, with the toolchains."""
        named = self.settings.libraries
        return (*LIBRARIES, *self.toolchains) if named is None else named

    @property
    def files(self) -> tuple[str, ...]:
        """The names under which a solution is handed in, the Python one first."""
        used = {suffix for toolchain in self.toolchains.values() for suffix in toolchain.suffixes}
        stem = self.settings.file.removesuffix(".py")
        return self.settings.file, *(stem + suffix for suffix in PROGRAM_SUFFIXES if suffix in used)

    @property
    def named_files(self) -> tuple[str, ...]:
        """Those of a student's files that the settings ask for by name, whatever their kind."""
        return tuple(name for part in self.settings.manual.values() for name in part.files)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def course(self) -> Path:
        return self.folder.parent.parent

    @property
    def handout(self) -> Path:
        return self.folder / "README.md"

    @property
    def templates(self) -> Path:
        return self.course / "student_template" / self.name

    @property
    def examples(self) -> Path:
        return self.course / "examples" / self.name

    @property
    def secrets(self) -> tuple[Path, ...]:
        """What no submission may see."""
        return self.folder.parent, self.course / "reference", self.course / "examples"

    @property
    def references(self) -> Path:
        return self.course / "reference" / self.name

    @property
    def good(self) -> str:
        """The name of the reference that earns every point."""
        if self.settings.speed:
            return self.settings.speed.good
        return _GOOD if self.reference(_GOOD).is_dir() else self.settings.language

    def good_in(self, language: str) -> str:
        """The reference to time work in this language against: its own, if the course has one.

        A `good` that names no language, such as `tuned`, is the course's choice for them all.
        """
        is_by_language = self.good in (*LIBRARIES, *self.toolchains) and language in self.libraries
        has_own = any((self.reference(language) / file).is_file() for file in self.files)
        return language if is_by_language and has_own else self.good

    def read(self, path: Path) -> Submission:
        return self._read(path, self.secrets)

    def read_reference(self, name: str) -> Submission:
        folder = self.reference(name)
        if not any((folder / file).is_file() for file in self.files):
            raise UsageError(f"The course has no reference solution {folder / self.files[0]}.")
        return self._read(folder, ())

    def reference(self, name: str) -> Path:
        return self.references / name

    @property
    def _languages(self) -> Languages | None:
        if not self.toolchains:
            return None
        usual, file = self.toolchains.get(self.settings.language), Path(self.settings.file)
        python = tuple(name for name in self.libraries if name in LIBRARIES)
        return Languages(file.with_suffix(usual.suffixes[0]).name if usual else file.name, python)

    def _read(self, path: Path, hidden: tuple[Path, ...]) -> Submission:
        file, native = self.settings.file, self._languages
        found = intake.first_written(
            self.settings.functions,
            lambda function: intake.read(path, file, hidden, function, self.name, native=native),
        )
        if found.problem or not file_kinds.is_native(found.entry):
            return found
        name = toolchains.recognise(self.toolchains, found.entry, found.files)
        if name is None:
            raise UsageError(f"The course has no toolchain for {found.entry}.")
        toolchain = self.toolchains[name]
        if name not in self.libraries:
            message = (
                f"{found.entry} is {toolchain.title}, "
                f"and the assignment allows only {' or '.join(self.libraries)}."
            )
            return replace(found, problem=Finding(code=Code.WRONG_LIBRARY, message=message))
        return replace(
            found, native=Native(toolchain, self.settings.interfaces[self.settings.function])
        )
