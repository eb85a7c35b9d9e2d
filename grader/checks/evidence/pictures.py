"""Shrinks arrays to the pictures of a report."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grader.model.evidence import NEAR_LIMIT, NO_NUMBER, TOP_SHADE, ErrorMap, Field, Level
from grader.model.text import plain

MAP_SIDE = 64
FIELD_SIDE = 128


class OfferedField(NamedTuple):
    title: str
    actual: NDArray[Any]
    expected: NDArray[Any]

    @property
    def fits(self) -> bool:
        return all(side <= FIELD_SIDE for side in self.expected.shape)


class Figures:
    """The `figures` fixture."""

    def __init__(self) -> None:
        self.offers: list[OfferedField] = []

    def field(self, title: str, actual: Any, expected: ArrayLike) -> None:
        """OfferedField a two-dimensional answer, to be drawn beside the expected one.

        The report draws one of all the offers. An answer of another form is passed over.
        """
        if isinstance(actual, np.ndarray) and actual.dtype.kind in "fiub" and actual.size:
            expected = np.asarray(expected)
            if actual.ndim == 2 and actual.shape == expected.shape:
                self.offers.append(OfferedField(title, actual, expected))


def field(offer: OfferedField) -> Field:
    rows, columns = (
        np.linspace(0, side - 1, min(side, FIELD_SIDE)).round().astype(int)
        for side in offer.expected.shape
    )
    with np.errstate(all="ignore"):
        actual, expected = (
            array[np.ix_(rows, columns)].astype(float) for array in (offer.actual, offer.expected)
        )
    finite = expected[np.isfinite(expected)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)

    def shades(values: NDArray[Any]) -> bytes:
        with np.errstate(all="ignore"):
            scaled = np.clip((values - low) / (high - low or 1), 0, 1) * TOP_SHADE
        return np.where(np.isfinite(values), scaled.round(), NO_NUMBER).astype(np.uint8).tobytes()

    return Field(
        title=plain(offer.title, 200),
        shape=list(offer.expected.shape),
        columns=len(columns),
        low=low,
        high=high,
        actual=shades(actual),
        expected=shades(expected),
    )


def error_map(call: str, excess: NDArray[Any]) -> ErrorMap | None:
    """`excess` is each cell's error over the limit. A patch shows its worst, so none is lost."""
    if excess.size < 2:
        return None
    levels = (excess > 1).astype(np.uint8)
    levels[excess > NEAR_LIMIT] = Level.FAR
    levels[~np.isfinite(excess)] = Level.MISSING
    patches = levels.reshape(-1, excess.shape[-1])
    for axis, side in enumerate(patches.shape):
        count = min(side, MAP_SIDE)
        patches = np.maximum.reduceat(patches, np.arange(count) * side // count, axis=axis)
    return ErrorMap(
        call=plain(call, 200),
        shape=list(excess.shape),
        wrong=int(np.count_nonzero(levels)),
        rows=["".join(map(str, row)) for row in patches.tolist()],
    )
