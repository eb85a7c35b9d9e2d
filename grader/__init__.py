"""The public API: `grade` for notebooks (docs/report.md), and assertions (docs/assignments.md)."""

from importlib import import_module
from typing import Any

# Loaded on first use: the worker and `grade --help` import this package too.
_HOMES = {
    "assert_close": "comparison",
    "assert_equal": "comparison",
    "CostLimit": "speed",
    "KnownMistake": "patterns",
    "assert_tuple": "comparison",
    "assert_inputs_unchanged": "comparison",
    "assert_new_array": "comparison",
    "assert_covers": "coverage",
    "assert_computed_on_device": "method",
    "assert_own_kernel": "method",
    "assert_parallel": "method",
    "assert_no_more_copies": "traffic",
    "assert_no_more_bytes": "traffic",
    "assert_zero_copy": "traffic",
    "watch_threads": "threads",
    "assert_threaded": "threads",
    "assert_vectorised": "threads",
    "assert_cost": "costs",
    "assert_in_bounds": "safety",
    "assert_initialised": "safety",
    "assert_synchronised": "safety",
    "assert_event_time": "intervals",
    "confirmed_kernel_ms": "intervals",
    "assert_minimum_speedup": "speed",
    "assert_near_reference": "speed",
}

__all__ = [*_HOMES, "grade"]


def __getattr__(name: str) -> Any:
    if name == "grade":
        return import_module("grader.notebook.entry").grade
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(f"grader.checks.{_HOMES[name]}"), name)
