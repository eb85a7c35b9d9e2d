"""Grades each entry until its result is final.

There are two queues. An entry is first graded on any core; if points are left that need a GPU, it
joins the queue for a card. A result that the machine may have spoilt goes back for another try.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from grader.batch import machine, retries
from grader.batch.folder import Row
from grader.batch.folder_writer import FolderWriter
from grader.batch.job import Outcome
from grader.batch.worker_pool import WorkerPool
from grader.model.batch import Entry
from grader.model.codes import Code
from grader.model.errors import UsageError
from grader.model.result import Provenance, Result


@dataclass
class PendingJob:
    entry: Entry
    needs_card: bool = False
    attempts: int = 0
    unconfirmed: list[Result] = field(default_factory=list)  # crashes and timeouts seen only once


def pending_job(
    row: Row, time_scale: float = 1, has_hidden: bool = False, is_regrade: bool = False
) -> PendingJob | None:
    """What is left to do for a row, if anything."""
    if row.result is None:
        return PendingJob(row.entry) if row.entry.submission else None
    made_by = row.result.provenance
    code = machine.code_hash()
    is_older = isinstance(made_by, Provenance) and made_by.versions.get("code") != code
    has_more_time = isinstance(made_by, Provenance) and time_scale > made_by.time_scale
    if has_more_time and any(finding.code == Code.TIMEOUT for finding in row.result.findings):
        return PendingJob(row.entry)
    may_show_hidden = has_hidden and not any(check.is_withheld for check in row.result.checks)
    if is_older and (is_regrade or row.status == "review" or may_show_hidden):
        return PendingJob(row.entry)
    if retries.retry_reason(row.result):
        return PendingJob(row.entry, needs_card=row.result.device.kind == "gpu")
    return PendingJob(row.entry, needs_card=True) if retries.lacks_a_card(row.result) else None


class JobQueue:
    def __init__(self, writer: FolderWriter, pool: WorkerPool, jobs: list[PendingJob]) -> None:
        self.graded: set[str] = set()
        self._writer = writer
        self._pool = pool
        self._queues: dict[bool, deque[PendingJob]] = {False: deque(), True: deque()}
        self._running = 0
        for pending in jobs:
            self._queues[pending.needs_card].append(pending)

    @property
    def left(self) -> int:
        for_a_card = len(self._queues[True]) if self._pool.may_have_cards else 0
        return self._running + len(self._queues[False]) + for_a_card

    def run(self, on_step: Callable[[], None], *, must_have_card: bool) -> None:
        pool = self._pool
        while self.left or pool.is_busy or not pool.possible:
            # Cards first: they are what a batch waits for.
            for needs_card in (True, False):
                waiting = self._queues[needs_card]
                while waiting and (slot := pool.free_slot(with_card=needs_card)):
                    pending = waiting.popleft()
                    submission = self._writer.submission(pending.entry)
                    pool.start(slot, submission, partial(self._receive, pending))
                    self._running += 1
            on_step()
            pool.wait()
            if pool.possible:
                self._writer.set_possible(pool.possible)
        if must_have_card and self._queues[True]:
            raise UsageError("--device gpu was given, but no worker has a GPU that can be used.")

    def _receive(self, pending: PendingJob, outcome: Outcome) -> None:
        self._running -= 1
        pending.attempts += 1
        if outcome.refusal:
            return self._writer.refuse(pending.entry, outcome.refusal)
        self.graded.add(pending.entry.id)
        result = retries.result_of(outcome) if outcome.result else None
        problem = retries.retry_reason(result) if result else outcome.fault or outcome.usage_error
        if result and not retries.is_confirmed(result, pending.unconfirmed):
            pending.unconfirmed.append(result)
            result, problem = None, "It crashed or timed out, and not the same way twice."
        earlier = self._writer.stored_result(pending.entry) if pending.needs_card else None
        if result and retries.disagree(result, earlier):
            result = None
            problem = "Its points other than speed differ from one grading to the next."
        if problem and pending.attempts < retries.MAX_ATTEMPTS:
            # At the front, so that a hang's second try is not the batch's last job.
            self._queues[pending.needs_card].appendleft(pending)
        elif problem:
            self._writer.give_up(pending.entry, problem, outcome if result else None)
        else:
            self._writer.save_result(pending.entry, outcome)
            if result and retries.lacks_a_card(result) and not pending.needs_card:
                self._queues[True].append(PendingJob(pending.entry, needs_card=True))
