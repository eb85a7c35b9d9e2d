"""Installs the look-alike as `pycuda`, and says where each of its names comes from."""

from importlib import import_module
from types import ModuleType
from typing import Any

from grader.vgpu.driver.gpu import Guard, VirtualGpu
from grader.vgpu.frontends.cupy import api
from grader.vgpu.frontends.cupy.session import entry, session
from grader.vgpu.frontends.pycuda import arithmetic, context, cumath
from grader.vgpu.frontends.pycuda.names import NAMES, enum

VERSION = (2026, 1)

_DRIVER = "errors context streams memory pools transfers arguments function modules"
# For each of PyCUDA's modules, the files here that define its names.
_HOMES = {
    "pycuda.driver": _DRIVER,
    "pycuda._driver": _DRIVER,
    "pycuda.compiler": "modules",
    "pycuda.gpuarray": "array gpuarray",
    "pycuda.cumath": "cumath streams",
    "pycuda.curandom": "cumath",
    "pycuda.elementwise": "generated tools",
    "pycuda.reduction": "generated tools",
    "pycuda.tools": "tools pools",
    "pycuda.characterize": "tools",
}
_SPECIAL: dict[str, Any] = {
    "pycuda.VERSION": VERSION,
    "pycuda.VERSION_STATUS": "",
    "pycuda.VERSION_TEXT": ".".join(map(str, VERSION)),
    "pycuda.driver.CUDA_DEBUGGING": False,
    **{f"pycuda.cumath.{name}": function for name, function in cumath.FUNCTIONS.items()},
}
_MAKE_A_CONTEXT = ("pycuda.autoinit", "pycuda.autoprimaryctx")


class _Importer(api.Importer):
    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _MAKE_A_CONTEXT:
            context.init()
            device = context.Device(0)
            driver = import_module("pycuda.driver")
            vars(module).update(device=device, context=device.make_context(), cuda=driver)
        else:
            super().exec_module(module)


def install(gpu: VirtualGpu, guard: Guard = lambda function: function) -> None:
    """Once a process."""
    session.open(gpu, guard)
    arithmetic.add_methods()
    _Importer(_find, NAMES, ("pycuda",))
    import_module("pycuda")


@entry
def _find(module: str, name: str) -> Any:
    if f"{module}.{name}" in _SPECIAL:
        return _SPECIAL[f"{module}.{name}"]
    kind = NAMES.get(module, {}).get(name, "module")
    if kind == "enum":
        return enum(name)
    for file in _HOMES.get(module, "").split() if kind != "module" else ():
        if name in (names := vars(import_module(f"{__package__}.{file}"))):
            return names[name]
    return api.LACKING
