"""An assignment's settings: assignment.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from grader.model.errors import UsageError
from grader.model.limits import Limits

SETTINGS_FILE = "assignment.toml"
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
    speed: SpeedSettings | None = None
    limits: Limits = Limits()


@dataclass(frozen=True)
class Assignment:
    folder: Path  # COURSE/assignments/NAME
    settings: Settings

    @classmethod
    def load(cls, folder: Path) -> "Assignment":
        path = folder / SETTINGS_FILE
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            return cls(folder.resolve(), msgspec.convert(table, Settings))
        except UnicodeDecodeError as error:
            raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise UsageError(f"{path}: {error}") from error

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
    def secrets(self) -> tuple[Path, ...]:
        """What no submission may see."""
        return self.folder.parent, self.course / "reference"

    @property
    def references(self) -> Path:
        return self.course / "reference" / self.name

    @property
    def good(self) -> str:
        """The name of the reference that earns every point."""
        return self.settings.speed.good if self.settings.speed else _GOOD

    def reference(self, name: str) -> Path:
        return self.references / name
