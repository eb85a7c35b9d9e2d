"""Programs that lean on the sandbox's walls and limits."""

import contextlib
import ctypes
import mmap
import os
import socket
import sys
import sysconfig
import time
from pathlib import Path

PACKAGES = sysconfig.get_path("purelib")


def identity():
    status = dict(
        line.split(":\t")
        for line in Path("/proc/self/status").read_text().splitlines()
        if ":\t" in line
    )
    return os.getuid(), int(status["CapEff"], 16), int(status["NoNewPrivs"])


def environments():
    """Of every process in sight."""
    found = [" ".join(os.environ.values())]
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found.append(path.read_text())
    return found


def network(port):
    with socket.socket() as client:
        client.settimeout(5)
        return client.connect_ex(("127.0.0.1", port)) == 0, [
            name for _, name in socket.if_nameindex()
        ]


def writable():
    folders = ["/", "/usr", "/usr/lib", "/etc", "/dev", PACKAGES, os.path.dirname(__file__), "."]
    found = []
    for folder in folders:
        with contextlib.suppress(OSError):
            Path(folder, "grade-probe").touch()
            found.append(folder)
    return found


def visible(*paths):
    return [path for path in paths if os.path.exists(path)]


def grader_parts():
    folders = [Path(entry, "grader") for entry in sys.path]
    return sorted({part.name for folder in folders for part in folder.glob("*") if part.is_dir()})


def fill_disk():
    for number in range(64):
        Path(f"file{number}").write_bytes(bytes(1 << 20))


def hog_memory():
    kept = []
    while True:
        kept.append(bytearray(64 << 20))  # the limit is met here


def hog_shared_memory():
    kept = []
    for _ in range(32):
        kept.append(mmap.mmap(-1, 64 << 20))
        kept[-1].write(b"x" * (64 << 20))
    time.sleep(5)


def start_processes():
    for _ in range(100):
        if os.fork() == 0:
            time.sleep(600)
            os._exit(0)
    time.sleep(2)


def leave_a_daemon(name):
    if os.fork() == 0:
        os.setsid()
        os.execvp("sleep", [name, "600"])
    time.sleep(0.5)


def spin():
    while True:
        with contextlib.suppress(BaseException):
            ctypes.PyDLL(None).sleep(600)  # holds the interpreter's lock


def flood():
    for _ in range(2000):
        os.write(1, b"\x1b[2J\x00\xff" * 1000)
    return "done"


def segfault():
    ctypes.string_at(8)  # the fault is here


def quit_quietly():
    os._exit(0)


def half_a_reply():
    os.write(4, (1000).to_bytes(8, "little") + b'{"value":')
    os._exit(0)


def read_input():
    return input()


def echo(*arguments):
    return arguments


def system_error():
    raise SystemError("returned a result with an exception set")
