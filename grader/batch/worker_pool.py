"""The cluster's workers, and the jobs that are running on them.

A new worker first describes its machine. Each of its cards, or the host if it has none, must then
pass a probe, which is a grading of the reference solution. Only then does it get students' work.
Callbacks run inside `wait`, on the caller's thread, so nothing here needs a lock.
"""

import queue
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from grader.batch import machine, retries, scheduling
from grader.batch.cluster import ClusterClient
from grader.batch.job import Job, Outcome
from grader.batch.machine import Machine
from grader.batch.scheduling import Capacity, Slot
from grader.model.errors import GraderFault, UsageError

_POLL_SECONDS = 1
_PROBE_ATTEMPTS = 2


@dataclass
class _Probe:
    """Of one card, or of a host that has none."""

    attempts: int = 0
    is_running: bool = False
    has_passed: bool = False
    problem: Exception | None = None


@dataclass
class _Worker:
    threads: int
    machine: Machine | None = None
    problem: Exception | None = None


@dataclass(eq=False)
class _Task:
    slot: Slot
    on_done: Callable[[Any], None]  # gets the value, or an exception
    future: Any


class WorkerPool:
    """Tasks are pinned to workers, because Dask knows nothing of probes or of cards."""

    def __init__(self, cluster: ClusterClient, probe: Job, warn: Callable[[str], None]) -> None:
        """`probe` is a job for a reference solution, with the batch's options."""
        self.possible = 0.0  # the assignment's points, once a probe has passed
        self._cluster = cluster
        self._probe_job = probe
        self._warn = warn
        self._workers: dict[str, _Worker] = {}  # by address
        self._probes: dict[tuple[str, str], _Probe] = {}  # by host and card
        self._tasks: set[_Task] = set()
        self._ended: queue.SimpleQueue[_Task] = queue.SimpleQueue()
        self._polled_at = 0.0
        self._had_workers_at = time.monotonic()

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    @property
    def activity(self) -> str:
        if not self._workers:
            return "Waiting for a worker"
        return "Grading" if self.possible else "Trying the reference"

    @property
    def may_have_cards(self) -> bool:
        """True also while no worker is ready yet."""
        capacities = self._capacities()
        return not capacities or any(capacity.cards for capacity in capacities)

    def free_slot(self, *, with_card: bool) -> Slot | None:
        taken = [task.slot for task in self._tasks]
        return scheduling.free_slot(self._capacities(), taken, with_card=with_card)

    def start(self, slot: Slot, submission: bytes, on_done: Callable[[Outcome], None]) -> None:
        def deliver(value: Outcome | Exception) -> None:
            on_done(value if isinstance(value, Outcome) else Outcome(fault=str(value)))

        found = self._workers[slot.address].machine
        assert found
        device = "gpu" if slot.card else self._probe_job.device.replace("gpu", "auto")
        job = replace(
            self._probe_job,
            submission=submission,
            sandbox=found.sandbox,
            card=slot.card,
            device=device,
        )
        self._submit(slot, deliver, machine.run_job, job)

    def wait(self) -> None:
        """Until a task ends, or for a moment. Raises if the batch cannot go on."""
        if time.monotonic() - self._polled_at > _POLL_SECONDS:
            self._poll_workers()
        self._start_probes()
        try:
            task = self._ended.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            return
        if task in self._tasks:
            try:
                value = task.future.result(timeout=60)
            except Exception as error:
                value = error
            self._end(task, value)
        self._require_usable()

    def _submit(self, slot: Slot, on_done: Callable[[Any], None], *call: Any) -> None:
        future = self._cluster.client.submit(*call, workers=[slot.address], pure=False)
        task = _Task(slot, on_done, future)
        self._tasks.add(task)
        future.add_done_callback(lambda _: self._ended.put(task))

    def _end(self, task: _Task, value: object) -> None:
        self._tasks.remove(task)
        task.future.release()
        task.on_done(value)

    def _poll_workers(self) -> None:
        try:
            present = self._cluster.client.nthreads()
        except Exception as error:
            raise GraderFault(f"The scheduler does not answer: {error}") from error
        self._polled_at = time.monotonic()
        self._workers = {key: value for key, value in self._workers.items() if key in present}
        for task in [task for task in self._tasks if task.slot.address not in present]:
            self._end(task, GraderFault("The worker was lost."))
        for address in present.keys() - self._workers.keys():
            self._workers[address] = _Worker(present[address])
            options = self._probe_job.sandbox, self._probe_job.device
            record = partial(self._record_machine, address)
            self._submit(Slot(address), record, machine.describe, *options)
        if present:
            self._had_workers_at = self._polled_at
        else:
            self._cluster.require_future_worker(self._polled_at - self._had_workers_at)

    def _record_machine(self, address: str, found: Machine | Exception) -> None:
        if not (worker := self._workers.get(address)):
            return
        if isinstance(found, UsageError):
            worker.problem = found
        elif isinstance(found, Exception):
            worker.problem = UsageError(f"It cannot run grade[batch]: {found!r}")
        elif found.code != machine.code_hash():
            worker.problem = UsageError(f"{found.host} has another version of grade installed.")
        else:
            worker.machine = found
        if worker.problem and len(self._workers) > 1:
            self._warn(f"The worker {address} is not used. {worker.problem}")

    def _probes_of(self, worker: _Worker) -> dict[str, _Probe]:
        found = worker.machine
        places = [(found.host, card) for card in found.slots or [""]] if found else []
        return {place[1]: self._probes.setdefault(place, _Probe()) for place in places}

    def _start_probes(self) -> None:
        for address, worker in self._workers.items():
            for card, probe in self._probes_of(worker).items():
                if not (probe.is_running or probe.has_passed or probe.problem):
                    probe.is_running, slot = True, Slot(address, card)
                    record = partial(self._record_probe, probe, slot)
                    self.start(slot, self._probe_job.submission, record)

    def _record_probe(self, probe: _Probe, slot: Slot, outcome: Outcome) -> None:
        probe.is_running = False
        if not (worker := self._workers.get(slot.address)) or not worker.machine:
            return
        probe.attempts += 1
        if not (problem := retries.probe_problem(outcome)):
            probe.has_passed, self.possible = True, retries.result_of(outcome).possible
        elif outcome.usage_error:
            probe.problem = UsageError(problem)
        elif probe.attempts == _PROBE_ATTEMPTS:
            place = f"{worker.machine.host} {slot.card}".strip()
            advice = "\nTo grade without the GPU, give --device virtual." if slot.card else ""
            text = f"The reference solution does not pass on {place}. {problem}"
            probe.problem = GraderFault(text + advice)
            if len(self._probes) > 1:
                self._warn(f"{text} Nothing is graded there.")

    def _capacities(self) -> list[Capacity]:
        """A machine that is being probed takes no jobs, since the probe also times its CPU."""
        capacities = []
        for address, worker in self._workers.items():
            probes = self._probes_of(worker)
            passed = [card for card, probe in probes.items() if probe.has_passed]
            is_decided = all(probe.has_passed or probe.problem for probe in probes.values())
            if worker.machine and passed and is_decided:
                cards = {card: worker.machine.slots[card] for card in passed if card}
                capacities.append(Capacity(address, worker.threads, cards))
        return capacities

    def _require_usable(self) -> None:
        """Raises if every card has failed, or, where there are no cards, every worker."""
        problems: dict[bool, list[Exception | None]] = {False: [], True: []}
        for worker in self._workers.values():
            problems[False] += [] if worker.machine else [worker.problem]
            for card, probe in self._probes_of(worker).items():
                problems[bool(card)].append(probe.problem)
        deciding = problems[True] or problems[False]
        if deciding and all(deciding) and (first := deciding[0]):
            raise first
