"""Compiles the runtime and the kernels for the host, and reaches the runtime's variables."""

import ctypes
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from grader.vgpu.runtime.layout import CONSTANTS

# NumPy may free memory through our allocator until the very end of the process.
_keep_forever = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


def _source(name: str, **extra: int) -> str:
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return Template(text).substitute(CONSTANTS, **extra)


class Jit:
    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._machine = llvm.Target.from_default_triple().create_target_machine(
            cpu=llvm.get_host_cpu_name(),
            features=llvm.get_host_cpu_features().flatten(),
            opt=1,
            jit=True,
        )
        sources = [_source(name) for name in ("access.ll", "scheduler.ll", "allocator.ll")]
        sources += [_source("widths.ll", WIDTH=width) for width in (1, 2, 4, 8)]
        self._engine = llvm.create_mcjit_compiler(
            self._optimised("\n".join(sources)), self._machine
        )
        self._engine.finalize_object()
        self._variables: dict[str, ctypes.c_int64] = {}
        self._symbols = 0
        _keep_forever(self)

    def fresh_symbol(self) -> str:
        self._symbols += 1
        return f"kernel{self._symbols}"

    def add(self, ir: str) -> None:
        self._engine.add_module(self._optimised(ir))
        self._engine.finalize_object()

    def function(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def array(self, name: str, element: Any, *shape: int) -> NDArray[Any]:
        pointer = ctypes.cast(self._engine.get_global_value_address(name), ctypes.POINTER(element))
        return np.ctypeslib.as_array(pointer, shape)

    def __getitem__(self, name: str) -> int:
        return self._variable(name).value

    def set(self, **values: int) -> None:
        for name, value in values.items():
            self._variable(name).value = value

    def _variable(self, name: str) -> ctypes.c_int64:
        if name not in self._variables:
            address = self._engine.get_global_value_address(name)
            self._variables[name] = ctypes.c_int64.from_address(address)
        return self._variables[name]

    def _optimised(self, ir: str) -> Any:
        module = llvm.parse_assembly(ir)
        module.triple = self._machine.triple
        module.data_layout = str(self._machine.target_data)
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        builder = llvm.create_pass_builder(self._machine, options)
        builder.getModulePassManager().run(module, builder)
        return module


@cache
def jit() -> Jit:
    """The runtime keeps its state in globals, so a process has one."""
    return Jit()
