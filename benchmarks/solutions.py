"""A fast, a middling and a slow right solution of each assignment, as edits of its reference."""

from pathlib import Path

from grader.course.lookup import builtin_course

ROOT = builtin_course()
X_AS_THE_ROW = [("j, i = cuda.grid(2)", "i, j = cuda.grid(2)")]


def blocks_at_most(limit):
    return [
        ("    if i < c.size:", "    for i in range(cuda.grid(1), c.size, cuda.gridsize(1)):"),
        ("add[blocks,", f"add[min(blocks, {limit}),"),
    ]


def tile(side):
    return [("TILE = 16", f"TILE = {side}")]


EDITS = {
    "assignment1": {"middling": blocks_at_most(64), "slow": blocks_at_most(4)},
    "assignment2": {"middling": tile(8), "slow": tile(4)},
    "assignment3": {"middling": tile(4), "slow": tile(2)},
    "assignment4": {"middling": X_AS_THE_ROW, "slow": [("BLOCK = (32, 8)", "BLOCK = (2, 2)")]},
    "assignment5": {
        "middling": [("TILE = 128", "TILE = 4")],
        "slow": [("TILE = 128", "TILE = 1")],
    },
}
KINDS = ("fast", "middling", "slow")


def write(assignment, edits, folder):
    (source,) = (ROOT / "reference" / assignment / "numba").glob("*.py")
    text = source.read_text()
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / source.name).write_text(text)
    return folder


def solution(assignment, kind, scratch):
    return write(assignment, EDITS[assignment].get(kind, []), Path(scratch, assignment, kind))
