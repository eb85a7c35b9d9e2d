"""The one device, and contexts on it. All of them share its memory and its timeline.

A whole script must make a context. A graded function is given one, because the top-level code
that would have made it may have been skipped, or may end by popping it.
"""

import threading
from typing import Any

from grader.vgpu import card
from grader.vgpu.frontends.cupy.api import unsupported
from grader.vgpu.frontends.cupy.session import Refusal, entry, session
from grader.vgpu.frontends.pycuda.errors import LogicError, expect, refusal, unsigned
from grader.vgpu.frontends.pycuda.names import NAMES, enum, look_alike

_CUDA_VERSION = (13, 0, 0)
_BUS_ID = "0000:00:00.0"
_HINT = "Does the script import pycuda.autoinit? Another thread must push a context of its own."
_LIMITS = {"STACK_SIZE": 1 << 10, "PRINTF_FIFO_SIZE": 1 << 20, "MALLOC_HEAP_SIZE": 8 << 20}


class _Thread(threading.local):
    def __init__(self) -> None:
        self.contexts: list[Context] = []


_thread = _Thread()
_is_initialised = threading.Event()


def _is_graded() -> bool:
    return session.gpu.imports > 0


def _require_init() -> None:
    if not (_is_initialised.is_set() or _is_graded()):
        hint = "Import pycuda.autoinit first, or call pycuda.driver.init()."
        raise refusal(LogicError("the driver has not been initialized"), hint)


def require_context() -> None:
    if Context.get_current() is None:
        raise refusal(LogicError("invalid device context - no currently active context?"), _HINT)


def init(flags: int = 0) -> None:
    _is_initialised.set()


def get_version() -> tuple[int, int, int]:
    return _CUDA_VERSION


def get_driver_version() -> int:
    return 1000 * _CUDA_VERSION[0] + 10 * _CUDA_VERSION[1]


@entry
def mem_get_info() -> tuple[int, int]:
    require_context()
    return card.NOMINAL_BYTES - session.gpu.memory.used_bytes, card.NOMINAL_BYTES


def start_profiler() -> None:
    """No profiler is listening."""


stop_profiler = start_profiler


@look_alike
class Device:
    @entry
    def __init__(self, number: int | str, /) -> None:
        _require_init()
        if not isinstance(number, str):
            expect(int, number, "The device's number")
        if number not in (0, _BUS_ID):
            lack = card.lack_of_device(number) if isinstance(number, int) else None
            raise Refusal(LogicError("cuDeviceGet failed: invalid device ordinal"), lack)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device)

    def __hash__(self) -> int:
        return 0

    def __getattr__(self, name: str) -> Any:
        if name.upper() not in NAMES["device_attribute"]:
            raise AttributeError(f"'Device' object has no attribute {name!r}")
        return self.get_attribute(enum("device_attribute")[name.upper()])

    @staticmethod
    @entry
    def count() -> int:
        _require_init()
        return 1

    def name(self) -> str:
        return card.NAME

    def pci_bus_id(self) -> str:
        return _BUS_ID

    def compute_capability(self) -> tuple[int, int]:
        return card.COMPUTE_CAPABILITY

    def total_memory(self) -> int:
        return card.NOMINAL_BYTES

    @entry
    def get_attribute(self, attribute: Any, /) -> int:
        expect(enum("device_attribute"), attribute, "The attribute")
        return self.get_attributes()[attribute]

    def get_attributes(self) -> dict[Any, int]:
        known = enum("device_attribute").names
        return _Attributes({known[name]: n for name, n in card.ATTRIBUTES.items() if name in known})

    def make_context(self, flags: int = 0) -> "Context":
        context = Context()
        context.push()
        return context

    def retain_primary_context(self) -> "Context":
        return Context()


class _Attributes(dict[Any, int]):
    def __missing__(self, attribute: Any) -> int:
        if isinstance(attribute, enum("device_attribute")):
            unsupported(f"a query of the device's {attribute}")
        raise KeyError(attribute)


@look_alike
class Context:
    def push(self) -> None:
        _thread.contexts.append(self)

    @staticmethod
    @entry
    def pop() -> None:
        if not (_thread.contexts or _is_graded()):
            raise Refusal(LogicError("context::pop failed: cannot pop non-current context"))
        del _thread.contexts[-1:]

    def detach(self) -> None:
        _thread.contexts = [other for other in _thread.contexts if other is not self]

    @staticmethod
    def get_current() -> "Context | None":
        return _thread.contexts[-1] if _thread.contexts else _GIVEN if _is_graded() else None

    @staticmethod
    @entry
    def get_device() -> Device:
        require_context()
        return Device(0)

    @staticmethod
    @entry
    def synchronize() -> None:
        require_context()
        session.gpu.synchronise()

    def get_api_version(self) -> int:
        return 3020  # in which contexts last changed

    @staticmethod
    @entry
    def get_limit(limit: Any, /) -> int:
        name = expect(enum("limit"), limit, "The limit").name
        return _LIMITS[name] if name in _LIMITS else unsupported(f"the limit {name}")

    @staticmethod
    @entry
    def set_limit(limit: Any, value: int, /) -> None:
        _LIMITS[expect(enum("limit"), limit, "The limit").name] = unsigned(value, "The value")

    @staticmethod
    def set_cache_config(config: Any, /) -> None:
        """Changes only speed."""

    set_shared_config = set_cache_config


_GIVEN = Context()
