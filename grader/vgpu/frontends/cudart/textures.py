"""CUDA arrays, and texture and surface objects."""

import struct
from typing import Any

import numpy as np

from grader.vgpu.driver.textures import Format, Sampling, Texels, Textures
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.calls import Error, Int, Refused, store
from grader.vgpu.frontends.cudart.pointers import Pointers

_ARRAY, _LINEAR, _PITCHED = 0, 2, 3  # cudaResourceType

# Processors differ in how they pass a large structure, so C takes these apart.
IN_PRELUDE = ("cudaCreateChannelDesc", "cudaMalloc3DArray")
PRELUDE = """
extern "C" cudaChannelFormatDesc cudaCreateChannelDesc(
    int x, int y, int z, int w, cudaChannelFormatKind kind) { return {x, y, z, w, kind}; }
extern "C" cudaError_t __cudaMalloc3DArray(void *, const void *, size_t, size_t, size_t, int);
extern "C" cudaError_t cudaMalloc3DArray(
    cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent extent, unsigned flags) {
    return __cudaMalloc3DArray(array, format, extent.width, extent.height, extent.depth, flags);
}
"""


class TextureCalls:
    """Methods have the runtime's names."""

    def __init__(self, textures: Textures, pointers: Pointers) -> None:
        self._textures = textures
        self._pointers = pointers

    def cudaMallocArray(self, place: int, format_: int, width: int, rows: int, flags: Int) -> None:
        store(place, self._textures.new_array(self._format(format_), (width, rows, 0), flags))

    def cudaMalloc3DArray(
        self, place: int, format_: int, x: int, y: int, z: int, flags: Int
    ) -> None:
        store(place, self._textures.new_array(self._format(format_), (x, y, z), flags))

    def cudaFreeArray(self, array: int) -> None:
        if array:
            self._textures.free_array(array)

    def cudaGetChannelDesc(self, place: int, array: int) -> None:
        kind, width, channels = self._textures.array(array).format
        bits = [8 * width * (channel < channels) for channel in range(4)]
        self._pointers.on_host(place, 20).view(np.int32)[:] = *bits, kind

    def cudaCreateTextureObject(self, place: int, resource: int, texture: int, view: int) -> None:
        *modes, filtered, read, srgb, border, stretched, seamless = self._read(
            "6i16si24xi", texture
        )
        if view or srgb or seamless:
            raise Unsupported("a texture with a resource view, sRGB or seamless faces")
        sampling = Sampling(tuple(modes), bool(filtered), bool(read), bool(stretched), border)
        store(place, self._textures.new_texture(self._texels(resource), sampling))

    def cudaCreateSurfaceObject(self, place: int, resource: int) -> None:
        texels = self._texels(resource)
        if self._read("i", resource)[0] != _ARRAY:
            raise Refused(Error.InvalidValue, "A surface needs a CUDA array.")
        store(place, self._textures.new_surface(texels))

    def cudaDestroyTextureObject(self, handle: int) -> None:
        self._textures.destroy(handle)

    cudaDestroySurfaceObject = cudaDestroyTextureObject

    def _texels(self, resource: int) -> Texels:
        kind, pointer, width, rows, pitch = self._read("iQ24x3Q", resource)
        if kind == _ARRAY:
            return self._textures.array(pointer)
        if kind not in (_LINEAR, _PITCHED):
            raise Unsupported("a texture with mipmaps")
        format_ = self._format(resource + 16)
        if kind == _LINEAR:
            width, rows, pitch = width // max(format_.nbytes, 1), 0, 0
        return self._textures.in_memory(pointer, format_, width, rows, pitch)

    def _format(self, pointer: int) -> Format:
        *bits, kind = self._read("5i", pointer)
        used = list(filter(None, bits))
        is_even = used == bits[: len(used)] and len(set(used)) == 1
        return Format(kind, bits[0] // 8 if is_even else 0, len(used))

    def _read(self, fields: str, pointer: int) -> tuple[Any, ...]:
        return struct.unpack(fields, self._pointers.on_host(pointer, struct.calcsize(fields)).data)
