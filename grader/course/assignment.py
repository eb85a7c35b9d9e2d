"""An assignment's settings: assignment.toml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from grader.course.files import read_json, read_toml
from grader.course.release import RELEASE_FILE, Release
from grader.intake import submission as intake
from grader.intake.submission import Submission
from grader.model.limits import Limits

SETTINGS_FILE = "assignment.toml"
HIDDEN = "hidden"  # the folder of the checks that a release leaves out
LIBRARIES = ("numba", "cupy", "opencl", "pycuda")
CPU_REFERENCES = ("cpu", "numpy", "parallel")
_GOOD = "numba"


class SpeedSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    minimum: Annotated[float, msgspec.Meta(gt=0)]  # speedup over the CPU reference
    timed: Literal["call", "kernels", "kernels and driver"] = "call"
    good: str = _GOOD  # the reference that earns full speed points
    # Beating that reference by more than this is beyond the hardware, and goes to staff.
    plausible: Annotated[float, msgspec.Meta(gt=1)] = 50


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    title: str
    file: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\.py$")]
    function: Annotated[str, msgspec.Meta(pattern=r"^[^\W\d]\w*$")]
    total: Annotated[float, msgspec.Meta(gt=0)] = 100  # what the checks should add up to
    libraries: tuple[str, ...] = LIBRARIES
    points: dict[str, float] = {}  # by check, in place of its mark's
    speed: SpeedSettings | None = None
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if not self.libraries or not set(self.libraries) <= set(LIBRARIES):
            raise ValueError(f"libraries must be one or more of: {', '.join(LIBRARIES)}")


@dataclass(frozen=True)
class Assignment:
    folder: Path  # COURSE/assignments/NAME
    settings: Settings
    release: Release | None = None  # if this is the students' copy

    @classmethod
    def load(cls, folder: Path) -> "Assignment":
        is_released = (folder / RELEASE_FILE).exists()
        release = read_json(folder / RELEASE_FILE, Release) if is_released else None
        return cls(folder.resolve(), read_toml(folder / SETTINGS_FILE, Settings), release)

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
        return self.settings.speed.good if self.settings.speed else _GOOD

    def read(self, path: Path) -> Submission:
        settings = self.settings
        return intake.read(path, settings.file, self.secrets, settings.function, within=self.name)

    def reference(self, name: str) -> Path:
        return self.references / name
