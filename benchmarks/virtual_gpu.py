"""The virtual GPU's speed and memory, as ratios measured in one run.

Usage: python benchmarks/virtual_gpu.py
Exits with 1 if a target is missed. Every check is on, and copies are included.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from grader.vgpu.budget import Budget
from grader.vgpu.errors import Unsupported

HERE = Path(__file__).resolve().parent
REPEATS = 5
CORES = sorted(os.sched_getaffinity(0))
RNG = np.random.default_rng(0)


def matrices(m, k, n):
    return RNG.random((m, k), np.float32), RNG.random((k, n), np.float32)


def virtual_gpu(**budget):
    from grader.vgpu.driver.gpu import VirtualGpu
    from grader.vgpu.frontends.numba import frontend
    from grader.worker.lines.locator import StudentFiles

    gpu = VirtualGpu(StudentFiles(HERE), budget=Budget(**budget))
    frontend.install(gpu)
    return gpu


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def checked_seconds(gpu, function, *arguments):
    gpu.begin()
    taken = seconds(lambda: (function(*arguments), gpu.trace_with_costs()))
    assert not gpu.findings
    return taken


def measure_speed():
    """The best of several turns, in which all that is compared is run once."""
    gpu = virtual_gpu()
    import workloads as work

    cases = {
        "matmul": (work.matmul_on_gpu, work.matmul_on_cpu, matrices(256, 256, 256)),
        "matmul10": (work.matmul_on_gpu, None, matrices(2560, 256, 256)),
        "nbody": (work.nbody_on_gpu, work.nbody_on_cpu, (RNG.random((4096, 3)),)),
    }
    times = {}
    for on_gpu, on_cpu, arguments in cases.values():
        if on_cpu:
            np.testing.assert_allclose(on_gpu(*arguments), on_cpu(*arguments), rtol=1e-5)
    for _ in range(REPEATS):
        for name, (on_gpu, on_cpu, arguments) in cases.items():
            times.setdefault(name, []).append(checked_seconds(gpu, on_gpu, *arguments))
            if on_cpu:
                times.setdefault(f"{name}_cpu", []).append(seconds(on_cpu, *arguments))
    return {name: min(values) for name, values in times.items()}


def measure_repeats():
    """One launch, and a thousand of the same."""
    gpu = virtual_gpu()
    import workloads as work

    arguments = matrices(512, 512, 512)
    work.matmul_on_gpu(*arguments)
    return [checked_seconds(gpu, work.matmul_on_gpu, *arguments, times) for times in (1, 1000)]


def measure_simulator():
    """One tile of the product. All tiles cost the same, and the whole would take minutes."""
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    import workloads as work

    arguments = matrices(16, 256, 16)
    return min(seconds(work.matmul_on_gpu, *arguments) for _ in range(2)) * (256 // 16) ** 2


def peak_bytes():
    (line,) = (x for x in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in x)
    return int(line.split()[1]) << 10


def measure_memory(kind, size):
    """How far the process's peak rises, and the bytes of device data."""
    gpu = virtual_gpu()
    import workloads as work

    def problem(size):
        if kind == "matmul":
            return work.matmul_on_gpu, matrices(16, 16, size // 16), 2 * 4 * size
        if kind == "mapped":
            return work.scale_in_mapped_memory, (np.ones(size, np.float32),), 4 * size
        cells = np.ones(size, kind)
        return work.scale_on_gpu, (cells,), cells.nbytes

    function, arguments, _ = problem(256)
    function(*arguments)
    function, arguments, nbytes = problem(int(size))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_bytes()
    taken = min(checked_seconds(gpu, function, *arguments) for _ in range(3))
    return {"rise": peak_bytes() - before, "data": nbytes, "seconds": taken}


def measure_cores(cores):
    os.sched_setaffinity(0, CORES)
    gpu = virtual_gpu(cores=int(cores))
    import workloads as work

    arguments = matrices(768, 768, 768)
    work.matmul_on_gpu(*matrices(16, 16, 16))
    return min(checked_seconds(gpu, work.matmul_on_gpu, *arguments) for _ in range(2))


def measure_refusals():
    gpu = virtual_gpu()
    import workloads as work
    from numba import cuda

    def refused(function, *arguments):
        gpu.begin()
        start = time.perf_counter()
        try:
            function(*arguments)
        except Unsupported as refusal:
            return time.perf_counter() - start, refusal.finding.message
        raise AssertionError("It was not refused.")

    work.matmul_on_gpu(*matrices(16, 16, 16))
    return refused(cuda.device_array, 2**28), refused(work.matmul_on_gpu, *matrices(*[4096] * 3))


def apart(measure, *arguments):
    """Numba can be pointed at one device in a process."""
    command = [sys.executable, "-W", "ignore", __file__, measure.__name__, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    misses = []

    def row(what, ratio, low, high, detail):
        target = f"at least {low:g}" if high == np.inf else f"{low:g} to {high:g}"
        target = f"at most {high:g}" if not low else target
        misses.extend([what] * (not low <= ratio <= high))
        print(f"{what:52} {ratio:8,.1f}×  {target:14} {detail}", flush=True)

    times, simulator = apart(measure_speed), apart(measure_simulator)
    ms = {name: f"{value * 1e3:,.0f} ms" for name, value in times.items()}
    detail = f"{simulator:,.0f} s / {ms['matmul']}"
    row("simulator / ours, tiled matmul 256", simulator / times["matmul"], 1000, np.inf, detail)
    for name, title, most in (("matmul", "tiled matmul 256", 5), ("nbody", "N-body 4096", 2.5)):
        detail = f"{ms[name]} / {ms[f'{name}_cpu']}"
        row(f"ours / njit, {title}", times[name] / times[f"{name}_cpu"], 0, most, detail)
    row("time at 10 times the rows", times["matmul10"] / times["matmul"], 0, 12, ms["matmul10"])
    once, often = apart(measure_repeats)
    row("time of 1,000 launches that are alike", often / once, 0, 10, f"{often:.1f} s")
    updates = {"float32": "update", "uint8": "update of bytes", "mapped": "zero-copy update"}
    for kind, title in ({"matmul": "matmul"} | updates).items():
        size = 2**22 if kind == "uint8" else 2**21
        small, large = (apart(measure_memory, kind, n) for n in (size, 10 * size))
        detail = f"{large['rise'] >> 20} MiB / {large['data'] >> 20} MiB"
        row(f"memory / device data, {title}", large["rise"] / large["data"], 0, 6, detail)
        row("  memory at 10 times the size", large["rise"] / small["rise"], 0, 12, "")
        row("  time at 10 times the size", large["seconds"] / small["seconds"], 0, 12, "")
    if len(CORES) > 1:
        one, many = apart(measure_cores, 1), apart(measure_cores, len(CORES))
        row(
            f"1 core / {len(CORES)} cores, tiled matmul 768",
            one / many,
            1.5,
            np.inf,
            f"{one:.1f} s",
        )
    for taken, message in apart(measure_refusals):
        print(f"refused after {taken:.2f} s: {message}")
    sys.exit(f"Missed: {', '.join(misses)}" if misses else 0)


if __name__ == "__main__":
    if sys.argv[1:]:
        os.sched_setaffinity(0, CORES[:1])
        print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
    else:
        main()
