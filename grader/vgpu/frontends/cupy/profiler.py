"""cupyx.profiler. Marks for a profiler's display do nothing here."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.frontends.cupy import streams
from grader.vgpu.frontends.cupy.device import Device


@dataclass
class Times:
    name: str
    cpu_times: NDArray[np.float64]
    gpu_times: NDArray[np.float64]  # in seconds, by device and repeat

    def to_str(self, show_gpu: bool = False) -> str:
        parts = {"CPU": self.cpu_times} | ({"GPU-0": self.gpu_times} if show_gpu else {})
        means = (f"    {name}: {times.mean() * 1e6:9.3f} us" for name, times in parts.items())
        return f"{self.name:<20}:{' '.join(means)}"

    def __repr__(self) -> str:
        return self.to_str(show_gpu=True)


def benchmark(
    func: Callable[..., Any],
    args: Any = (),
    kwargs: Any = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: Any = None,
) -> Times:
    if not isinstance(args, tuple):
        raise ValueError("`args` should be of tuple type.")
    name, kwargs = name or func.__name__, kwargs or {}
    start, end = streams.Event(), streams.Event()
    for _ in range(n_warmup):
        func(*args, **kwargs)
    streams.get_current_stream().synchronize()
    on_host, on_device = [], []
    due = time.perf_counter() + max_duration
    for _ in range(n_repeat):
        start.record()
        began = time.perf_counter()
        func(*args, **kwargs)
        on_host.append(time.perf_counter() - began)
        end.record()
        end.synchronize()
        on_device.append(streams.get_elapsed_time(start, end) / 1000)
        if time.perf_counter() > due:
            break
    return Times(name, np.array(on_host), np.array([on_device]))


@contextmanager
def time_range(
    message: Any = None, color_id: Any = None, argb_color: Any = None, sync: bool = False
) -> Iterator[None]:
    try:
        yield
    finally:
        if sync:
            Device().synchronize()


def profile() -> Any:
    return time_range()


def ignore(*arguments: object, **options: object) -> None:
    pass
