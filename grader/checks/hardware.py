"""This machine's GPU: whether there is one, and whose turn it is."""

import ctypes
import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LOCKS = Path("/tmp")  # not TMPDIR, which differs between users and jobs
_POLL_SECONDS = 0.005
MAX_WAIT_SECONDS = 300  # the holder may have been suspended


def gpu_problem() -> str | None:
    """Why no NVIDIA GPU can be used, or None. Asks the driver, and makes no context."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver"
    cards = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(cards)) or not cards.value:
        return "the NVIDIA driver finds no GPU"
    return None


@contextmanager
def holding_card(*, alone: bool, unless: threading.Event | None = None) -> Iterator[None]:
    """Gradings on one machine take turns to time, and keep off the card while another does.

    The wait for a turn ends early if `unless` is set.
    """
    import fcntl  # not on Windows, where there is no card to hold

    card = hashlib.sha256(os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].encode())
    path = _LOCKS / f"grade-card-{card.hexdigest()[:12]}.lock"
    with ExitStack() as stack:
        # Without the lock, a shared card is still noticed.
        with suppress(OSError):
            flags = os.O_RDONLY | os.O_NOFOLLOW | (0 if path.exists() else os.O_CREAT)
            descriptor = os.open(path, flags, 0o444)
            stack.callback(os.close, descriptor)
            with suppress(PermissionError):  # then another user has done it
                os.fchmod(descriptor, 0o444)
            due, stop = time.monotonic() + MAX_WAIT_SECONDS, unless or threading.Event()
            while time.monotonic() < due:
                try:
                    fcntl.flock(
                        descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB
                    )
                    break
                except BlockingIOError:
                    if stop.wait(_POLL_SECONDS):
                        break
        yield
