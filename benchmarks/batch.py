"""Batches of assignment3. Half of a class is right and half has mistakes, from the corpus.

Usage: python benchmarks/batch.py [gpu|cores|size|kills ...] [--keep DIR]
By default all but gpu. With --keep, a benchmark that was cut short goes on where it was.
Exits with 1 if a target is missed.
"""

import argparse
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import psutil
import solutions

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/helpers"))
labels = importlib.import_module("labels")

ASSIGNMENT, SEED = "assignment3", "--seed=7"


def write_class(folder, size):
    """Who has which of the solutions. A comment keeps each from gaining by another's cache."""
    entries = [entry for entry in labels.entries() if entry.assignment == ASSIGNMENT]
    entries = [entry for entry in entries if entry.language in ("numba", "cupy", "opencl")]
    right = [entry.hand_in for entry in entries if entry.is_right]
    right += [
        lambda place, side=side: solutions.write(ASSIGNMENT, solutions.tile(side), place)
        for side in (4, 8, 16, 32)
    ]
    kinds = cycle([cycle(right), cycle(entry.hand_in for entry in entries if not entry.is_right)])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    first_with, twins = {}, {}
    for number in range(size):
        write = next(next(kinds))
        place = write(folder / f"s{number:03}")
        twins[place.name] = first_with.setdefault(write, place)
        with next(place.rglob("*.py")).open("a") as file:
            file.write(f"# {folder.name} {number}\n")
    return twins


def start(source, out, *options, cores=None):
    command = ["grade", "batch", ASSIGNMENT, source, "--out", out, SEED, *options]
    pin = (lambda: os.sched_setaffinity(0, cores)) if cores else None
    return psutil.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=pin)


def measure(source, out, *options, cores=None):
    """The seconds that it takes, and the most memory that the command itself holds."""
    began, batch, peak = time.monotonic(), start(source, out, *options, cores=cores), 0
    while batch.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, batch.memory_info().rss)
        time.sleep(0.2)
    assert batch.returncode == 0
    return time.monotonic() - began, peak / 2**20


def verdict(text, is_met):
    print(text + ("" if is_met else "  MISSED"), flush=True)
    return is_met


def on_a_gpu(scratch):
    source, out, noted = scratch / "gpu", scratch / "gpu-out", scratch / "seconds"
    twins = write_class(source, 100)
    if not noted.exists():
        noted.write_text(str(measure(source, out, "--device=gpu")[0]))
    seconds = float(noted.read_text())
    if not verdict(f"100 submissions in {seconds:.0f} s (at most 200)", seconds <= 200):
        return False
    timed, differences = 0, []
    for name, place in twins.items():
        if not (kept := scratch / f"alone-{place.name}.json").exists():
            command = ["grade", ASSIGNMENT, place, SEED, "--device=gpu", "--format=json"]
            kept.write_bytes(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        alone, batched = (
            json.loads(path.read_text()) for path in (kept, out / f"results/{name}.json")
        )
        timed += bool(batched["speed"])
        differences += [
            (name, one["group"], abs(one["score"] - other["score"]) + other["unmeasured"])
            for one, other in zip(alone["checks"], batched["checks"], strict=True)
            if (one["score"], one["unmeasured"]) != (other["score"], other["unmeasured"])
        ]
    is_same = all(group == "speed" and points <= 1 for _, group, points in differences)
    return verdict(f"{timed} were timed. Against one at a time: {differences or 'same'}", is_same)


def on_more_cores(scratch):
    source, own = scratch / "cores", sorted(os.sched_getaffinity(0))
    write_class(source, 30)
    seconds = []
    for count in (1, 2):
        os.environ["GRADE_CACHE"] = str(scratch / f"cache-{count}")
        out = scratch / f"cores-{count}"
        seconds.append(measure(source, out, "--device=virtual", cores=own[:count])[0])
    one, two = seconds
    text = f"30 submissions: {one:.0f} s on one core and {two:.0f} s on two, {one / two:.2f} times"
    return verdict(f"{text} as many a second (at least 1.7)", one / two >= 1.7)


def with_more_students(scratch):
    figures = {}
    for size in (30, 300):
        write_class(source := scratch / f"size-{size}", size)
        seconds, megabytes = measure(source, scratch / f"size-{size}-out", "--device=virtual")
        figures[size] = seconds / size, megabytes
        print(f"{size} submissions: {seconds / size:.2f} s each, {megabytes:.0f} MB", flush=True)
    growth = [large / small for small, large in zip(figures[30], figures[300], strict=True)]
    text = "time each {:.2f} times, memory {:.2f} times (at most 1.2)".format(*growth)
    return verdict(text, max(growth) <= 1.2)


def with_kills(scratch):
    source, whole, broken = scratch / "kills", scratch / "whole", scratch / "broken"
    write_class(source, 12)
    seconds, _ = measure(source, whole, "--device=virtual")
    for share in (0.3, 0.35, 0.4):
        batch = start(source, broken, "--device=virtual")
        time.sleep(share * seconds)
        assert batch.poll() is None
        batch.kill()
        batch.wait()
        print(f"killed with {len(list(broken.glob('results/*.json')))} of 12 graded", flush=True)
    measure(source, broken, "--device=virtual")
    is_same = (whole / "grades.csv").read_bytes() == (broken / "grades.csv").read_bytes()
    return verdict("the gradebook is the unbroken batch's, byte for byte", is_same)


PARTS = {"cores": on_more_cores, "size": with_more_students, "kills": with_kills, "gpu": on_a_gpu}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cores", "size", "kills"])
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        verdicts = [PARTS[part](options.keep or Path(name)) for part in options.parts]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
