"""Keeps one core busy."""

import os
import time


def spin(core, seconds):
    os.sched_setaffinity(0, [core])
    due = time.process_time() + seconds
    while time.process_time() < due:
        pass
