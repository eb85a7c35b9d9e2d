"""Ways to take time. Each line on which a time limit should be met says so."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time

_ANSWER = 42


def work(seconds):
    due = time.thread_time() + seconds
    while time.thread_time() < due:
        pass
    return _ANSWER


def endless():
    while True: pass  # here  # noqa: E701  # fmt: skip


def endless_in_threads():
    threads = [threading.Thread(target=endless) for _ in range(3)]
    for thread in threads:
        thread.start()
    endless()


def endless_in_a_child():
    subprocess.run([sys.executable, "-c", "while True: pass"])  # here


def endless_children():
    while True: os.system("true")  # here  # noqa: E701  # fmt: skip


def asleep():
    time.sleep(1000)  # here


def polling():
    while True: time.sleep(0.01)  # here  # noqa: E701  # fmt: skip


def deadlocked():
    lock = threading.Lock()
    with lock, lock:  # here
        pass


def waits_for_all_children():
    if not os.fork():
        os._exit(0)
    os.wait()
    try:
        os.wait()
    except ChildProcessError:
        return _ANSWER


def side_by_side(seconds):
    children = [
        multiprocessing.get_context("fork").Process(target=work, args=[seconds]) for _ in "ab"
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return _ANSWER
