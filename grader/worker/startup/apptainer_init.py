"""Process 1 in Apptainer. It adds the walls that Apptainer has no option for.

Usage: python apptainer_init.py SCRATCH_BYTES PROCESSES VARIABLES_AS_JSON COMMAND...
"""

import contextlib
import ctypes
import json
import os
import re
import resource
import select
import sys
import threading
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _REMOUNT, _BIND = 1, 2, 4, 32, 4096
_SET_DUMPABLE, _SET_NO_NEW_PRIVILEGES = 4, 38


def _call(function: str, *arguments: object) -> None:
    if getattr(_LIBC, function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _may_have_namespace() -> bool:
    """Tried in a child, since a site may refuse halfway and there is no way back."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        _own_namespace()
        _call("mount", b"tmpfs", b"/tmp", b"tmpfs", 0, None)
    except OSError:
        os._exit(1)
    os._exit(0)


def _own_namespace() -> None:
    """In it an ordinary user may mount."""
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USERS | _NEW_MOUNTS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _bound_processes(processes: int) -> None:
    """Before Linux 5.14 the limit counted the user's processes outside the namespace too."""
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14):
        with contextlib.suppress(ValueError):  # the site's limit is lower still
            resource.setrlimit(resource.RLIMIT_NPROC, (processes, processes))


def _bound_scratch(size: int) -> None:
    options = f"size={size},mode=1777".encode()
    for folder in (b"/tmp", b"/dev/shm"):
        _call("mount", b"tmpfs", folder, b"tmpfs", _NO_SUID | _NO_DEVICES, options)
    for folder in filter(os.path.ismount, (b"/dev", b"/var/tmp")):
        kept = os.statvfs(folder).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        _call("mount", None, folder, None, _REMOUNT | _BIND | _READ_ONLY | kept, None)


def _end_with_the_grader() -> None:
    """Nobody reads our output once it has died. The kernel then ends every process here."""
    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR)
    watch.poll()
    os._exit(1)


def main() -> None:
    size, processes, variables, *command = sys.argv[1:]
    # Otherwise the scratch folder is Apptainer's own, of the size that the site has set.
    if _may_have_namespace():
        _own_namespace()
        _bound_scratch(int(size))
        _bound_processes(int(processes))
    os.chdir("/tmp")
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)  # so that the worker cannot take us over
    worker = os.fork()
    if worker == 0:
        os.execve(command[0], command, json.loads(variables))
    os.close(0)
    threading.Thread(target=_end_with_the_grader, daemon=True).start()
    while (ended := os.wait())[0] != worker:  # orphans are ours to reap
        continue
    status = os.waitstatus_to_exitcode(ended[1])
    os._exit(128 - status if status < 0 else status)


if __name__ == "__main__":
    main()
