"""cuRAND. Its generators for the host need no GPU, and give the numbers that a card would."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.calls import FirstFloats, Int, store
from grader.vgpu.frontends.libraries.operations import Failed, Operations

_NOT_INITIALIZED, _OUT_OF_RANGE = 101, 104
_REASONS = {
    103: "That generator cannot do this.",
    105: "The count must be a multiple of the dimensions, and even for a normal distribution.",
}
# Each one's type of number, and the types of its parameters.
_DISTRIBUTIONS: dict[str, tuple[str, list[Any]]] = {
    "": ("u4", []),
    "LongLong": ("u8", []),
    "Uniform": ("f4", []),
    "UniformDouble": ("f8", []),
    **dict.fromkeys(("Normal", "LogNormal"), ("f4", [ctypes.c_float] * 2)),
    **dict.fromkeys(("NormalDouble", "LogNormalDouble"), ("f8", [ctypes.c_double] * 2)),
    "Poisson": ("u4", [ctypes.c_double]),
}
_SETTINGS = (
    *("curandSetPseudoRandomGeneratorSeed", "curandSetGeneratorOffset", "curandGenerateSeeds"),
    *("curandSetGeneratorOrdering", "curandSetQuasiRandomGeneratorDimensions"),
)
_TABLES = ("curandGetDirectionVectors", "curandGetScrambleConstants", "curandGetVersion")


class Random:
    """Methods have cuRAND's names."""

    INVALID_VALUE = _OUT_OF_RANGE

    def __init__(self, operations: Operations) -> None:
        self._operations = operations
        self._streams: dict[int, int | None] = {}  # by generator; None for one of the host

    def method(self, name: str) -> Callable[..., Any] | None:
        def generate(generator: int, pointer: int, n: int, floats: FirstFloats) -> None:
            self._generate(name, self._known(generator), pointer, n, floats)

        def set_(generator: int, value: int) -> None:
            _call(name, self._known(generator), value)

        def look_up(place: int, which: int) -> None:
            _call(name, place, which)

        if name.removeprefix("curandGenerate") in _DISTRIBUTIONS:
            return generate
        if name in _SETTINGS:
            return set_
        return look_up if name.startswith(_TABLES) else getattr(self, name, None)

    def curandCreateGenerator(self, place: int, kind: Int) -> None:
        self._create(place, kind, 0)

    def curandCreateGeneratorHost(self, place: int, kind: Int) -> None:
        self._create(place, kind, None)

    def curandSetStream(self, generator: int, stream: int) -> None:
        if self._streams[self._known(generator)] is not None:
            self._streams[generator] = stream

    def curandDestroyGenerator(self, generator: int) -> None:
        _call("curandDestroyGenerator", self._known(generator))
        del self._streams[generator]

    def _create(self, place: int, kind: int, stream: int | None) -> None:
        generator = ctypes.c_uint64()
        with self._operations.gpu.own_time():
            _call("curandCreateGeneratorHost", ctypes.addressof(generator), kind)
        store(place, generator.value)
        self._streams[generator.value] = stream

    def _known(self, generator: int) -> int:
        if generator not in self._streams:
            raise Failed(_NOT_INITIALIZED, "The generator has not been made, or is destroyed.")
        return generator

    def _generate(self, name: str, generator: int, pointer: int, n: int, floats: Any) -> None:
        dtype, types = _DISTRIBUTIONS[name.removeprefix("curandGenerate")]
        parameters = [kind.from_buffer_copy(x) for kind, x in zip(types, floats, strict=False)]

        def numbers() -> Any:
            values = np.empty(n, dtype)
            _call(name, generator, values.ctypes.data, n, *parameters)
            return values

        operations = self._operations
        if n and (stream := self._streams[generator]) is not None:
            target = operations.array("the output", pointer, dtype, (n,), (1,))
            operations.run(name, stream, numbers, [], target, n)
        elif n:
            host = operations.pointers.on_host(pointer, n * np.dtype(dtype).itemsize)
            host.view(dtype)[:] = numbers()


def _call(name: str, *arguments: Any) -> None:
    words = (ctypes.c_uint64(x) if isinstance(x, int) else x for x in arguments)
    if status := getattr(_library(), name)(*words):
        raise Failed(status, _REASONS.get(status, f"Its status is {status}."))


@cache
def _library() -> ctypes.CDLL:
    from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

    try:
        return ctypes.CDLL(load_nvidia_dynamic_lib("curand").abs_path)
    except DynamicLibNotFoundError:
        raise Unsupported("cuRAND without its library, which the extra nvcc installs") from None
