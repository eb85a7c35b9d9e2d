"""Which of CuPy's functions NumPy computes, and how each differs. routines.py reads this."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Each gives a view if it can, and otherwise moves cells.
VIEWS = _set("""
    array_split as_strided atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to diagonal
    dsplit expand_dims flip fliplr flipud hsplit imag ix_ matrix_transpose moveaxis permute_dims
    ravel real reshape rollaxis rot90 sliding_window_view split squeeze swapaxes transpose
    vsplit
""")
MOVES = _set("""
    append choose column_stack compress concat concatenate copy delete diag diagflat dstack extract
    fftshift hstack ifftshift meshgrid pad repeat resize roll row_stack select stack take
    take_along_axis tile tril triu vstack where
""")
# Each moves cells into its first argument.
UPDATES = _set("copyto fill_diagonal place put put_along_axis putmask")
COMPUTES = _set("""
    all allclose alltrue amax amin angle any argmax argmin argpartition argsort argwhere around
    array_equal array_equiv average bincount clip convolve corrcoef correlate count_nonzero cov
    cross cumprod cumsum diag_indices_from diff digitize dot ediff1d einsum flatnonzero gradient
    histogram inner interp intersect1d isclose iscomplex isin isneginf isposinf isreal kron lexsort
    matmul max mean median min nan_to_num nanargmax nanargmin nancumprod nancumsum nanmax nanmean
    nanmedian nanmin nanprod nanstd nansum nanvar nonzero outer partition percentile polyval prod
    ptp quantile ravel_multi_index round searchsorted setdiff1d sort std sum tensordot trace
    trapezoid trapz trim_zeros union1d unique unravel_index unwrap vander var vdot
    cholesky det eigh eigvalsh inv lstsq matrix_power matrix_rank norm pinv qr slogdet solve svd
    fft fft2 fftn ifft ifft2 ifftn irfft irfft2 irfftn rfft rfft2 rfftn
""")
# These take no array.
GENERATES = _set("""
    arange bartlett blackman diag_indices eye fftfreq hamming hanning identity indices kaiser
    linspace logspace rfftfreq tri tril_indices triu_indices
""")

# Besides the first, the parameters that are arrays.
ARRAYS = _set("""
    a a2 a_max a_min ar2 arr arr2 b choicelist choices fp mask src test_elements v val vals values
    weights where x x2 xp y digitize.bins put_along_axis.indices take_along_axis.indices
""")
# Arrays that choose cells.
CONTROLS = _set("condition condlist indices mask where choose.a")

# Where CuPy takes a NumPy array (N), a list (L) or a number (S) for an array: in a function, or in
# one of its parameters. Anywhere else it refuses them.
ACCEPTED = {
    name: kinds
    for kinds, names in {
        "NLS": """allclose append around atleast_1d atleast_2d atleast_3d broadcast_arrays
            extract.condition fill_diagonal.val gradient imag isclose iscomplex isreal place.vals
            polyval.x put.v real resize round tile dstack einsum hstack row_stack vstack""",
        "NL": """average compress.condition cross diag diff fftshift ifftshift ix_ place.mask
            sliding_window_view tril triu unwrap vander""",
        "NS": "diagflat",
        "N": """corrcoef cov intersect1d norm put_along_axis.indices setdiff1d
            take_along_axis.indices unique""",
        "S": """angle array_equiv clip.a_max clip.a_min copyto.src copyto.where isneginf isposinf
            kron nan_to_num putmask.values searchsorted.v where.x where.y""",
    }.items()
    for name in names.split()
} | {"put_along_axis.values": "NLS"}
# Given a NumPy array, these only call its methods, and so answer on the host.
DEFERS = _set("""
    amax amin argpartition argsort copy diagonal flip fliplr flipud matrix_transpose max mean min
    partition prod ravel repeat reshape rot90 sort squeeze std sum swapaxes trace transpose
    unravel_index var
