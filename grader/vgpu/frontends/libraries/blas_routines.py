"""The routines of cuBLAS that come in a form for each type, such as Sgemm and Dgemm."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.calls import Int
from grader.vgpu.frontends.libraries.operations import Array, Failed, Operations


class Status(IntEnum):
    SUCCESS = 0
    NOT_INITIALIZED = 1
    INVALID_VALUE = 7


@dataclass
class Handle:
    stream: int = 0
    has_device_scalars: bool = False


class Routines:
    """For one call. Methods have BLAS's names and its parameters."""

    def __init__(
        self, operations: Operations, handle: Callable[[int], Handle], name: str, dtype: str
    ) -> None:
        self.factors = self.product = self._dtype = dtype
        self._handle = handle
        self._operations = operations
        self._name = name

    def axpy(self, handle: int, n: Int, alpha: int, x: int, incx: Int, y: int, incy: Int) -> None:
        if n > 0:
            xs, ys = self._vector("x", x, n, incx), self._vector("y", y, n, incy)
            self._run(handle, lambda a, x, y: a * x + y, [alpha], [xs, ys], ys, n)

    def scal(self, handle: int, n: Int, alpha: int, x: int, incx: Int) -> None:
        if min(n, incx) > 0:
            xs = self._vector("x", x, n, incx)
            self._run(handle, np.multiply, [alpha], [xs], xs, n)

    def copy(self, handle: int, n: Int, x: int, incx: Int, y: int, incy: Int) -> None:
        if n > 0:
            xs, ys = self._vector("x", x, n, incx), self._vector("y", y, n, incy)
            self._run(handle, np.copy, [], [xs], ys, 0)

    def dot(self, handle: int, n: Int, x: int, incx: Int, y: int, incy: Int, out: int) -> None:
        self._reduce(handle, np.dot, n, {"x": (x, incx), "y": (y, incy)}, out)

    def nrm2(self, handle: int, n: Int, x: int, incx: Int, out: int) -> None:
        self._reduce(handle, lambda x: np.linalg.norm(x.astype("f8")), n, {"x": (x, incx)}, out)

    def asum(self, handle: int, n: Int, x: int, incx: Int, out: int) -> None:
        self._reduce(handle, lambda x: np.abs(x).sum(), n, {"x": (x, incx)}, out)

    def amax(self, handle: int, n: Int, x: int, incx: Int, out: int) -> None:
        self._reduce(handle, lambda x: np.abs(x).argmax() + 1, n, {"x": (x, incx)}, out, "i4")

    def amin(self, handle: int, n: Int, x: int, incx: Int, out: int) -> None:
        self._reduce(handle, lambda x: np.abs(x).argmin() + 1, n, {"x": (x, incx)}, out, "i4")

    # fmt: off
    def gemv(
        self, handle: int, trans: Int, m: Int, n: Int, alpha: int, a: int, lda: Int,
        x: int, incx: Int, beta: int, y: int, incy: Int,
    ) -> None:
        rows, columns = (n, m) if trans else (m, n)
        if self._has_work(m, n):
            factors = self._matrix("A", a, rows, columns, lda, trans)
            xs, ys = self._vector("x", x, columns, incx), self._vector("y", y, rows, incy)
            self._multiply(handle, alpha, factors, xs, beta, ys)

    def gemm(
        self, handle: int, transa: Int, transb: Int, m: Int, n: Int, k: Int, alpha: int,
        a: int, lda: Int, b: int, ldb: Int, beta: int, c: int, ldc: Int,
    ) -> None:
        self.gemmStridedBatched(
            handle, transa, transb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1
        )

    def gemmStridedBatched(
        self, handle: int, transa: Int, transb: Int, m: Int, n: Int, k: Int, alpha: int,
        a: int, lda: Int, next_a: int, b: int, ldb: Int, next_b: int, beta: int,
        c: int, ldc: Int, next_c: int, batch: Int,
    ) -> None:
        if self._has_work(m, n, batch):
            if not self._has_work(k):
                raise Unsupported(f"{self._name} with k = 0")
            left = self._matrix("A", a, m, k, lda, transa, (batch, next_a))
            right = self._matrix("B", b, k, n, ldb, transb, (batch, next_b))
            target = self._matrix("C", c, m, n, ldc, 0, (batch, next_c))
            self._multiply(handle, alpha, left, right, beta, target)

    def geam(
        self, handle: int, transa: Int, transb: Int, m: Int, n: Int, alpha: int, a: int, lda: Int,
        beta: int, b: int, ldb: Int, c: int, ldc: Int,
    ) -> None:
        if self._has_work(m, n):
            terms = [
                (scale, self._matrix(name, pointer, m, n, leading, trans))
                for name, scale, pointer, leading, trans
                in (("A", alpha, a, lda, transa), ("B", beta, b, ldb, transb))
                if not self._is_zero(handle, scale)
                and (pointer or not self._handle(handle).has_device_scalars)
            ]
            self._run(
                handle, lambda *all: sum(map(_scaled, all[: len(terms)], all[len(terms) :])),
                [scale for scale, _ in terms], [matrix for _, matrix in terms],
                self._matrix("C", c, m, n, ldc, 0), m * n,
            )
    # fmt: on

    def _multiply(self, handle: int, alpha: int, a: Array, b: Array, beta: int, c: Array) -> None:
        def product(alpha: Any, beta: Any, a: NDArray[Any], b: NDArray[Any], *c: Any) -> Any:
            wide = np.promote_types(a.dtype, "f4")
            added = _scaled(beta, c[0]) if c else 0
            return _scaled(alpha, np.matmul(a.astype(wide, copy=False), b)) + added

        inputs = [a, b] if self._is_zero(handle, beta) else [a, b, c]  # so C may be unset
        self._run(handle, product, [alpha, beta], inputs, c, c.view.size * a.view.shape[-1])

    def _reduce(
        self,
        handle: int,
        compute: Callable[..., Any],
        n: int,
        vectors: dict[str, tuple[int, int]],
        out: int,
        dtype: str = "",
    ) -> None:
        if n <= 0:
            raise Unsupported(f"{self._name} on no cells")
        dtype, operations = dtype or self._dtype, self._operations
        inputs = [self._vector(name, x, n, step) for name, (x, step) in vectors.items()]
        if self._handle(handle).has_device_scalars:
            target = operations.array("the result", out, dtype, (1,), (1,))
            self._run(handle, compute, [], inputs, target, n)
        else:
            place = operations.pointers.on_host(out, np.dtype(dtype).itemsize)
            place.view(dtype)[0] = self._run(handle, compute, [], inputs, None, n)

    def _run(
        self,
        handle: int,
        compute: Callable[..., Any],
        scalars: list[int],
        inputs: list[Array],
        output: Array | None,
        arithmetic: int,
    ) -> Any:
        """`compute` gets the scalars' values, and then those of the inputs."""
        state, values = self._handle(handle), []
        if state.has_device_scalars:
            inputs = [self._vector("a scalar", place, 1, 1) for place in scalars] + inputs
        else:
            values = [self._host_scalar(place) for place in scalars]
        return self._operations.run(
            self._name, state.stream, lambda *x: compute(*values, *x), inputs, output, arithmetic
        )

    def _host_scalar(self, place: int) -> Any:
        size = np.dtype(self._dtype).itemsize
        return self._operations.pointers.on_host(place, size).view(self._dtype)[0]

    def _is_zero(self, handle: int, place: int) -> bool:
        """For sure. A scalar in device memory may change before a graph runs the call."""
        return not self._handle(handle).has_device_scalars and self._host_scalar(place) == 0

    def _has_work(self, *sizes: int) -> bool:
        if min(sizes) < 0:
            raise Failed(Status.INVALID_VALUE, "A size is negative.")
        return all(sizes)

    def _vector(self, name: str, pointer: int, n: int, step: int) -> Array:
        array = self._operations.array(name, pointer, self._dtype, (n,), (abs(step),))
        return array._replace(view=array.view[::-1]) if step < 0 else array

    def _matrix(
        self,
        name: str,
        pointer: int,
        rows: int,
        columns: int,
        leading: int,
        is_transposed: int,
        batch: tuple[int, int] | None = None,
    ) -> Array:
        """The sizes are those after any transposition. A batch is a count and a stride."""
        shape = [columns, rows] if is_transposed else [rows, columns]
        if leading < shape[0]:
            raise Failed(
                Status.INVALID_VALUE,
                f"The leading dimension of {name} is {leading:,}, but as it is stored, column by "
                f"column, {name} has {shape[0]:,} rows.",
            )
        steps = [1, leading]
        if batch:
            shape, steps = [batch[0], *shape], [batch[1], *steps]
        dtype = self.product if name == "C" else self.factors
        array = self._operations.array(name, pointer, dtype, shape, steps)
        return array.transposed if is_transposed else array


def _scaled(scale: Any, values: NDArray[Any]) -> NDArray[Any]:
    """What is scaled by 0 need not be set."""
    return np.where(scale == 0, 0, scale * values)
