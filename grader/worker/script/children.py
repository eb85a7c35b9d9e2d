"""Lets a script's child processes use the virtual GPU, and hears what they do with it."""

import multiprocessing.context
import os
import tempfile

import msgspec

from grader.model.finding import Finding
from grader.model.trace import AnyOperation
from grader.vgpu.driver.gpu import VirtualGpu


class _Note(msgspec.Struct):
    finding: Finding | None = None
    operation: AnyOperation | None = None


class Children:
    """Each child gets its own copy of the device, so every way of starting one becomes a fork."""

    def __init__(self, gpu: VirtualGpu) -> None:
        self._gpu = gpu
        self._notes = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        contexts = vars(multiprocessing.context)["_concrete_contexts"]
        contexts |= dict.fromkeys(contexts, contexts["fork"])
        os.register_at_fork(after_in_child=self._tell_parent)

    def gather(self) -> None:
        """Tell of their findings and operations as of the parent's."""
        self._notes.seek(0)
        *whole, _ = self._notes.read().split(b"\n")
        for note in (msgspec.json.decode(line, type=_Note) for line in whole):
            if note.finding:
                self._gpu.report(note.finding)
            if note.operation:
                self._gpu.timeline.listener(note.operation)

    def _tell_parent(self) -> None:
        self._gpu.on_finding(lambda finding: self._write(_Note(finding=finding)))
        self._gpu.timeline.listener = lambda operation: self._write(_Note(operation=operation))

    def _write(self, note: _Note) -> None:
        self._notes.write(msgspec.json.encode(note) + b"\n")
