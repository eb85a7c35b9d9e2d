"""The first code in a sandbox: gives up root, sets limits, then becomes the real command.

Usage: python set_limits.py USER MEMORY_BYTES FILE_BYTES PROCESSES COMMAND...
A USER, MEMORY_BYTES or PROCESSES of 0 leaves that as it is.
"""

import contextlib
import os
import resource
import sys

_STACK_BYTES = 8 << 20


def _limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def _forget_the_shells_limits() -> None:
    for kind in (resource.RLIMIT_AS, resource.RLIMIT_CPU, resource.RLIMIT_NPROC):
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (hard, hard))
    # Each thread takes this much of the memory limit, so more is no better than less.
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    stack = _STACK_BYTES if hard == resource.RLIM_INFINITY else min(_STACK_BYTES, hard)
    resource.setrlimit(resource.RLIMIT_STACK, (stack, hard))


def main() -> None:
    user, memory, file_size, processes = map(int, sys.argv[1:5])
    # When the machine runs out of memory, this should be the first to go.
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    if not os.environ.get("GRADE_IN_PLACE"):
        _forget_the_shells_limits()
    if user:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    # Not the address space: CUDA reserves hundreds of gigabytes of that.
    if memory:
        _limit(resource.RLIMIT_DATA, memory)
    _limit(resource.RLIMIT_FSIZE, file_size)
    _limit(resource.RLIMIT_CORE, 0)
    if processes:
        _limit(resource.RLIMIT_NPROC, processes)
    os.execvp(sys.argv[5], sys.argv[5:])


if __name__ == "__main__":
    main()
