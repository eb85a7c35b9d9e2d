"""The driver's arrays of one or two dimensions, and textures on them."""

from grader.vgpu.driver.textures import Format, Sampling
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.calls import read, store
from grader.vgpu.frontends.cudart.runtime import Runtime

_SIGNED, _UNSIGNED, _FLOAT = range(3)  # cudaChannelFormatKind
# By CUarray_format, the kind and the bytes of a channel.
_FORMATS = {
    **{1 + n: (_UNSIGNED, 1 << n) for n in range(3)},
    **{8 + n: (_SIGNED, 1 << n) for n in range(3)},
    0x10: (_FLOAT, 2),
    0x20: (_FLOAT, 4),
}
_AS_INTEGER, _NORMALISED = 1, 2  # flags of a texture


class TextureCalls:
    """Methods have the driver's names."""

    def __init__(self, runtime: Runtime) -> None:
        self._textures = runtime.textures

    def cuArrayCreate(self, place: int, description: int) -> None:
        width, rows, format_, channels = read("2Q2I", description)
        if format_ not in _FORMATS:
            raise Unsupported(f"an array of the format {format_:#x}")
        cells = Format(*_FORMATS[format_], channels)
        store(place, self._textures.new_array(cells, (width, rows, 0), 0))

    def cuTexObjectCreate(self, place: int, resource: int, texture: int, view: int) -> None:
        kind, array = read("iQ", resource)
        *modes, filtered, flags, border = read("5i20x16s", texture)
        if kind or view or flags & ~(_AS_INTEGER | _NORMALISED):
            raise Unsupported("cuTexObjectCreate on anything but a plain array")
        texels = self._textures.array(array)
        is_scaled = not flags & _AS_INTEGER and texels.format[0] != _FLOAT and texels.format[1] < 4
        sampling = Sampling(
            tuple(modes), bool(filtered), is_scaled, bool(flags & _NORMALISED), border
        )
        store(place, self._textures.new_texture(texels, sampling))
