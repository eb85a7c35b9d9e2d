"""Answers a call by its name, and turns each failure into an error code and a finding."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.textures import Textures
from grader.vgpu.errors import (
    DeviceError,
    FailedAssertion,
    InvalidHandle,
    TooManyRegisters,
    Unsupported,
)
from grader.vgpu.frontends.cudart.array_copies import ArrayCopies
from grader.vgpu.frontends.cudart.calls import ByThread, Error, Int, Refused, invoke, kept
from grader.vgpu.frontends.cudart.copies import Copies
from grader.vgpu.frontends.cudart.device import Device
from grader.vgpu.frontends.cudart.kernels import Kernels
from grader.vgpu.frontends.cudart.pointers import Host, Pointers
from grader.vgpu.frontends.cudart.source import Source
from grader.vgpu.frontends.cudart.streams import Streams
from grader.vgpu.frontends.cudart.textures import TextureCalls

_DECORATION = re.compile(r"^__|_(v[23]|ptsz|ptds)|(?<=LinkedBinary)_.*")
_ERRORS: dict[str, Error] = {
    Code.INVALID_LAUNCH: Error.InvalidConfiguration,
    Code.OUT_OF_MEMORY: Error.MemoryAllocation,
}
_DESCRIPTIONS = {
    Error.Success: "no error",
    Error.InvalidValue: "invalid argument",
    Error.Assert: "device-side assert triggered",
    Error.MemoryAllocation: "out of memory",
    Error.InvalidConfiguration: "invalid configuration argument",
}
_CHECK_HINT = "A CUDA call does not stop the program when it fails. Check what each one returns."
_LAUNCH_HINT = "A failed launch is silent, unless cudaGetLastError() is called after it."


class _LastError:
    error = Error.Success


class Runtime:
    def __init__(self, gpu: VirtualGpu, host: Host, source: Source) -> None:
        self.pointers = Pointers(gpu, host)
        self.kernels = Kernels(gpu, self.pointers, source)
        self.has_explained_an_error = False  # so the program did not ignore it
        self._gpu = gpu
        self._source = source
        self._device = Device(gpu)
        self._sticky = Error.Success  # what every call answers, once a kernel has failed
        self._last = ByThread(_LastError)
        copies = Copies(gpu, self.pointers, self.kernels)
        self.textures = Textures(gpu)
        self.array_copies = ArrayCopies(self.textures, self.pointers, copies)
        parts = [self, Streams(gpu), self.pointers, self.kernels, copies, self._device]
        parts += [self.array_copies, TextureCalls(self.textures, self.pointers)]
        self._methods = {
            name: getattr(part, name) for part in parts for name in dir(part) if name[:4] == "cuda"
        }

    @property
    def lack(self) -> Finding | None:
        """What the program asked for in vain, and may have failed for."""
        return self._device.lack

    def answer(self, symbol: str, words: Sequence[int]) -> int:
        name = _DECORATION.sub("", symbol)
        if name not in self._methods:
            raise Unsupported(f"a call of {name}")
        if name == "cudaDeviceReset":
            self._sticky = Error.Success
            self._gpu.unfreed.clear()  # on a card it frees them all
        if self._sticky and not symbol.startswith("__") and "GetError" not in name:
            return self._sticky
        try:
            return self._invoke(name, words)
        except FailedAssertion as failure:
            if not self._source.mentions(Error.Assert.spelt):  # so it does not expect this
                raise
            self._sticky = Error.Assert
            self._gpu.report(replace(failure.finding, severity="advice"))
            return Error.Success
        except Refused as refusal:
            self._last.own.error = refusal.error
            call = "The launch" if "Launch" in name else name
            finding = Finding(
                code=Code.CUDA_ERROR,
                severity="advice" if refusal.is_harmless else "error",
                message=f"{call} failed with {refusal.error.spelt}. {refusal}",
                hint=f"{refusal.hint} {_CHECK_HINT}".strip(),
            )
        except DeviceError as error:
            self._last.own.error = _ERRORS.get(error.finding.code, Error.InvalidValue)
            if isinstance(error, TooManyRegisters):
                self._last.own.error = Error.LaunchOutOfResources
            hint = _LAUNCH_HINT if error.finding.code == Code.INVALID_LAUNCH else _CHECK_HINT
            finding = replace(error.finding, hint=f"{error.finding.hint} {hint}".strip())
        self._gpu.report(finding.at(self._gpu.locator.here()))
        return self._last.own.error

    def _invoke(self, name: str, words: Sequence[int]) -> int:
        try:
            return int(invoke(self._methods[name], words) or 0)
        except InvalidHandle as error:
            reason, hint, code = str(error), error.finding.hint, Error.InvalidResourceHandle
            raise Refused(code, reason, hint, is_harmless=error.is_harmless) from None

    def cudaPeekAtLastError(self) -> int:
        return self._last.own.error

    def cudaGetLastError(self) -> int:
        error, self._last.own.error = self._last.own.error, Error.Success
        return error

    def cudaGetErrorName(self, number: Int) -> int:
        return kept(self._explained(number).spelt)

    def cudaGetErrorString(self, number: Int) -> int:
        error = self._explained(number)
        spaced = re.sub(r"\B(?=[A-Z])", " ", error.name).lower()
        return kept(_DESCRIPTIONS.get(error, spaced))

    def _explained(self, number: int) -> Error:
        self.has_explained_an_error |= bool(number)
        return Error(number) if number in list(Error) else Error.Unknown