""")
# The result's axes lie in memory as the argument's do.
KEEPS_ORDER = _set("copy pad roll")
# The host waits, to learn the size of the result.
WAITS = _set("argwhere bincount compress extract flatnonzero nonzero unique")


def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("Must provide both 'x' and 'y' or neither.")
    return np.nonzero(condition) if x is None else np.where(condition, x, y)


def _take(a: Any, indices: Any, axis: Any = None) -> Any:
    return np.take(a, indices, axis, mode="wrap")


def _put(a: Any, ind: Any, v: Any, mode: Any = "wrap") -> None:
    np.put(a, ind, v, mode)


def _place(arr: Any, mask: Any, vals: Any) -> None:
    np.place(arr, mask, np.asarray(vals, arr.dtype))


def _unravel_index(indices: Any, dims: Any, order: Any = "C") -> Any:
    return tuple(part.astype(indices.dtype) for part in np.unravel_index(indices, dims, order))


def _matmul_of_two(first: Any, second: Any, **options: Any) -> Any:
    return np.matmul(first, second, **options)


def _pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    if mode == "median":
        raise ValueError("mode 'median' is not supported")
    return np.pad(array, pad_width, mode, **options)


def _arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    bounds = [np.asarray(bound).item() for bound in (start, stop, step)]
    return np.arange(*bounds, dtype=dtype)


def _reshape(a: Any, newshape: Any, order: Any = "C", copy: Any = None) -> Any:
    if copy is None:
        return np.reshape(a, newshape, order=order)
    # NumPy 2.0 has no such parameter.
    result = np.reshape(np.array(a, order="K") if copy else a, newshape, order=order)
    if not copy and result.size and not np.may_share_memory(a, result):
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return result


def _sort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    return np.sort(a, axis, kind="stable")


def _argsort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    return np.argsort(a, axis, kind="stable")


# In place of NumPy's function of that name.
OWN: dict[str, Callable[..., Any]] = {
    "where": _where,
    "take": _take,
    "put": _put,
    "place": _place,
    "unravel_index": _unravel_index,
    "einsum": functools.partial(np.einsum, casting="unsafe"),
    "matmul": _matmul_of_two,
    "pad": _pad,
    "arange": _arange,
    "reshape": _reshape,
    "sort": _sort,
    "argsort": _argsort,
    "alltrue": np.all,
    "row_stack": np.vstack,
    "trapz": np.trapezoid,
}


def _contraction(result: NDArray[Any], arrays: list[Any], _: Any) -> float:
    """For operands of m × k and k × n cells, m × k × n. Exact unless both have batch axes."""
    return math.sqrt(result.size * arrays[0].size * arrays[-1].size)


def _matmul(result: NDArray[Any], arrays: list[Any], _: Any) -> float:
    return result.size * math.prod(arrays[0].shape[-1:])


def _einsum(result: NDArray[Any], arrays: list[Any], operands: Any) -> float:
    """One instruction for each combination of all the indices."""
    if not isinstance(operands[0], str) or "." in operands[0]:
        return max(_contraction(result, arrays, None), result.size, *(a.size for a in arrays))
    terms = operands[0].replace(" ", "").partition("->")[0].split(",")
    extents: dict[str, int] = {}
    for term, array in zip(terms, arrays, strict=False):
        for index, extent in zip(term, array.shape, strict=True):
            extents[index] = max(extent, extents.get(index, 0))
    return math.prod(extents.values())


def _cubic(result: NDArray[Any], arrays: list[Any], _: Any) -> float:
    return float(max(array.size for array in arrays) * arrays[0].shape[-1])


def _fourier(result: NDArray[Any], arrays: list[Any], _: Any) -> float:
    return 5 * result.size * math.log2(result.size + 1)


def _filter(result: NDArray[Any], arrays: list[Any], _: Any) -> float:
    return float(result.size * min(array.size for array in arrays))


def _several(result: NDArray[Any], arrays: list[Any], _: Any) -> float:
    return float(3 * arrays[0].size) if arrays else 1


# Arithmetic instructions, where they are not one for each cell.
ARITHMETIC = {
    name: count
    for count, names in {
        _contraction: "dot inner tensordot",
        _matmul: "matmul",
        _einsum: "einsum",
        _cubic: "cholesky det eigh eigvalsh inv lstsq matrix_power pinv qr slogdet solve svd",
        _fourier: "fft fft2 fftn ifft ifft2 ifftn irfft irfft2 irfftn rfft rfft2 rfftn",
        _filter: "convolve correlate",
        _several: "average cross gradient nanstd nanvar norm std var",
    }.items()
    for name in names.split()
}
