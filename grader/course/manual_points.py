"""The parts of an assignment that staff mark by hand: the [manual.NAME] tables of its settings."""

from typing import Annotated

import msgspec

from grader.model.result import MANUAL, Check


class ManualPart(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: Annotated[str, msgspec.Meta(min_length=1)]
    points: Annotated[float, msgspec.Meta(gt=0, lt=1e6)]
    files: tuple[str, ...] = ()  # that are kept for staff to read

    def __post_init__(self) -> None:
        if round(self.points, 2) != self.points:
            raise ValueError(f"points has over two decimals. Write {round(self.points, 2):g}")
        for name in self.files:
            if {"", ".", ".."} & set(name.split("/")) or set(name) & set("\\*?"):
                raise ValueError(
                    f'files has {name!r}. Give each name inside the submission, as in "report.pdf"'
                )


def open_checks(parts: dict[str, ManualPart]) -> list[Check]:
    """One for each part, as it stands until staff enter its points."""
    return [
        Check(
            id=f"{MANUAL}.{name}",
            title=part.title,
            group=MANUAL,
            status="unmeasured",
            score=0,
            possible=part.points,
            unmeasured=part.points,
            reason="manual",
            message=f"Staff give these points{_for(part.files)}.",
        )
        for name, part in parts.items()
    ]


def _for(files: tuple[str, ...]) -> str:
    return f" for {' and '.join(files)}" if files else ""
