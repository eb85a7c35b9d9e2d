"""How often the marks and findings of a corpus match its labels, on the virtual GPU.

Usage: python benchmarks/corpus.py [FOLDER] [--only TEXT] [--jobs N]
Exits with 1 if a mark is wrong, or if a mistake lacks its code and line.
"""

import argparse
import importlib
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/helpers"))
labels = importlib.import_module("labels")

COLUMNS = ("right, with full marks", "faulty, losing points", "faulty, with code and line")


def verdicts(graded):
    """For each column, a verdict on each entry that counts there."""
    faulty = [(entry, result) for entry, result in graded if not entry.is_right]
    return (
        [entry.has_fair_mark(result) for entry, result in graded if entry.is_right],
        [entry.has_fair_mark(result) for entry, result in faulty],
        [entry.has_code_and_line(result) for entry, result in faulty],
    )


def share(hits):
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})" if hits else "none"


def show_misses(entry, result):
    misses = ([] if entry.has_fair_mark(result) else ["WRONG MARK"]) + entry.misses(result)
    if misses:
        print(f"{entry.name}: {'; '.join(misses)}")
        print(*(f"    {line}" for line in labels.describe(result)), sep="\n", flush=True)


def show_table(graded):
    print("\n| language |", " | ".join(COLUMNS), "|\n| --- | --- | --- | --- |")
    for language in [*sorted({entry.language for entry, _ in graded}), "all"]:
        part = [pair for pair in graded if language in ("all", pair[0].language)]
        print(f"| {language} |", " | ".join(map(share, verdicts(part))), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path, default=labels.CORPUS)
    parser.add_argument("--only", nargs="+", default=[""], help="names that hold one of these")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    given = parser.parse_args()
    entries = [e for e in labels.entries(given.folder) if any(t in e.name for t in given.only)]
    if not entries:
        parser.error(f"{given.folder} holds no such ASSIGNMENT/LANGUAGE/NAME.")
    graded = []
    with ProcessPoolExecutor(given.jobs) as pool:
        for entry, result in zip(entries, pool.map(labels.Entry.grade, entries), strict=True):
            show_misses(entry, result)
            graded.append((entry, result))
    show_table(graded)
    right, losing, named = verdicts(graded)
    return int(not all(right + losing + named))


if __name__ == "__main__":
    sys.exit(main())
