"""Whether speed marks repeat. Needs a GPU.

Usage: python benchmarks/repeatability.py [--times 10] [--jobs 4] [ASSIGNMENT...]
Grades each solution so many times, half of them beside one busy loop for each core.
Exits with 1 if a verdict flips, or speed points vary by more than 1.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from solutions import EDITS, KINDS, solution

NEAR_THE_MINIMUM = 0.1


@contextmanager
def busy_cores(count):
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def graded(assignment, folder):
    command = ["grade", assignment, folder, "--device=gpu", "--format=json"]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    minimum, near = [check for check in result["checks"] if check["group"] == "speed"]
    row = {"verdict": minimum["status"], "points": near["score"], "note": minimum["message"]}
    row |= result["speed"] or {}
    print(json.dumps([assignment, folder.name, row]), file=sys.stderr, flush=True)
    return row


def report(name, rows):
    timed = [row for row in rows if "cpu_ms" in row]
    if len(timed) < len(rows):
        print(name, "not measured:", {row["note"] for row in rows if "cpu_ms" not in row})
    if not timed:
        return False
    speedups = sorted(row["cpu_ms"] / row["student_ms"] for row in timed)
    margin = abs(speedups[len(timed) // 2] / timed[0]["minimum_speedup"] - 1)
    verdicts, points = {row["verdict"] for row in timed}, [row["points"] for row in timed]
    is_steady = (len(verdicts) == 1 or margin <= NEAR_THE_MINIMUM) and max(points) - min(
        points
    ) <= 1
    print(
        f"{name:22} {len(timed)} of {len(rows)} measured, speedup {speedups[0]:.3g} to "
        f"{speedups[-1]:.3g}, minimum {' or '.join(sorted(verdicts))}, points {points}"
        + ("" if is_steady else "  UNSTEADY")
    )
    return is_steady and len(timed) == len(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=list(EDITS))
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=4, help="gradings side by side")
    options = parser.parse_args()
    rows = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folders = {
            (a, kind): solution(a, kind, scratch) for kind in KINDS for a in options.assignments
        }
        for loops, times in (
            (0, options.times - options.times // 2),
            (len(os.sched_getaffinity(0)), options.times // 2),
        ):
            keys = list(folders) * times
            with busy_cores(loops):
                graded_rows = list(pool.map(lambda key: graded(key[0], folders[key]), keys))
            for key, row in zip(keys, graded_rows, strict=True):
                rows[key].append(row)
    verdicts = [report(" ".join(key), rows[key]) for key in sorted(rows)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
