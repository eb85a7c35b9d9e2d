"""Whether this machine gives a worker less than its limits promise. A crash is then our fault."""

from grader.model.limits import Limits
from grader.sandbox.base import MEGABYTE

_CPU_LIMITS = 20  # one worker may need this many time limits of CPU time in all
_STACK_MB = 8  # as worker/startup/set_limits.py sets it


def low_limit(limits: Limits) -> str:
    """A hard limit of ours, which a child inherits and cannot raise."""
    import resource  # not on Windows, which has only Docker

    needs = (
        (resource.RLIMIT_AS, "v", limits.memory_mb, MEGABYTE, "MB of address space"),
        (resource.RLIMIT_DATA, "d", limits.memory_mb, MEGABYTE, "MB of memory"),
        (resource.RLIMIT_STACK, "s", _STACK_MB, MEGABYTE, "MB of stack"),
        (resource.RLIMIT_NPROC, "u", limits.processes, 1, "processes"),
        (resource.RLIMIT_CPU, "t", limits.seconds * _CPU_LIMITS, 1, "CPU seconds"),
    )
    for kind, flag, needed, unit, what in needs:
        hard = resource.getrlimit(kind)[1]
        if hard != resource.RLIM_INFINITY and hard < needed * unit:
            return (
                f"This machine allows only {hard / unit:,.0f} {what}, and a submission may use "
                f"{needed:,.0f}. Raise `ulimit -H{flag}`."
            )
    return ""
