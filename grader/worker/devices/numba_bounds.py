"""Compiles a check of every index into the student's Numba code for the CPU.

Numba's own check has no line, and raises an error that a parallel loop loses. This one notes the
index and sends the access to a spare cell, so the call goes on as one in C does.
"""

import ctypes
import linecache
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from typing import Any

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.text import count
from grader.worker.lines.locator import StudentFiles

_READS = ("getitem", "static_getitem")
_HINT = "Work out the first and the last index that each loop reaches. Numba does not check them."

is_on = False  # for what is compiled from now on


@dataclass
class _Access:
    """One that is being compiled."""

    where: Location
    verb: str
    name: str
    is_view: bool = False
    strays: list[Any] = field(default_factory=list)  # a condition for each axis so far


class _Note(ctypes.Structure):
    """Compiled code fills it in, at the first stray index."""

    _fields_ = (("is_set", ctypes.c_int64), ("index", ctypes.c_int64), ("length", ctypes.c_int64))


_access: _Access | None = None
_notes: list[tuple[_Note, _Access, int]] = []  # each with its axis


def has_compiled() -> bool:
    return bool(_notes)


@contextmanager
def off() -> Iterator[None]:
    global is_on
    was_on, is_on = is_on, False
    try:
        yield
    finally:
        is_on = was_on


def take_findings() -> Iterator[Finding]:
    for note, access, axis in _notes:
        if note.is_set:
            note.is_set = 0
            message = (
                f"This {access.verb} index {note.index:,} on axis {axis} of {access.name}, "
                f"but that axis has {count(note.length, 'element')}."
            )
            yield Finding(code=Code.OUT_OF_BOUNDS, message=message, hint=_HINT).at(access.where)


def install(files: StudentFiles) -> None:
    from numba.core import ccallback, dispatcher, lowering
    from numba.np.ufunc import ufuncbuilder

    def lower(real: Callable[..., Any], lowerer: Any, statement: Any) -> None:
        global _access
        outer, _access = _access, _access_in(statement, files) if is_on else None
        try:
            if _access:
                _change_indexing()
            real(lowerer, statement)
        finally:
            _access = outer

    def cache_unless_on(real: Callable[..., Any], function: Any) -> None:
        """Checked code holds addresses of this process."""
        if not is_on:
            real(function)

    _wrap(lowering.Lower, "lower_inst", lower)
    for kind in (dispatcher.Dispatcher, ccallback.CFunc, ufuncbuilder.UFuncDispatcher):
        _wrap(kind, "enable_caching", cache_unless_on)


def _access_in(statement: Any, files: StudentFiles) -> _Access | None:
    from numba.core import ir

    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        verb, array = "writes", statement.target
    elif isinstance(statement, ir.Assign) and getattr(statement.value, "op", "") in _READS:
        verb, array = "reads", statement.value.value
    else:
        return None
    path, line = statement.loc.filename, statement.loc.line
    if not (where := files.resolve(path, line)):
        return None
    name = array.unversioned_name
    is_written = re.search(rf"(?<!\w){re.escape(name)}\[", linecache.getline(path, line))
    return _Access(where, verb, name if is_written else "an array")


@cache
def _change_indexing() -> None:
    """Not before it is needed, since these modules are slow to load."""
    from numba.core import base, cgutils, types
    from numba.np import arrayobj

    def index_basically(real: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if _access:
            array, kinds = arguments[2], arguments[4]
            _access.is_view = sum(isinstance(kind, types.Integer) for kind in kinds) < array.ndim
        return real(*arguments, **options)

    own = base.BaseContext.enable_boundscheck
    base.BaseContext.enable_boundscheck = own.getter(lambda self: bool(_access) or own.fget(self))
    _wrap(arrayobj, "basic_indexing", index_basically)
    _wrap(arrayobj, "make_array_flat_cls", _checking_flat)
    _wrap(cgutils, "do_boundscheck", _check)
    _wrap(cgutils, "get_item_pointer2", _point)


def _check(
    real: Callable[..., Any], context: Any, builder: Any, index: Any, length: Any, axis: int = 0
) -> None:
    # The program may have asked for Numba's error, and may then catch it.
    if _access and not (context._boundscheck and hasattr(builder, "_in_try_block")):
        _access.strays.append(_note_if_stray(builder, index, length, _access, axis))
    if context._boundscheck or not _access:
        real(context, builder, index, length, axis)


def _note_if_stray(builder: Any, index: Any, length: Any, access: _Access, axis: int) -> Any:
    _notes.append((note := _Note(), access, axis))
    word = index.type

    def place(part: Any) -> Any:
        return word(ctypes.addressof(note) + part.offset).inttoptr(word.as_pointer())

    is_stray = builder.icmp_unsigned(">=", index, length)
    with builder.if_then(is_stray, likely=False):
        was_set = builder.atomic_rmw("xchg", place(_Note.is_set), word(1), "monotonic")
        with builder.if_then(builder.icmp_unsigned("==", was_set, word(0))):
            # Numba has added the length to a negative index.
            is_before = builder.icmp_signed("<", index, word(0))
            given = builder.select(is_before, builder.sub(index, length), index)
            builder.store(given, place(_Note.index))
            builder.store(length, place(_Note.length))
    return is_stray


def _point(
    real: Callable[..., Any], context: Any, builder: Any, data: Any, *rest: Any, **options: Any
) -> Any:
    from numba.core import cgutils

    pointer = real(context, builder, data, *rest, **options)
    if not (_access and _access.strays):
        return pointer
    is_stray, _access.strays = reduce(builder.or_, _access.strays), []
    if _access.is_view:  # a row that is not there becomes the first
        return builder.select(is_stray, data, pointer)
    spare = cgutils.alloca_once(builder, pointer.type.pointee)
    with builder.if_then(is_stray, likely=False):
        builder.store(pointer.type.pointee(None), spare)
    return builder.select(is_stray, spare, pointer)


def _checking_flat(real: Callable[..., Any], kind: Any) -> Any:
    """Numba's own check leaves out `a.flat[i]`."""
    flat, access = real(kind), _access
    if not access:
        return flat

    def get(
        real: Any, self: Any, context: Any, builder: Any, kind: Any, array: Any, at: Any
    ) -> Any:
        is_stray = _note_if_stray(builder, at, array.nitems, access, 0)
        return real(self, context, builder, kind, array, builder.select(is_stray, at.type(0), at))

    def put(real: Any, self: Any, context: Any, builder: Any, *rest: Any) -> None:
        _, array, at, _ = rest
        with builder.if_then(builder.not_(_note_if_stray(builder, at, array.nitems, access, 0))):
            real(self, context, builder, *rest)

    _wrap(flat, "getitem", get)  # the class is made anew for each use
    _wrap(flat, "setitem", put)
    return flat


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper gets the real function first."""
    call = partial(wrapper, getattr(owner, name))
    setattr(owner, name, lambda *arguments, **options: call(*arguments, **options))
