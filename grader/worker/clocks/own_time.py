"""The time that a process and its descendants would have taken with the machine to themselves.

That is their CPU time, and the time for which all their threads sleep. A wait for a core or for
the disk does not count, and nor does being stopped.

As a program, it keeps the worker's time limit for deadline.py. It is a process of its own, so
that no stuck call and no lock can hold it up. Usage: python -I -S own_time.py PROCESS DESCRIPTOR
"""

import contextlib
import mmap
import os
import signal
import sys
import time

TICK_SECONDS = 0.1
# The numbers that the worker shares with its timekeeper.
ROUND, LIMIT, PAUSES, HAS_ALARM, USED = range(5)
SHARED_BYTES = 5 * 8
PRINT_STACK = signal.SIGRTMIN + 4  # on which the worker prints its stack and ends

_GRACE_SECONDS = 3  # for each signal, before the next is tried
_STATE, _PARENT, _CPU_TICKS = 0, 1, slice(11, 15)  # of /proc/N/stat, after the name
_ASLEEP = (b"S", b"Z", b"X", b"I")


class OwnTime:
    def __init__(self, process: int) -> None:
        self.seconds = 0.0
        self.asleep_seconds = 0.0  # of those
        self._cores = len(os.sched_getaffinity(0))
        self._family = {str(process)}
        self._known = {str(os.getpid())}  # the timekeeper begins as a descendant
        self.restart()

    def restart(self) -> None:
        self.seconds = self.asleep_seconds = 0
        self._cpu, self._looked = self._cpu_seconds(), time.monotonic()

    def look(self, *, counts: bool = True) -> None:
        """To be called at every tick. What the threads do now stands for the time since."""
        cpu, now = self._cpu_seconds(), time.monotonic()
        used, passed = max(cpu - self._cpu, 0), now - self._looked
        self._cpu, self._looked = cpu, now
        if not counts:
            return
        states = [
            fields[_STATE]
            for process in self._family
            for thread in _listed(f"/proc/{process}/task")
            if (fields := _stat(f"{process}/task/{thread}"))
        ]
        # Threads that are ready together would have run side by side.
        self.seconds += used / max(min(states.count(b"R"), self._cores), 1)
        if all(state in _ASLEEP for state in states):
            asleep = min(passed, 2 * TICK_SECONDS)  # the whole machine may have stood still
            self.seconds += asleep
            self.asleep_seconds += asleep

    def _cpu_seconds(self) -> float:
        """That of a child which has ended is added to its parent's."""
        present = set(filter(str.isdigit, _listed("/proc")))
        new = {name: fields[_PARENT] for name in present - self._known if (fields := _stat(name))}
        self._known = present
        self._family &= present
        while children := [name for name in new if new[name].decode() in self._family]:
            self._family.update(children)
            new = {name: new[name] for name in new if name not in children}
        ticks = sum(int(number) for name in self._family for number in _stat(name)[_CPU_TICKS])
        return ticks / os.sysconf("SC_CLK_TCK")


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:  # it has ended
        return []


def _stat(name: str) -> list[bytes]:
    try:
        with open(f"/proc/{name}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()
    except OSError:
        return []


def _keep_time(worker: int, shared: "memoryview[float]") -> None:
    """Raises ProcessLookupError once the worker has gone."""
    clock, timed = OwnTime(worker), 0.0
    while not 0 < shared[LIMIT] <= clock.seconds or shared[ROUND] != timed:
        _tick(worker)
        if shared[ROUND] != timed:
            timed = shared[ROUND]
            clock.restart()
        elif shared[LIMIT]:
            clock.look(counts=not shared[PAUSES])
        shared[USED] = clock.seconds
    how = "asleep" if 2 * clock.asleep_seconds > clock.seconds else "running"
    os.write(2, f"Timeout ({how})!\n".encode())  # for sandbox/exit_cause.py
    for number in (*[signal.SIGALRM] * int(shared[HAS_ALARM]), PRINT_STACK, signal.SIGKILL):
        os.kill(worker, number)
        clock.restart()
        while clock.seconds < _GRACE_SECONDS:
            _tick(worker)
            clock.look()


def _tick(worker: int) -> None:
    time.sleep(TICK_SECONDS)
    os.kill(worker, 0)


def main() -> None:
    worker, descriptor = map(int, sys.argv[1:])
    if not os.fork():  # no child of the worker's, which may wait for all of those
        with contextlib.suppress(OSError):
            _keep_time(worker, memoryview(mmap.mmap(descriptor, SHARED_BYTES)).cast("d"))
    os._exit(0)


if __name__ == "__main__":
    main()
