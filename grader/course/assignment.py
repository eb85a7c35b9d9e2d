"""An assignment: where its parts lie in the course, and how a submission to it is read."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from grader.course import assembly, toolchains
from grader.course.assignment_settings import Settings
from grader.course.file_settings import given_paths
from grader.course.parsing import read_json, read_toml
from grader.course.release_records import RELEASE_FILE, Release
from grader.course.toolchains import Toolchains
from grader.intake import encoding, file_kinds, named_files
from grader.intake import submission as intake
from grader.intake.languages import Languages
from grader.intake.submission import Submission
from grader.model import c_types
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.finding import Finding
from grader.model.interface import Interface
from grader.model.messages import Build, Native
from grader.model.script import PROGRAM_SUFFIXES

SETTINGS_FILE = "assignment.toml"
HIDDEN = "hidden"  # the folder of the checks that a release leaves out
LIBRARIES = ("numba", "cupy", "opencl", "pycuda")
CPU_REFERENCES = ("cpu", "numpy", "parallel")
_GOOD = "numba"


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
        assignment._require_sources()
        assignment.interfaces  # noqa: B018  which refuses a type that it does not know
        return assignment

    def _require_sources(self) -> None:
        names = [*self.files, *self.given]
        sources = assembly.sources_of(self.settings.build, names) if self.settings.files else ()
        for name in (name for name in sources if name not in names):
            raise UsageError(
                f"{self.folder / SETTINGS_FILE}: [build] sources has {name}, which is neither "
                "the student's nor given. Add it to [files]."
            )
        if not sources and not self.settings.file.endswith((".py", ".cl")):
            raise UsageError(
                f"{self.folder / SETTINGS_FILE}: [files] has nothing to compile or run. "
                f"Add the file that includes {self.settings.file} to `given`."
            )

    @cached_property
    def given(self) -> dict[str, Path]:
        """The course's own files, which every submission is built and run with."""
        return given_paths(self.folder, self.settings.files) if self.settings.files else {}

    @cached_property
    def interfaces(self) -> dict[str, Interface | None]:
        """Of every function. A structure that a signature only names is looked up in the code."""
        found = self.settings.interfaces
        for name, interface in found.items():
            if interface and interface.struct_names:
                paths = [*sorted(self.templates.glob("*/**/*")), *self.given.values()]
                texts = (
                    encoding.decoded(p.read_bytes()) for p in paths if file_kinds.is_code(p.name)
                )
                structs = c_types.structs_in("\n".join([*texts, interface.signature]))
                written = "".join(f"struct {tag} {{{body}}};" for tag, body in structs.items())
                found[name] = whole = msgspec.structs.replace(
                    interface, signature=written + interface.declaration
                )
                try:
                    for type_ in whole.struct_names:
                        whole.dtype_of(type_)
                except ValueError as error:
                    raise UsageError(f"{self.folder / SETTINGS_FILE}: [native]: {error}.") from None
        return found

    @cached_property
    def toolchains(self) -> Toolchains:
        return (
            toolchains.of_course(self.course) if self.settings.native or self.settings.files else {}
        )

    @property
    def libraries(self) -> tuple[str, ...]:
        """Those that are allowed, with the toolchains."""
        named = self.settings.libraries
        return (*LIBRARIES, *self.toolchains) if named is None else named

    @property
    def files(self) -> tuple[str, ...]:
        """The student's files, or without [files], the names of which one will do."""
        if self.settings.files:
            return self.settings.files.student
        used = {suffix for toolchain in self.toolchains.values() for suffix in toolchain.suffixes}
        stem = self.settings.file.removesuffix(".py")
        return self.settings.file, *(stem + suffix for suffix in PROGRAM_SUFFIXES if suffix in used)

    @property
    def named_files(self) -> tuple[str, ...]:
        """Those of a student's files that the settings ask for by name, whatever their kind."""
        own = self.settings.files.student if self.settings.files else ()
        return *own, *(name for part in self.settings.manual.values() for name in part.files)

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
        if self.settings.speed and self.settings.speed.good:
            return self.settings.speed.good
        names = [_GOOD, self.settings.language]
        if self.settings.files:  # its one solution may have any name
            others = (path.name for path in sorted(self.references.glob("*/")))
            names = [self.settings.language, *(n for n in others if n not in CPU_REFERENCES)]
        return next((n for n in names if self.reference(n).is_dir()), self.settings.language)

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
        if self.settings.files and name in CPU_REFERENCES:
            return self._read_cpu_reference(folder)
        if not any((folder / file).is_file() for file in self.files):
            raise UsageError(f"The course has no reference solution {folder / self.files[0]}.")
        return self._read(folder, ())

    def cpu_source(self, folder: Path) -> Path | None:
        """Beside [files], a reference for the CPU is one file that stands alone, in Python or C."""
        return next((p for p in sorted(folder.glob("*")) if file_kinds.is_program(p.name)), None)

    def _read_cpu_reference(self, folder: Path) -> Submission:
        if not (path := self.cpu_source(folder)):
            raise UsageError(f"The course has no reference for the CPU in {folder}.")
        given = {name: place for name, place in self.given.items() if name != path.name}
        found = assembly.with_given(named_files.read(path, [path.name], {}, (), ""), given)
        return assembly.built_as(found, Build((path.name,)), (path.name,), self.toolchains)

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
        found = (
            self._read_named(path, hidden) if self.settings.files else self._search(path, hidden)
        )
        if not found.native:
            return found
        toolchain = found.native.toolchain
        if toolchain not in (self.toolchains.get(name) for name in self.libraries):
            message = (
                f"{found.entry} is {toolchain.title}, "
                f"and the assignment allows only {' or '.join(self.libraries)}."
            )
            problem = Finding(code=Code.WRONG_LIBRARY, message=message)
            return replace(found, native=None, problem=problem)
        interface = self.interfaces.get(self.settings.function)
        return replace(found, native=msgspec.structs.replace(found.native, interface=interface))

    def _read_named(self, path: Path, hidden: tuple[Path, ...]) -> Submission:
        starters = {
            name: [
                folder.joinpath(name).read_bytes()
                for folder in self.templates.glob("*/")
                if folder.joinpath(name).is_file()
            ]
            for name in self.files
        }
        own = named_files.read(path, self.files, starters, hidden, self.name, self.given)
        if own.problem:
            return own
        found = assembly.with_given(own, self.given)
        return assembly.built_as(found, self.settings.build, self.files, self.toolchains)

    def _search(self, path: Path, hidden: tuple[Path, ...]) -> Submission:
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
        return replace(found, native=Native(self.toolchains[name]))
