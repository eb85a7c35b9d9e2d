"""Finds the arithmetic that does not reach the answer, such as a self-check, and counts the rest.

The function is called again for each site, with the results there changed in their last place.
"""

import io
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import msgspec

from grader.model import wire
from grader.model.messages import Call, Reply
from grader.model.trace import CpuWork
from grader.worker.devices import numba_bounds
from grader.worker.threads import work_counter
from grader.worker.threads.work_counter import Site

_MAX_TRIALS = 24
_NEGLIGIBLE = 0.005  # of the instructions

Function = Callable[..., Any]
_plain: tuple[Function, list[Site]] | None = None  # without bounds checks, and its count


def count_again(
    request: Call, function: Function, arguments: tuple[Any, ...], reload: Callable[[], Function]
) -> object:
    """To follow a watched call. The fields of a CpuWork, or False if that call's count stands.

    An `unchecked` call leaves out the extras of the last count. A `strong` one is a new count of
    Numba's code as it is without our checks of its indices, which keep it from using SIMD.
    """
    global _plain
    if request.disturb == "unchecked":
        if _plain and _plain[1] == work_counter.sites():
            with numba_bounds.off():
                return _count_without_extras(_plain[0], arguments)
        return _count_without_extras(function, arguments)
    function(*deepcopy(arguments))  # a new worker has compiled nothing yet
    if not numba_bounds.has_compiled():
        return False
    with numba_bounds.off():
        function, work = reload(), CpuWork()
        function(*deepcopy(arguments))
        with work_counter.counting(work):
            function(*arguments)
    _plain = function, work_counter.sites()
    return msgspec.to_builtins(work)


def _count_without_extras(function: Function, arguments: tuple[Any, ...]) -> object:
    sites = sorted(work_counter.sites(), key=lambda site: -site.instructions)
    if _are_alike(sites):
        return False

    def answer() -> bytes:
        sent = io.BytesIO()
        wire.send(sent, Reply(), function(*deepcopy(arguments)))
        return sent.getvalue()

    expected, extras, does_any_reach = answer(), [], False
    for site in sites[:_MAX_TRIALS]:
        if _reaches(site, answer, expected):
            does_any_reach = True
        else:
            extras.append(site)
        if does_any_reach and _are_alike([site for site in sites if site not in extras]):
            break
    if not (extras and does_any_reach):  # a compensated sum undoes every change
        return False
    work = CpuWork()
    with work_counter.counting(work, left_out=extras):
        function(*arguments)
    return msgspec.to_builtins(work)


def _are_alike(sites: list[Site]) -> bool:
    """All with SIMD or all without, and all in several threads or all in one."""
    kinds: Counter[tuple[bool, bool]] = Counter()
    for site in sites:
        kinds[2 * site.wide > site.instructions, site.threads.bit_count() > 1] += site.instructions
    return sum(count > _NEGLIGIBLE * kinds.total() for count in kinds.values()) < 2


def _reaches(site: Site, answer: Callable[[], bytes], expected: bytes) -> bool:
    try:
        with work_counter.perturbing(site):
            return answer() != expected
    except Exception:  # a self-check that allows no difference at all
        return True
