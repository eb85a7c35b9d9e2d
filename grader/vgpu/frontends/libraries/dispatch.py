"""Answers a library's call by its name, and turns a failure into a status and a finding."""

from collections.abc import Sequence

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import DeviceError, InvalidHandle, Unsupported
from grader.vgpu.frontends.cudart.calls import Refused, invoke
from grader.vgpu.frontends.cudart.pointers import Pointers
from grader.vgpu.frontends.libraries.blas import Blas
from grader.vgpu.frontends.libraries.fft import Fft
from grader.vgpu.frontends.libraries.operations import Failed, Operations
from grader.vgpu.frontends.libraries.random import Random

PREFIXES = ("cublas", "cufft", "curand")

_HINT = "A library's call does not stop the program when it fails. Check what each one returns."


class Libraries:
    def __init__(self, gpu: VirtualGpu, pointers: Pointers) -> None:
        self._gpu = gpu
        operations = Operations(gpu, pointers)
        self._parts = Blas(operations), Fft(operations), Random(operations)

    def answer(self, symbol: str, words: Sequence[int]) -> int:
        name = symbol.removesuffix("_v2")
        part = self._parts[[name.startswith(prefix) for prefix in PREFIXES].index(True)]
        if not (method := part.method(name)):
            raise Unsupported(f"a call of {name}")
        try:
            return int(invoke(method, words) or 0)
        except (Failed, Refused, InvalidHandle) as error:
            status = error.status if isinstance(error, Failed) else part.INVALID_VALUE
            finding = Finding(code=Code.CUDA_ERROR, message=f"{name} failed. {error}", hint=_HINT)
        except DeviceError as error:
            status, finding = part.INVALID_VALUE, error.finding
        self._gpu.report(finding.at(self._gpu.locator.here()))
        return status
