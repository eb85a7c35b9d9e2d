"""Runs a case on either device. `python -m differential.devices` records a real GPU's answers."""

import ctypes
from pathlib import Path

import numpy as np

from differential.cases import CASES
from differential.operands import THREADS

ANSWERS = Path(__file__).parent.parent / "samples" / "ptx-answers.npz"
SHARED_BYTES = 1024


def _outputs(case):
    return np.zeros((len(case.rows), THREADS), np.uint64)


def on_virtual(gpu, case):
    from grader.vgpu.execution.launch import LaunchRequest

    gpu.begin()
    arrays = [
        case.inputs.ravel().view(np.uint8),
        (outputs := _outputs(case)).ravel().view(np.uint8),
    ]
    addresses = [gpu.allocate(array.size, "device").address for array in arrays]
    for address, array in zip(addresses, arrays, strict=True):
        gpu.transfers.copy(gpu.memory.span(address, array.size), array, 0, waits=True)
    program = gpu.load([case.ptx()], "run").kernel("run", "run")
    arguments = [address.to_bytes(8, "little") for address in addresses]
    shape = (case.blocks, 1, 1), (THREADS // case.blocks, 1, 1)
    gpu.launch(LaunchRequest(program, *shape, arguments, SHARED_BYTES))
    gpu.transfers.copy(arrays[1], gpu.memory.span(addresses[1], arrays[1].size), 0, waits=True)
    return outputs


def on_hardware(case):
    from cuda.bindings import driver

    def call(name, *arguments):
        error, *results = getattr(driver, name)(*arguments)
        assert not error, f"{name}: {error.name}"
        return results[0] if results else None

    call("cuInit", 0)
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", call("cuDeviceGet", 0)))
    arrays = [case.inputs, _outputs(case)]
    addresses = [int(call("cuMemAlloc", array.nbytes)) for array in arrays]
    for address, array in zip(addresses, arrays, strict=True):
        call("cuMemcpyHtoD", address, array.ctypes.data, array.nbytes)
    module = call("cuModuleLoadData", case.ptx().encode() + b"\0")
    kernel = call("cuModuleGetFunction", module, b"run")
    shape = (case.blocks, 1, 1, THREADS // case.blocks, 1, 1)
    arguments = (tuple(addresses), (ctypes.c_void_p,) * 2)
    call("cuLaunchKernel", kernel, *shape, SHARED_BYTES, 0, arguments, 0)
    call("cuMemcpyDtoH", arrays[1].ctypes.data, addresses[1], arrays[1].nbytes)
    return arrays[1]


def record():
    answers = {}
    for name, make in CASES.items():
        case = make()
        # By byte, most significant last, so that the many zeros lie together and compress.
        answers[name] = on_hardware(case)[..., None].view(np.uint8).transpose(0, 2, 1).copy()
        answers[f"{name} fingerprint"] = case.fingerprint
    np.savez_compressed(ANSWERS, format=1, **answers)


def is_recorded(name):
    with np.load(ANSWERS) as answers:
        return name in answers


def recorded(name, case):
    with np.load(ANSWERS) as answers:
        assert answers[f"{name} fingerprint"] == case.fingerprint, "Record this case again."
        return answers[name].transpose(0, 2, 1).copy().view(np.uint64)[..., 0]


if __name__ == "__main__":
    record()
