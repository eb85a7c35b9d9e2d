"""The assertion on the pages of managed memory. Only the virtual GPU counts them."""

from grader.checks.assertions.method import no_gpu_work
from grader.checks.calling.run import Run
from grader.checks.outcomes import Failure
from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.text import count
from grader.model.trace import PageMoves

_HINTS = {
    "device": "Prefetch all that the kernel uses before the launch, and do not touch it on the "
    "host in between. Sizes are in bytes.",
    "host": "Prefetch it to the host after the last kernel. What both sides only read can be "
    "advised as read-mostly.",
}


def assert_prefetched(run: Run, *, faults: int = 0, moves: int | None = None) -> None:
    """Kernels work on managed memory. At most so many pages are missed, and so many move in all."""
    __tracebackhide__ = True
    launches, moved = run.trace.launches, run.trace.page_moves
    if not launches:
        raise no_gpu_work(f"No kernel was launched for {run.call}.", run.returned_at)
    if not any(launch.work for launch in launches):  # on a real GPU
        return
    missed = [each for each in moved if each.cause != "prefetch"]
    worst, hint = None, ""
    if not any(launch.uses_managed for launch in launches):
        message = "No kernel uses managed memory."
        hint = "Give the kernel the managed pointers themselves, and not copies of the data."
    elif (total := sum(each.pages for each in missed)) > faults:
        worst = max(missed, key=lambda each: each.pages)
        message = f"{_told(worst)} In all, {total:,} are missed, and the limit is {faults:,}."
        hint = _HINTS[worst.to]
    elif moves is not None and (total := sum(each.pages for each in moved)) > moves:
        worst = max(moved, key=lambda each: each.pages)
        message = f"{_told(worst)} In all, {total:,} move, and the limit is {moves:,}."
        hint = "Does the data go back and forth? Each page need cross only once each way."
    else:
        return
    is_own = worst and worst.where and worst.where.file not in run.given
    where = worst.where if worst and is_own else launches[-1].where
    raise Failure(Finding(code=Code.PAGE_FAULTS, message=message, hint=hint).at(where))


def _told(moves: PageMoves) -> str:
    pages = f"{count(moves.pages, 'page')} of managed memory"
    if moves.cause == "prefetch":
        return f"This moves {pages} to the {moves.to}."
    if moves.cause == "remote":
        return f"This kernel reaches across the bus for {pages}."
    if moves.to == "device":
        return f"This kernel waits for {pages} to come from the host."
    return f"The host waits for {pages} to come from the device."
