"""A place for one submission's workers. The first can start before the submission is known."""

import secrets
import shutil
import tempfile
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path

from grader.model.errors import GraderFault
from grader.model.limits import Limits
from grader.model.messages import DeviceKind
from grader.sandbox.base import Sandbox, stage_worker, write_readable
from grader.sandbox.cache import Shelf, digest
from grader.sandbox.connection import Connection
from grader.sandbox.output import Output


@dataclass(frozen=True)
class Plan:
    sandbox: Sandbox
    device: DeviceKind
    limits: Limits
    hidden: tuple[Path, ...]
    threads: int = 1
    shown: tuple[Path, ...] = ()
    scrubs_heap: bool = False


class Station:
    """Machine code that a worker built before any student's code ran is kept for all workers.

    What it built later could be forged, so it is kept only for the very same files.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._stage = Path(tempfile.gettempdir(), f"grade-stage-{secrets.token_hex(8)}")
        # In this order, unlike TemporaryDirectory's, Ctrl-C at no moment leaves the folder behind.
        self._removal = weakref.finalize(self, shutil.rmtree, self._stage, ignore_errors=True)
        self._stage.mkdir(mode=0o700)
        self._connections: list[Connection] = []
        self._common = Shelf("runtime")
        self._own: Shelf | None = None
        self._lock = threading.Lock()
        self._is_closed = False
        stage_worker(self._stage)
        write_readable(self._stage / "submission", {})
        write_readable(self._stage / "cache", self._common.read())

    @property
    def outputs(self) -> list[Output]:
        return [connection.output for connection in self._connections]

    def place(self, files: dict[str, bytes]) -> None:
        write_readable(self._stage / "submission", files)
        self._own = Shelf(digest(part for name in files for part in (name.encode(), files[name])))
        write_readable(self._stage / "cache", self._own.read())

    def twin(self, plan: Plan) -> "Station":
        """Another for the same files, which need not compile again what this one has."""
        twin = Station(plan)
        for connection in self._connections:
            write_readable(twin._stage / "cache", connection.built)
        return twin

    def worker(self) -> Connection:
        """The running one, or else a new one. Returns at once, so that it can start meanwhile."""
        with self._lock:
            if self._is_closed:
                raise GraderFault("The grading has ended.")
            if not (self._connections and self._connections[-1].is_open):
                plan = self.plan
                for ended in self._connections[-1:]:  # so that a crash costs no second compile
                    write_readable(self._stage / "cache", ended.built)
                started = Connection(
                    plan.sandbox,
                    self._stage,
                    plan.device,
                    plan.limits,
                    plan.hidden,
                    plan.threads,
                    shown=plan.shown,
                    scrubs_heap=plan.scrubs_heap,
                )
                self._connections.append(started)
            return self._connections[-1]

    def stop_worker(self) -> None:
        for connection in self._connections:
            connection.close()

    def close(self) -> None:
        with self._lock:
            connections = [] if self._is_closed else self._connections  # shelved only once
            self._is_closed = True
        try:
            self.stop_worker()
            for connection in connections:
                self._common.add(connection.built_at_start)
                if self._own:
                    self._own.add(connection.built)
        finally:
            shutil.rmtree(self._stage, ignore_errors=True)
            self._removal.detach()
