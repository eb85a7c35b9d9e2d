"""The public API: `grade` for notebooks (docs/report.md), and assertions (docs/assignments.md)."""

from importlib import import_module
from typing import Any

# Loaded on first use: the worker and `grade --help` import this package too.
_HOMES = {
    "assert_close": "assertions.comparison",
    "assert_equal": "assertions.comparison",
    "CostLimit": "assertions.speed",
    "KnownMistake": "diagnosis.known_mistakes",
    "assert_tuple": "assertions.comparison",
    "assert_inputs_unchanged": "assertions.comparison",
    "assert_new_array": "assertions.comparison",
    "assert_covers": "assertions.coverage",
    "assert_computed_on_device": "assertions.method",
    "assert_own_kernel": "assertions.method",
    "assert_parallel": "assertions.method",
    "assert_no_more_copies": "assertions.traffic",
    "assert_no_more_bytes": "assertions.traffic",
    "assert_zero_copy": "assertions.traffic",
    "watch_threads": "assertions.threads",
    "assert_threaded": "assertions.threads",
    "assert_vectorised": "assertions.threads",
    "assert_cost": "assertions.costs",
    "assert_in_bounds": "assertions.safety",
    "assert_initialised": "assertions.safety",
    "assert_synchronised": "assertions.safety",
    "assert_event_time": "assertions.intervals",
    "confirmed_kernel_ms": "assertions.intervals",
    "assert_minimum_speedup": "assertions.speed",
    "assert_near_reference": "assertions.speed",
}

__all__ = [*_HOMES, "grade"]


def __getattr__(name: str) -> Any:
    if name == "grade":
        return import_module("grader.notebook.entry").grade
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(f"grader.checks.{_HOMES[name]}"), name)
