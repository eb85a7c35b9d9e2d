"""Streams and events, on the virtual GPU's timeline."""

import threading
from functools import cache
from typing import Any, Self
from weakref import WeakValueDictionary

from grader.vgpu.cupy.api import LookAlike
from grader.vgpu.cupy.session import CUDARuntimeError, Refusal, entry, session
from grader.vgpu.driver.timeline import DEFAULT_STREAM, Step

LEGACY, PER_THREAD = 1, 2  # the handles of CUDA's two default streams
EVENTS: WeakValueDictionary[int, "Event"] = WeakValueDictionary()  # by handle


class _Thread(threading.local):
    def __init__(self) -> None:
        self.streams: list[Stream] = []


_thread = _Thread()


def get_current_stream(device_id: int = -1) -> "Stream":
    return _thread.streams[-1] if _thread.streams else Stream.null


def number_of(stream: Any = None) -> int:
    """The timeline's number for a stream object, or for the current stream."""
    stream = get_current_stream() if stream is None else stream
    if not hasattr(stream, "ptr"):
        raise Refusal(AttributeError(f"{type(stream).__name__!r} object has no attribute 'ptr'"))
    return numbered(stream.ptr)


def numbered(handle: int) -> int:
    if handle == PER_THREAD:
        return _per_thread_stream(threading.get_ident())
    return DEFAULT_STREAM if handle == LEGACY else int(handle)


@cache
def _per_thread_stream(thread: int) -> int:
    return session.gpu.timeline.new_stream(blocking=True)


def wait_for(number: int) -> None:
    session.gpu.wait(session.gpu.timeline.end_of_stream(number))


class Event(LookAlike):
    _real = "cupy.cuda.Event"

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess and not disable_timing:
            raise ValueError("Timing must be disabled for interprocess events")
        self.ptr = id(self)
        EVENTS[self.ptr] = self
        self._is_timed = not disable_timing
        self._step: Step | None = None

    @entry
    def record(self, stream: Any = None) -> None:
        self._step = session.gpu.record(number_of(stream))

    @entry
    def synchronize(self) -> None:
        if self._step:
            session.gpu.wait(self._step.end)

    @property
    def done(self) -> bool:
        """Polling ends only once the event has happened, so the first poll may as well wait."""
        self.synchronize()
        return True


@entry
def get_elapsed_time(start_event: Any, end_event: Any) -> float:
    steps = [_checked(event)._step for event in (start_event, end_event)]
    if not (steps[0] and steps[1] and start_event._is_timed and end_event._is_timed):
        raise Refusal(
            CUDARuntimeError(
                "cudaErrorInvalidResourceHandle: invalid resource handle. "
                "Both events must have been recorded, and made with timing switched on."
            )
        )
    return session.gpu.elapsed_ms(steps[0], steps[1])


def _checked(event: object) -> Event:
    if not isinstance(event, Event):
        raise Refusal(TypeError(f"Expected an Event, and got {type(event).__name__}"))
    return event


class Stream(LookAlike):
    _real = "cupy.cuda.Stream"
    null: "Stream"
    ptds: "Stream"

    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: int | None = None,
    ) -> None:
        self.ptr = 0 if null else PER_THREAD if ptds else _new_stream(not non_blocking)
        self.is_non_blocking = bool(non_blocking)
        self.priority = priority or 0
        self.device_id = 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self.ptr == other.ptr

    def __hash__(self) -> int:
        return self.ptr

    def __enter__(self) -> Self:
        _thread.streams.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        del _thread.streams[-1:]

    def use(self) -> Self:
        _thread.streams[-1:] = [self]
        return self

    @entry
    def synchronize(self) -> None:
        wait_for(number_of(self))

    @property
    def done(self) -> bool:
        self.synchronize()
        return True

    @entry
    def record(self, event: Any = None) -> Event:
        event = Event() if event is None else _checked(event)
        event.record(self)
        return _checked(event)

    @entry
    def wait_event(self, event: Any) -> None:
        if step := _checked(event)._step:
            session.gpu.timeline.make_stream_wait(number_of(self), step.end)


class ExternalStream(Stream):
    """Another library's stream, such as Numba's."""

    def __init__(self, ptr: int, device_id: int = -1) -> None:
        super().__init__(null=True)
        self.ptr = int(ptr)


@entry
def _new_stream(blocking: bool) -> int:
    return session.gpu.timeline.new_stream(blocking=blocking)


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)
