"""Streams and events, on the virtual GPU's timeline."""

from typing import Self

from grader.vgpu.cupy.session import entry, session
from grader.vgpu.driver.timeline import DEFAULT_STREAM, Step
from grader.vgpu.pycuda.context import require_context
from grader.vgpu.pycuda.errors import LogicError, expect, refusal, unsigned
from grader.vgpu.pycuda.names import NAMES, look_alike

_NON_BLOCKING = 1


def number_of(stream: object) -> int:
    """The timeline's number for a stream, or for None."""
    require_context()
    return DEFAULT_STREAM if stream is None else expect(Stream, stream, "The stream").handle


@look_alike
class Event:
    @entry
    def __init__(self, flags: int = 0) -> None:
        require_context()
        self._is_timed = not unsigned(flags, "flags") & NAMES["event_flags"]["DISABLE_TIMING"]
        self._step: Step | None = None

    @entry
    def record(self, stream: object = None) -> Self:
        self._step = session.gpu.record(number_of(stream))
        return self

    @entry
    def synchronize(self) -> Self:
        if self._step:
            session.gpu.wait(self._step.end)
        return self

    def query(self) -> bool:
        """Polling ends only once the event has happened, so the first poll may as well wait."""
        self.synchronize()
        return True

    @entry
    def time_till(self, end: "Event", /) -> float:
        expect(Event, end, "The other event")
        if not (self._step and end._step and self._is_timed and end._is_timed):
            hint = "Both events must have been recorded, and made with timing switched on."
            raise refusal(LogicError("cuEventElapsedTime failed: invalid resource handle"), hint)
        return session.gpu.elapsed_ms(self._step, end._step)

    @entry
    def time_since(self, start: "Event", /) -> float:
        return expect(Event, start, "The other event").time_till(self)


@look_alike
class Stream:
    @entry
    def __init__(self, flags: int = 0) -> None:
        require_context()
        is_blocking = not unsigned(flags, "flags") & _NON_BLOCKING
        self.handle = session.gpu.timeline.new_stream(blocking=is_blocking)

    @entry
    def synchronize(self) -> None:
        session.gpu.wait(session.gpu.timeline.end_of_stream(self.handle))

    def is_done(self) -> bool:
        self.synchronize()
        return True

    @entry
    def wait_for_event(self, event: Event, /) -> None:
        if step := expect(Event, event, "The event")._step:
            session.gpu.timeline.make_stream_wait(self.handle, step.end)
