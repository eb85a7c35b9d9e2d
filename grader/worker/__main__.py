"""Usage: python -m grader.worker DEVICE FOLDER. Speaks on standard input and output."""

import gc
import multiprocessing.context
import os
import sys
from pathlib import Path
from typing import IO


def _claim_channel() -> tuple[IO[bytes], IO[bytes]]:
    """Move the channel out of the way, so that `print` and `input` cannot reach it."""
    requests, replies = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)

    def disconnect() -> None:
        os.dup2(nothing, requests)
        os.dup2(nothing, replies)

    os.register_at_fork(after_in_child=disconnect)
    return os.fdopen(requests, "rb"), os.fdopen(replies, "wb")


def _fork_by_default() -> None:
    """From Python 3.14 on, a child of `multiprocessing` would start anew, without our device."""
    # Not set_start_method, which the program could then not call itself.
    contexts = vars(multiprocessing.context)
    contexts["_default_context"]._default_context = contexts["_concrete_contexts"]["fork"]


def main() -> None:
    device, folder = sys.argv[1:]
    requests, replies = _claim_channel()
    _fork_by_default()
    gc.disable()  # until the libraries are loaded
    from grader.worker.server import serve  # late: libraries may print as they load

    serve(device, Path(folder), requests, replies)
    os._exit(0)  # not waiting for the student's threads and exit handlers


main()
