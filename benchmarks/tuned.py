"""Each tuned reference beside its yardstick, and the CPU's rungs. Needs a GPU and CuPy.

Usage: python benchmarks/tuned.py [ASSIGNMENT...]
Exits with 1 if a target is missed.
"""

import json
import statistics
import subprocess
import sys
import tempfile

import cupy as cp
from solutions import EDITS, ROOT


def device_ms(work):
    times = []
    for _ in range(9):
        start, end = cp.cuda.Event(), cp.cuda.Event()
        work()  # so that the device is busy while the next is launched
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(cp.cuda.get_elapsed_time(start, end))
    return statistics.median(times)


def against_a_copy(tuned_ms, good_ms):
    source, target = cp.ones((2, 2**25), cp.float32)
    copy_ms = device_ms(lambda: target.data.copy_from_device_async(source.data, source.nbytes))
    return (3 / tuned_ms) / (2 / copy_ms), 0.9, f"the bandwidth of a copy ({copy_ms:.3g} ms)"


def against_cublas(tuned_ms, good_ms):
    a, b = cp.random.random((2, 2048, 2048), cp.float32)
    cublas_ms = device_ms(lambda: a @ b)
    return cublas_ms / tuned_ms, 0.7, f"the speed of cuBLAS ({cublas_ms:.3g} ms)"


def against_good(factor):
    return lambda tuned_ms, good_ms: (good_ms / tuned_ms, factor, "the speed of good")


YARDSTICKS = [against_a_copy, against_good(3), against_cublas, against_good(2), against_good(2)]


def main():
    is_met = True
    for assignment, yardstick in zip(EDITS, YARDSTICKS, strict=True):
        if assignment not in (sys.argv[1:] or EDITS):
            continue
        with tempfile.TemporaryDirectory() as out:
            command = ["grade", assignment, ROOT / "reference" / assignment / "tuned"]
            command += ["--device=gpu", "--format=json", f"--out={out}"]
            result = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        speed, evidence = result["speed"], result["evidence"]
        times = {"one core": speed["cpu_ms"], **evidence["cpu_ms"], "good": speed["reference_ms"]}
        times |= {"tuned": speed["student_ms"], "its whole call": speed["call_ms"]}
        ratio, target, what = yardstick(speed["student_ms"], speed["reference_ms"])
        print(f"{assignment}: {result['score']:g} points.", *evidence.get("gaps", ()))
        print("  " + ", ".join(f"{name} {ms:.4g} ms" for name, ms in times.items()))
        print(f"  {ratio:.2f} times {what}; at least {target}", flush=True)
        is_met &= ratio >= target and result["score"] == 100
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
