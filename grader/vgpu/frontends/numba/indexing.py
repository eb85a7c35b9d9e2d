"""Makes an index past an inner axis visible, although its address stays inside the array."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils

_I64 = ir.IntType(64)


def remembering_index(fix_index: Callable[..., Any]) -> Callable[..., Any]:
    """Numba mostly wraps an index before it makes the address. Keep the one that was written."""

    def wrapped(builder: Any, index: Any, extent: Any) -> Any:
        fixed = fix_index(builder, index, extent)
        fixed.as_written = index
        return fixed

    return wrapped


def with_axis_checks(get_item_pointer: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap Numba's address arithmetic so that a bad index tags the pointer.

    Only an access through a tagged pointer is a fault: `a[n:]` is a fine empty slice.
    """

    def checked(
        context: Any,
        builder: Any,
        aryty: Any,
        ary: Any,
        inds: list[Any],
        wraparound: bool = False,
        boundscheck: bool = False,
    ) -> Any:
        pointer = get_item_pointer(context, builder, aryty, ary, inds, wraparound, boundscheck)
        tag = _I64(0)
        extents = cgutils.unpack_tuple(builder, ary.shape, count=aryty.ndim)
        for axis, (index, extent) in enumerate(zip(inds, extents, strict=False)):
            wraps = wraparound or hasattr(index, "as_written")
            index = getattr(index, "as_written", index)
            if index.type != _I64:
                index = builder.sext(index, _I64)
            stray = builder.asm(
                ir.FunctionType(_I64, [_I64, _I64, _I64]),
                f"stray_index.u64 $0, $1, $2, $3, {int(wraps)}, {axis}, {aryty.ndim};",
                "=l,l,l,l",
                [index, extent, tag],
                side_effect=False,
            )
            stray.attributes.add("readnone")
            stray.attributes.add("nounwind")
            # The select lets the compiler drop the check where it can prove the index good.
            tag = builder.select(builder.icmp_unsigned("<", index, extent), tag, stray)
        as_bytes = builder.bitcast(pointer, ir.IntType(8).as_pointer(pointer.type.addrspace))
        return builder.bitcast(builder.gep(as_bytes, [tag]), pointer.type)

    return checked
