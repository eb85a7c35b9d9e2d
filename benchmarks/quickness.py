"""How long a student waits for the grader.

Usage: python benchmarks/quickness.py [--gpu]
The yardstick is a bare Python process that imports numba.cuda and compiles one kernel to PTX.
Exits with 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
from solutions import EDITS, write

REPEATS = 3
# Only the development environment has ml_dtypes, which numba-cuda is slow to import.
BARE = """
import sys; sys.modules["ml_dtypes"] = None
from numba import cuda, float32
def kernel(cells): cells[cuda.grid(1)] += 1
cuda.compile_ptx(kernel, (float32[::1],), cc=(9, 0))
"""
LAUNCH = "    add[blocks, THREADS]"
ENDLESS = {
    "on the host": (LAUNCH, f"    while True: pass\n{LAUNCH}"),
    "in a kernel": ("    if i < c.size:", "    while i < c.size:"),
    "around a barrier": ("    if i < c.size:", "    while True: cuda.syncthreads()\n    if i:"),
    "of launches": (LAUNCH, f"    while True: {LAUNCH.strip()}"),
    "of copies": (LAUNCH, f"    while True: device_a.copy_to_host()\n{LAUNCH}"),
    "at the top level": ("THREADS = 256", "THREADS = 256\nwhile True: THREADS += 0"),
}
edit_numbers = count(time.time_ns() % 10**6)
missed = []


def report(name, value, limit, unit):
    print(f"{name:58} {value:7.2f} {unit:2} (at most {limit:g})", flush=True)
    missed.extend([name] * (value > limit))


def seconds(*command):
    start = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, output


def peak_gigabytes(*command):
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.02)
    return peak / 1e9


def edited(assignment, folder):
    """A branch that is never taken changes the kernel's code, so that no cache holds it."""
    start = "cuda.grid(1)\n" if assignment[-1] in "15" else "cuda.grid(2)\n"
    branch = f"    if cuda.gridDim.z == {2 + next(edit_numbers)}:\n        return\n"
    return write(assignment, [(start, start + branch)], folder)


def grading(assignment, folder, device):
    return "grade", assignment, edited(assignment, folder), "--format=json", f"--device={device}"


def watch_seconds(assignment, folder):
    command = [*grading(assignment, folder, "virtual"), "--watch"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        times = []
        assert b"Watching" in process.stderr.readline()
        for _ in range(REPEATS):
            time.sleep(4)  # the student reads, and edits
            start = time.perf_counter()
            edited(assignment, folder)
            assert b"Watching" in process.stderr.readline()
            times.append(time.perf_counter() - start)
        process.terminate()
    return statistics.median(times)


def without_a_gpu(scratch):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    helps = [seconds("grade", "--help")[0] for _ in range(REPEATS)]
    report("grade --help", statistics.median(helps), 0.3, "s")
    for assignment in EDITS:
        folder, bare, whole = scratch / assignment, [], []
        for _ in range(REPEATS):
            bare.append(seconds(sys.executable, "-c", BARE)[0])
            elapsed, output = seconds(*grading(assignment, folder, "virtual"))
            assert json.loads(output)["score"] == 80
            whole.append(elapsed)
        yardstick, elapsed = statistics.median(bare), statistics.median(whole)
        report(
            f"{assignment}: {elapsed:.2f} s over a bare {yardstick:.2f} s",
            elapsed / yardstick,
            3,
            "×",
        )
        report(
            f"{assignment}: memory",
            peak_gigabytes(*grading(assignment, folder, "virtual")),
            1,
            "GB",
        )
        elapsed = watch_seconds(assignment, folder)
        report(f"{assignment}: --watch, {elapsed:.2f} s", elapsed / yardstick, 1.5, "×")
    for name, edit in ENDLESS.items():
        folder = write("assignment1", [edit], scratch / "endless")
        elapsed, output = seconds(
            "grade", "assignment1", folder, "--format=json", "--device=virtual"
        )
        assert json.loads(output)["findings"][0]["code"] == "timeout", output
        report(f"an endless loop {name}", elapsed, 40, "s")


def with_a_gpu(scratch):
    for assignment in EDITS:
        (first, _), (later, output) = (
            seconds(*grading(assignment, scratch / assignment, "gpu")) for _ in range(2)
        )
        assert json.loads(output)["score"] == 100
        report(f"{assignment}, after a first grading of {first:.1f} s", later, 12, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ.setdefault("GRADE_CACHE", f"{name}/cache")
        (with_a_gpu if "--gpu" in sys.argv else without_a_gpu)(Path(name))
    sys.exit(bool(missed))
