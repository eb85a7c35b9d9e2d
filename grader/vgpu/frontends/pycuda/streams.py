"""Streams and events, under PyCUDA's names."""

from typing import Self

from grader.vgpu.driver.timeline import DEFAULT_STREAM
from grader.vgpu.errors import InvalidHandle
from grader.vgpu.frontends.cupy.session import entry, session
from grader.vgpu.frontends.pycuda.context import require_context
from grader.vgpu.frontends.pycuda.errors import LogicError, expect, refusal, unsigned
from grader.vgpu.frontends.pycuda.names import NAMES, look_alike

_NON_BLOCKING = 1


def number_of(stream: object) -> int:
    """The timeline's number for a stream, or for None."""
    require_context()
    return DEFAULT_STREAM if stream is None else expect(Stream, stream, "The stream").handle


@look_alike
class Event:
    _handle = 0

    @entry
    def __init__(self, flags: int = 0) -> None:
        require_context()
        is_timed = not unsigned(flags, "flags") & NAMES["event_flags"]["DISABLE_TIMING"]
        self._handle = session.gpu.streams.create_event(timed=is_timed)

    def __del__(self) -> None:
        if self._handle:
            session.gpu.streams.destroy_event(self._handle)

    @entry
    def record(self, stream: object = None) -> Self:
        session.gpu.streams.record(self._handle, number_of(stream))
        return self

    @entry
    def synchronize(self) -> Self:
        session.gpu.streams.synchronise_event(self._handle)
        return self

    @entry
    def query(self) -> bool:
        return session.gpu.streams.query_event(self._handle)

    @entry
    def time_till(self, end: "Event", /) -> float:
        other = expect(Event, end, "The other event")
        try:
            return session.gpu.streams.elapsed_ms(self._handle, other._handle)
        except InvalidHandle as error:
            text = "cuEventElapsedTime failed: invalid resource handle"
            raise refusal(LogicError(text), str(error)) from None

    @entry
    def time_since(self, start: "Event", /) -> float:
        return expect(Event, start, "The other event").time_till(self)


@look_alike
class Stream:
    @entry
    def __init__(self, flags: int = 0) -> None:
        require_context()
        is_blocking = not unsigned(flags, "flags") & _NON_BLOCKING
        self.handle = session.gpu.streams.create(blocking=is_blocking)

    @entry
    def synchronize(self) -> None:
        session.gpu.streams.synchronise(self.handle)

    @entry
    def is_done(self) -> bool:
        return session.gpu.streams.query(self.handle)

    @entry
    def wait_for_event(self, event: Event, /) -> None:
        session.gpu.streams.wait_for_event(self.handle, expect(Event, event, "The event")._handle)
