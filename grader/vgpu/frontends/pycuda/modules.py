"""SourceModule: the student's own CUDA C++."""

from collections.abc import Callable, Hashable
from typing import Any

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.trace import Compile
from grader.vgpu.frontends.cupy import nvcc
from grader.vgpu.frontends.cupy.api import unsupported
from grader.vgpu.frontends.cupy.arguments import parameters_of
from grader.vgpu.frontends.cupy.compiler import Compiled, limits_registers, students
from grader.vgpu.frontends.cupy.session import Refusal, checking_input, entry, session
from grader.vgpu.frontends.pycuda.context import require_context
from grader.vgpu.frontends.pycuda.errors import CompileError, LogicError, expect
from grader.vgpu.frontends.pycuda.function import Function
from grader.vgpu.frontends.pycuda.names import look_alike

DEFAULT_NVCC_FLAGS: list[str] = []


@look_alike
class Module:
    def __init__(self, key: Hashable, write: Callable[[], str], flags: tuple[str, ...]) -> None:
        """`write()` gives the source, and is called only if `key` is new."""
        require_context()
        gpu, self._key = session.gpu, (Module, key, flags)
        if self._key not in session.compiled:
            source, ptx = nvcc.to_ptx(write(), flags, "PyCUDA", _compile_error)
            session.compiled[self._key] = source, ptx, gpu.load([ptx], "", timed=False)
        source, ptx, loaded = session.compiled[self._key]
        if loaded.variables:  # each module has its own
            loaded = gpu.load([ptx], "", timed=False)
        loaded.takes_any_registers = not limits_registers(flags)
        gpu.timeline.on_host(Compile(name=", ".join(loaded.entries), where=gpu.locator.here()))
        self._compiled = Compiled(loaded, source, flags, headers=nvcc.HEADERS)

    @entry
    def get_function(self, name: str) -> Function:
        module = self._compiled.module
        if expect(str, name, "The name") not in module.entries:
            hint = "Is it spelt alike in both places, and declared __global__?"
            if any(name in symbol and symbol.startswith("_Z") for symbol in module.entries):
                hint = 'With no_extern_c, declare the kernel `extern "C"` yourself.'
            raise _not_found("cuModuleGetFunction", f"The code has no kernel named {name}.", hint)
        program, key = module.kernel(name, name), (self._key, name)
        if key not in session.compiled:
            widths = [parameter.nbytes for parameter in program.parameters]
            session.compiled[key] = parameters_of(self._compiled, name, widths)
        return Function(program, session.compiled[key])

    @entry
    def get_global(self, name: str) -> tuple[int, int]:
        if expect(str, name, "The name") not in self._compiled.module.variables:
            raise _not_found("cuModuleGetGlobal", f"The code has no variable {name}.", "")
        allocation = self._compiled.module.variable(name)
        return allocation.address, allocation.data.size


class SourceModule:
    @entry
    def __init__(
        self,
        source: str,
        nvcc: str = "nvcc",
        options: Any = None,
        keep: bool = False,
        no_extern_c: bool = False,
        arch: Any = None,
        code: Any = None,
        cache_dir: Any = None,
        include_dirs: Any = None,
    ) -> None:
        with checking_input():
            text, folders = str(source), list(include_dirs or ())
        wrapper = "{}" if no_extern_c else 'extern "C" {{{}}}\n'
        flags = flags_for(options, folders)
        self.module = Module((text, wrapper), lambda: wrapper.format(students(text)), flags)
        self.get_function, self.get_global = self.module.get_function, self.module.get_global

    def get_texref(self, name: str) -> None:
        unsupported("textures and surfaces")

    get_surfref = get_texref


def flags_for(options: Any, include_dirs: Any = ()) -> tuple[str, ...]:
    given = expect(list, DEFAULT_NVCC_FLAGS if options is None else options, "options")
    words = [expect(str, option, "Each option") for option in given]
    words += [f"-I{expect(str, folder, 'Each of include_dirs')}" for folder in include_dirs]
    return nvcc.flags(words)


def _compile_error(log: str) -> Exception:
    return CompileError("nvcc compilation failed", [], stderr=log)


def _not_found(call: str, message: str, hint: str) -> Refusal:
    error = LogicError(f"{call} failed: named symbol not found")
    return Refusal(error, Finding(code=Code.COMPILE_ERROR, message=message, hint=hint))
