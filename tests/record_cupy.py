"""Records what real CuPy answers, and which names it has. Run it on a machine with a GPU."""

import gzip
import importlib
import inspect
import json
import multiprocessing
import pkgutil
import sys
import time
import warnings
from pathlib import Path

import cupy_cases

TESTS = Path(__file__).parent
API = TESTS.parent / "grader/vgpu/frontends/cupy/api.json"
SECONDS = 80
MODULES = """cupy cupy.cuda cupy.cuda.runtime cupy.cuda.stream cupy.cuda.device cupy.cuda.memory
cupy.cuda.pinned_memory cupy.cuda.compiler cupy.cuda.driver cupy.cuda.nvtx cupy.cuda.profiler
cupy.linalg cupy.fft cupy.random cupy.testing cupy.lib cupy.lib.stride_tricks cupy.exceptions cupyx
cupyx.profiler cupyx.jit cupyx.scipy cupyx.scipy.ndimage cupyx.scipy.signal"""
CLASSES = """ndarray ufunc RawKernel RawModule ElementwiseKernel ReductionKernel cuda.Device
cuda.Stream cuda.Event cuda.Memory cuda.UnownedMemory cuda.MemoryPointer cuda.MemoryPool
cuda.PinnedMemory cuda.PinnedMemoryPointer cuda.PinnedMemoryPool random.RandomState
random.Generator flatiter"""


def answer(case):
    sys.path.insert(0, str(TESTS / "programs"))
    warnings.simplefilter("ignore")
    try:
        return json.loads(importlib.import_module("cupy_probe").answer(case))
    except Exception as error:  # an answer that cannot be described
        return {"undescribed": repr(error)[:80]}


def entry(value):
    """A number's value, a function's parameters, or what kind of thing it is."""
    import cupy

    if isinstance(value, int):
        return int(value)
    if isinstance(value, cupy.ufunc):
        return "ufunc"
    if inspect.ismodule(value):
        return "module"
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    plain = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else 0)
        for p in parameters
    ]
    return str(inspect.Signature(plain)).replace("=0", "=").replace(" ", "")


def api():
    import cupy

    owners = {name: pkgutil.resolve_name(name) for name in MODULES.split()}
    owners |= {f"cupy.{name}": pkgutil.resolve_name(f"cupy:{name}") for name in CLASSES.split()}
    names = {}
    for title, owner in owners.items():
        inside = pkgutil.iter_modules(getattr(owner, "__path__", []))
        names[title] = {module.name: "module" for module in inside} | {
            name: entry(getattr(owner, name, None)) for name in dir(owner) if name[0] != "_"
        }
    device = cupy.cuda.Device()
    names["attributes"] = dict.fromkeys(device.attributes)
    names["properties"] = dict.fromkeys(cupy.cuda.runtime.getDeviceProperties(device.id))
    return names


def main():
    cases = list(dict.fromkeys(case for group in cupy_cases.groups().values() for case in group))
    with multiprocessing.get_context("spawn").Pool() as pool:
        jobs = {case: pool.apply_async(answer, (case,)) for case in reversed(cases)}
        due = time.monotonic() + SECONDS
        for job in jobs.values():  # a case that crashes its process never ends
            job.wait(max(due - time.monotonic(), 0))
        answers = {case: jobs[case].get() for case in cases if jobs[case].ready()}
    record = {"format": 1, "answers": answers}
    cupy_cases.ANSWERS.write_bytes(gzip.compress(json.dumps(record).encode(), mtime=0))
    print(f"Recorded {len(answers)} answers to {len(cases)} cases.")
    rows = (f"{json.dumps(title)}: {json.dumps(names)}" for title, names in api().items())
    API.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
