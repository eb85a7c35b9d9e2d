"""Installs the look-alike as `cupy` and `cupyx`, and says where each of their names comes from."""

from importlib import import_module
from typing import Any

import numpy as np

from grader.vgpu import card
from grader.vgpu.driver.gpu import Guard, VirtualGpu
from grader.vgpu.frontends.cupy import (
    api,
    composed,
    copying,
    filters,
    methods,
    profiler,
    routines,
    session,
    ufuncs,
)
from grader.vgpu.frontends.cupy.session import entry

VERSION = "14.2.0"

# For each of CuPy's modules, the files here that define its names.
_HOMES = {
    "cupy": "composed copying array ufuncs indexing raw elementwise reduction",
    "cupy.cuda": "device streams memory pinned",
    "cupy.cuda.compiler": "compiler",
    "cupy.cuda.device": "device",
    "cupy.cuda.driver": "session",
    "cupy.cuda.memory": "memory",
    "cupy.cuda.pinned_memory": "pinned",
    "cupy.cuda.runtime": "runtime",
    "cupy.cuda.stream": "streams",
    "cupy.random": "random",
    "cupyx": "composed pinned",
    "cupyx.profiler": "profiler",
}
# Where NumPy's own object will do.
_NUMPYS = """base_repr binary_repr broadcast_shapes e euler_gamma get_printoptions index_exp inf
isdtype isscalar issubdtype nan newaxis pi printoptions promote_types s_ set_printoptions"""
_OF_LAYOUT = "can_cast common_type iscomplexobj isfortran isrealobj ndim result_type shape"
_OF_DEVICE_LAYOUT = "may_share_memory shares_memory size"
_MADE_ON_HOST = "frombuffer fromfile fromfunction fromiter genfromtxt loadtxt"
_RUN_ON_HOST = "array2string array_repr array_str save savetxt"


def install(gpu: VirtualGpu, guard: Guard = lambda function: function) -> None:
    """Once a process."""
    session.session.open(gpu, guard)
    methods.add_methods()
    api.Importer(_find)
    for package in api.PACKAGES:
        import_module(package)


def _ours(file: str) -> Any:
    return import_module(f"{__package__}.{file}")


_SPECIAL: dict[str, Any] = {
    **filters.NAMES,
    "cupy.__version__": VERSION,
    "cupy.asanyarray": copying.asarray,
    "cupy.get_default_memory_pool": lambda: _ours("memory").default_pool,
    "cupy.get_default_pinned_memory_pool": lambda: _ours("pinned").default_pool,
    "cupy.show_config": lambda _full=False: print(f"CuPy {VERSION} on the {card.NAME}"),
    "cupy.cuda.profile": profiler.profile,
    "cupy.cuda.nvtx.available": True,
    "cupyx.rsqrt": ufuncs.named("rsqrt"),
    **dict.fromkeys(("cupy.is_available", "cupy.cuda.is_available"), lambda: True),
    **dict.fromkeys(("cupy.Inf", "cupy.Infinity", "cupy.infty", "cupy.PINF"), np.inf),
    **dict.fromkeys(("cupy.NaN", "cupy.NAN"), np.nan),
    "cupy.NINF": -np.inf,
    "cupy.float_": np.float64,
    "cupy.complex_": np.complex128,
    **dict.fromkeys(("cupy.clear_memo", "cupy.cuda.profiler.start"), profiler.ignore),
    **dict.fromkeys(("cupy.cuda.profiler.stop", "cupy.cuda.nvtx.Mark"), profiler.ignore),
    **dict.fromkeys(("cupy.cuda.nvtx.RangePush", "cupy.cuda.nvtx.RangePop"), profiler.ignore),
}


@entry
def _find(module: str, name: str) -> Any:
    if f"{module}.{name}" in _SPECIAL:
        return _SPECIAL[f"{module}.{name}"]
    kind = api.NAMES.get(module, {}).get(name, "module")
    if kind == "module":
        return api.LACKING
    if kind == "ufunc" and hasattr(np, name):
        return ufuncs.named(name)
    for file in _HOMES.get(module, "").split():
        if name in vars(_ours(file)) and _is_ours(value := vars(_ours(file))[name]):
            return value
    if module == "cupyx.jit":
        return _ours("jit").NAMES.get(name, api.LACKING)
    if module == "cupy.random":
        return _ours("random").find(name)
    return routines.find(module, name) if routines.has(module, name) else _from_numpy(module, name)


def _is_ours(value: object) -> bool:
    """Not something that the file only imported."""
    home = getattr(value, "__module__", None) or ""
    return isinstance(value, bool) or home.startswith((str(__package__), "cupy"))


def _from_numpy(module: str, name: str) -> Any:
    if module == "cupy.testing" and name.startswith("assert_") and hasattr(np.testing, name):
        return composed.run_on_host(getattr(np.testing, name))
    if module in ("cupy", "cupy.exceptions") and hasattr(np.exceptions, name):
        return getattr(np.exceptions, name)
    if module == "cupy.linalg" and name == "LinAlgError":
        return np.linalg.LinAlgError
    if module == "cupy":
        value: Any = vars(np).get(name)
        is_type = isinstance(value, type) and issubclass(value, np.generic)
        if is_type or name in (*_NUMPYS.split(), "dtype", "finfo", "iinfo", "ndindex"):
            return value
        for names, wrap in (
            (_OF_LAYOUT, composed.of_layout),
            (_OF_DEVICE_LAYOUT, composed.of_device_layout),
            (_MADE_ON_HOST, composed.made_on_host),
            (_RUN_ON_HOST, composed.run_on_host),
        ):
            if name in names.split():
                return wrap(value)
    return api.LACKING
