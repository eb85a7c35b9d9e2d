"""Reads a whole class from an LMS's export, a folder of folders or a folder of git clones.

To add an LMS, write a module with a `parcels` function, and name it in `_LMS`.
"""

import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from grader.intake import listing
from grader.intake.exports import folders, ids
from grader.intake.exports.attempts import Context, Parcel
from grader.intake.exports.chosen_attempt import HandIn, chosen
from grader.intake.exports.contents import Member, Tops, by_top, is_folder, open_tree
from grader.intake.exports.lms import blackboard, brightspace, canvas, gradescope, moodle
from grader.model.batch import Entry
from grader.model.errors import UsageError
from grader.model.text import plain

__all__ = ["Export", "HandIn", "open_export"]

_LMS: dict[str, Callable[[Tops, Context], list[Parcel]]] = {
    "gradescope": gradescope.parcels,
    "moodle": moodle.parcels,
    "brightspace": brightspace.parcels,
    "blackboard": blackboard.parcels,
    "canvas": canvas.parcels,  # last, so that it loses a tie: its names tell least
}
_INDEXES = {"brightspace": "index.html", "gradescope": gradescope.METADATA}
_MAX_WRAPPERS = 5


class Export(NamedTuple):
    kind: str
    hand_ins: list[HandIn]
    strays: list[str]  # what belongs to nobody, each with the reason


class _Reading(NamedTuple):
    kind: str
    parcels: list[Parcel]
    strays: list[str]


@contextmanager
def open_export(
    source: Path,
    wanted_file: str,
    cutoff: Callable[[Entry], datetime | None],
    hidden: tuple[Path, ...] = (),
    other_work: Collection[str] = (),
) -> Iterator[Export]:
    """`cutoff` gives the time after which an entry's further attempts are left out."""
    with (
        open_tree(source, hidden) as members,
        tempfile.TemporaryDirectory(prefix="grade-export-") as scratch,
    ):
        context = Context(wanted_file, Path(scratch), other_work)
        kind, parcels, strays = _read(source, members, context)
        if kind == "folders" and len(parcels) == 1:
            _require_no_export_in(source, context)
        ids.settle(parcels)
        parcels.sort(key=lambda parcel: parcel.entry.id)
        hand_ins = [chosen(parcel, cutoff(parcel.entry), wanted_file) for parcel in parcels]
        del parcels  # the attempts that were not chosen
        yield Export(kind, hand_ins, strays)


def _read(source: Path, members: list[Member], context: Context) -> _Reading:
    levels = list(_levels(members))
    for depth, (tops, _) in enumerate(levels):
        found = ((kind, read(tops, context)) for kind, read in _LMS.items())
        kind, parcels = max(found, key=lambda pair: sum(len(parcel.tops) for parcel in pair[1]))
        if _accounts_for(parcels, tops):
            why = f"it is not named as {kind.title()} names a submission"
            return _Reading(kind, parcels, _strays(levels[: depth + 1], parcels, kind, why))
    depth = folders.class_level([tops for tops, _ in levels], context.wanted_file)
    parcels = folders.parcels(levels[depth].tops, context)
    if not parcels:
        raise UsageError(
            f"{source} is not a class. Give an LMS's export, or a folder with one folder, archive, "
            "Python file or notebook a student."
        )
    kind = "git" if any(a.commit for parcel in parcels for a in parcel.attempts) else "folders"
    why = "it is in no student's folder"
    return _Reading(kind, parcels, _strays(levels[: depth + 1], parcels, kind, why))


def _require_no_export_in(folder: Path, context: Context) -> None:
    """A folder with only the download in it would pass for a class of one."""
    for path in folder.glob("*.zip"):
        kind = ""
        with suppress(UsageError), open_tree(path, ()) as members:
            kind = _read(path, members, context).kind
        if kind in _LMS:
            raise UsageError(f"{path} is an export from {kind.title()}. Give it, not its folder.")


class _Level(NamedTuple):
    tops: Tops
    outside: list[str]  # paths that lead out of it


def _levels(members: list[Member]) -> Iterator[_Level]:
    """The export, and then each folder that may only wrap it."""
    for _ in range(_MAX_WRAPPERS):
        outside = [member.path for member in members if member.path.startswith(("/", "../"))]
        tops = {name: held for name, held in by_top(members).items() if name not in ("", "..")}
        yield _Level(tops, outside)
        inner = [name for name, held in tops.items() if is_folder(held) and name[0] != "."]
        if len(inner) != 1:
            return
        members = tops[inner[0]]


def _accounts_for(parcels: list[Parcel], tops: Tops) -> bool:
    """One folder with an LMS's kind of name does not make an export."""
    claimed = {name for parcel in parcels for name in parcel.tops}
    others = [name for name in tops.keys() - claimed if name[0] != "." and _has_code(name, tops)]
    return bool(claimed) and len(claimed) >= len(others)


def _has_code(name: str, tops: Tops) -> bool:
    return any(listing.could_hold_code(member.path or name) for member in tops[name])


def _strays(levels: list[_Level], parcels: list[Parcel], kind: str, why: str) -> list[str]:
    *wrappers, (tops, _) = levels
    known = {name for parcel in parcels for name in parcel.tops} | {_INDEXES.get(kind)}
    found = [(path, "it points outside the export") for level in levels for path in level.outside]
    for outer, _ in wrappers:
        beside = [name for name in outer if not is_folder(outer[name]) and name[0] != "."]
        found += [(name, "it lies beside the folder of submissions") for name in beside]
    for name in tops:
        is_a_tools = name in listing.SKIPPED_FOLDERS or name in folders.TOOLS_FOLDERS
        if name not in known and not is_a_tools and (name[0] != "." or _has_code(name, tops)):
            found.append((name, "it is hidden" if name[0] == "." else why))
    return [f"{plain(name, 200)}: {reason}." for name, reason in found]
