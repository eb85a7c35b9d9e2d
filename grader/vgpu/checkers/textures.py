"""Textures and surfaces that are not what a kernel takes them for, or that it leaves."""

import ctypes

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.checkers import hooks
from grader.vgpu.checkers.context import Context
from grader.vgpu.checkers.hooks import Notice
from grader.vgpu.execution.runtime.layout import Event, TextureClass

_NAMES: dict[int, str] = {
    TextureClass.PLAIN: "a texture of an array or of pitched memory",
    TextureClass.LINEAR: "a texture of linear memory",
    TextureClass.LAYERED: "a layered texture",
    TextureClass.CUBE: "a cube map",
    TextureClass.CUBE | TextureClass.LAYERED: "a layered cube map",
    TextureClass.SURFACE: "a surface",
    TextureClass.SURFACE | TextureClass.LAYERED: "a layered surface",
}


@hooks.on_event(Event.WRONG_TEXTURE)
def wrong_object(context: Context, notice: Notice) -> Finding:
    _, site, found, wanted = notice
    what = _NAMES.get(found, "an object that was never made, or that has been destroyed")
    return Finding(
        code=Code.OUT_OF_BOUNDS,
        message=f"{context.who()} needs {_NAMES[wanted]} here, but was given {what}.",
        hint="Linear memory is read with tex1Dfetch, and an array with tex1D, tex2D or tex3D."
        if found in _NAMES
        else "Check what the call that makes the object returns.",
    ).at(context.place(site))


@hooks.on_event(Event.OUTSIDE_SURFACE)
def outside_surface(context: Context, notice: Notice) -> Finding:
    size, axis = divmod(notice.second, 4)
    return Finding(
        code=Code.OUT_OF_BOUNDS,
        message=f"{context.who()} used a surface at {'xyz'[axis]} = "
        f"{ctypes.c_int64(notice.first).value:,}, and along that axis it has {size:,} "
        f"{('bytes', 'rows', 'layers')[axis]}.",
        hint="The x of a surface counts bytes, and its other coordinates count cells.",
    ).at(context.place(notice.site))
