"""cupy.random, from NumPy's generators: the same distributions, but other numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.vgpu.frontends.cupy import api, copying
from grader.vgpu.frontends.cupy.array import ndarray
from grader.vgpu.frontends.cupy.operation import Operation
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry

_NOT_DRAWS = ("seed", "shuffle", "bytes", "get_state", "set_state")


def _draw(numpy: Any, owner: str, name: str, arguments: Any, options: Any) -> Any:
    """NumPy's legacy draws take no dtype, so the result is converted."""
    if (api.NAMES[owner][name] or "").startswith("("):
        is_method = owner != "cupy.random"
        with checking_input():
            bound = api.signature(owner, name).bind(*[None] * is_method, *arguments, **options)
        options = dict(list(bound.arguments.items())[is_method:])
        variadic = (
            p.name for p in bound.signature.parameters.values() if p.kind is p.VAR_POSITIONAL
        )
        arguments = options.pop(next(variadic, ""), ())
        options |= options.pop("kwarg", {})
    if name == "permutation":
        arguments, options = [*arguments, *options.values()], {}
    dtype, out = options.pop("dtype", None), options.pop("out", None)
    if out is not None:
        options["size"] = out.shape

    def compute(_: object, given: Any) -> Any:
        return np.asarray(getattr(numpy, name)(*given[0], **given[1]), dtype)

    return Operation(f"cupy_{name}", compute, (), (arguments, options), out=(out,)).run()


class _Source(api.LookAlike):
    _numpy: Any

    def __getattr__(self, name: str) -> Any:
        if name in api.NAMES[self._real] and name not in _NOT_DRAWS and hasattr(self._numpy, name):
            return _drawing(lambda: self._numpy, self._real, name)
        return super().__getattr__(name)


class RandomState(_Source):
    _real = "cupy.random.RandomState"

    def __init__(self, seed: Any = None, method: Any = None) -> None:
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        self._numpy = np.random.RandomState(None if seed is None else int(seed) % 2**32)

    @entry
    def shuffle(self, a: Any) -> None:
        if not isinstance(a, ndarray) or not a.ndim:
            raise Refusal(TypeError("The array must be cupy.ndarray, with at least one axis"))
        order = self._numpy.permutation(len(a))
        copying.assign(a, Operation("cupy_take", lambda x, _: x[order], a, flow="moves").run())


class Generator(_Source):
    _real = "cupy.random.Generator"

    def __init__(self, bit_generator: Any) -> None:
        self._numpy = np.random.default_rng(bit_generator)


def default_rng(seed: Any = None) -> Generator:
    return seed if isinstance(seed, Generator) else Generator(seed)


def _drawing(numpy: Callable[[], Any], owner: str, name: str) -> Callable[..., Any]:
    return entry(lambda *arguments, **options: _draw(numpy(), owner, name, arguments, options))


_state = RandomState()
seed, shuffle = _state.seed, _state.shuffle


def get_random_state() -> RandomState:
    return _state


def find(name: str) -> Any:
    is_draw = name not in _NOT_DRAWS and hasattr(np.random.RandomState, name)
    if not is_draw:
        return api.LACKING
    return _drawing(lambda: _state._numpy, "cupy.random", name)
