"""The few filters of cupyx.scipy that a stencil can be written with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cupy.array import checked_dtype, ndarray
from grader.vgpu.frontends.cupy.operation import Operation
from grader.vgpu.frontends.cupy.session import Refusal, entry, unsupported_type

# What np.pad calls each way to go on past the edge.
_EDGES: dict[str, Any] = {
    "constant": "constant",
    "fill": "constant",
    "nearest": "edge",
    "mirror": "reflect",
    "reflect": "symmetric",
    "symm": "symmetric",
    "wrap": "wrap",
}


def _correlated(cells: Any, weights: Any, margins: Any, edge: Any, outside: Any) -> NDArray[Any]:
    if not isinstance(edge, str) or edge not in _EDGES:
        raise Unsupported(f"a filter of cupyx.scipy with the edge mode {edge!r}")
    if cells.ndim != weights.ndim:
        raise ValueError("The weights must have as many axes as the input")
    options = {"constant_values": outside} if _EDGES[edge] == "constant" else {}
    padded = np.pad(cells.astype(np.result_type(cells, float)), margins, _EDGES[edge], **options)
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape)
    total = np.zeros(windows.shape[: cells.ndim], np.result_type(padded, weights))
    for place in zip(*np.nonzero(weights), strict=True):
        total += weights[place] * windows[(..., *place)]
    return total


def _run(name: str, compute: Any, arrays: list[Any], output: Any, taps: Any) -> Any:
    for array in arrays:
        if not isinstance(array, ndarray):
            raise unsupported_type(array)
    out = output if isinstance(output, ndarray) else None
    dtype = arrays[0].dtype if output is None else checked_dtype(getattr(out, "dtype", output))
    return Operation(
        f"cupyx_scipy_{name}",
        lambda values, _: compute(*values).astype(dtype),
        arrays,
        arithmetic=lambda result: result.size * taps(),
        out=(out,),
    ).run()


def _image_filter(name: str, is_flipped: bool) -> Any:
    def function(
        input: Any,
        weights: Any,
        output: Any = None,
        mode: Any = "reflect",
        cval: float = 0.0,
        origin: Any = 0,
        axes: Any = None,
    ) -> Any:
        if np.any(origin) or axes is not None:
            raise Unsupported(f"the options origin and axes of cupyx.scipy.ndimage.{name}")

        def compute(cells: Any, taps: Any) -> Any:
            margins = [(n // 2, (n - 1) // 2)[:: -1 if is_flipped else 1] for n in taps.shape]
            return _correlated(cells, np.flip(taps) if is_flipped else taps, margins, mode, cval)

        return _run(name, compute, [input, weights], output, lambda: weights.size)

    return entry(function)


@entry
def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: float = 0.0, *, axes: Any = None
) -> Any:
    if axes is not None:
        raise Unsupported("the option axes of cupyx.scipy.ndimage.laplace")

    def compute(cells: Any) -> Any:
        distance = np.abs(np.indices((3,) * cells.ndim) - 1).sum(axis=0)
        weights = (distance == 1) - 2 * cells.ndim * (distance == 0)
        return _correlated(cells, weights, 1, mode, cval)

    return _run("laplace", compute, [input], output, lambda: 2 * input.ndim + 1)


def _signal_filter(name: str, is_flipped: bool) -> Any:
    def function(
        in1: Any, in2: Any, mode: Any = "full", boundary: Any = "fill", fillvalue: float = 0
    ) -> Any:
        if mode not in ("full", "same", "valid"):
            raise Refusal(ValueError("mode must be 'full', 'same' or 'valid'"))

        def compute(cells: Any, taps: Any) -> Any:
            if cells.ndim != 2:
                raise ValueError(f"{name} inputs must both be 2-D arrays")
            if mode == "valid" and np.any(np.less(cells.shape, taps.shape)):
                raise Unsupported(f"cupyx.scipy.signal.{name} with the smaller array first")
            margins = [
                {"full": (n - 1,) * 2, "same": (n // 2, (n - 1) // 2), "valid": (0, 0)}[mode]
                for n in taps.shape
            ]
            if is_flipped:
                return _correlated(cells, np.flip(taps), margins, boundary, fillvalue)
            return _correlated(cells, taps.conj(), [m[::-1] for m in margins], boundary, fillvalue)

        dtype = np.result_type(*(getattr(array, "dtype", float) for array in (in1, in2)))
        return _run(name, compute, [in1, in2], dtype, lambda: in2.size)

    return entry(function)


NAMES = {
    "cupyx.scipy.ndimage.convolve": _image_filter("convolve", is_flipped=True),
    "cupyx.scipy.ndimage.correlate": _image_filter("correlate", is_flipped=False),
    "cupyx.scipy.ndimage.laplace": laplace,
    "cupyx.scipy.signal.convolve2d": _signal_filter("convolve2d", is_flipped=True),
    "cupyx.scipy.signal.correlate2d": _signal_filter("correlate2d", is_flipped=False),
}
