"""The parts of an assignment that staff mark by hand: the [manual.NAME] tables of its settings."""

from typing import Annotated

import msgspec


class ManualPart(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    points: Annotated[float, msgspec.Meta(gt=0)]
    files: tuple[str, ...] = ()  # that are kept for staff to read
