"""Inlines every call, so that a thread's whole state is one set of registers.

A recursive call jumps back into the copy that it is in. Three instructions of our own go with
that: `descend` saves the registers that the caller needs, `ascend` returns to the last `descend`
if that was this copy's, and `surface` marks where the result arrives.
"""

import re
from dataclasses import dataclass, field, replace

from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.ptx.expansion import expand
from grader.vgpu.execution.ptx.parameters import pass_in_registers
from grader.vgpu.execution.ptx.syntax import (
    DEVICE_CALLS,
    Address,
    Function,
    Group,
    Immediate,
    Instruction,
    Label,
    Module,
    Name,
    Operand,
    Origin,
    names_in,
)

MAX_INSTRUCTIONS = 50_000  # these take about half a minute to compile

# What the driver supplies, as instructions of our own.
_SYSTEM_CALLS = {
    "vprintf": "printf",
    "malloc": "malloc",
    "free": "free",
    "__assertfail": "assertfail",
    "cudaCGGetIntrinsicHandle": "grid_handle",
    "cudaCGSynchronize": "grid_barrier",
}


def _device_name(target: str) -> str:
    found = re.fullmatch(r"__cudaCDP2(\w+?)(_ptsz)?", target)
    return found[1] if found else ""


def flatten(module: Module, entry: str) -> Function:
    """The kernel with no calls, and with only the variables that it uses."""
    if entry not in module.functions:
        raise Unsupported(f"a kernel that its module does not define ({entry})")
    kernel = module.functions[entry]
    flattener = _Flattener(
        module, Function(entry, kernel.parameters, max_threads=kernel.max_threads)
    )
    flattener.inline(kernel, {}, ())
    flat = flattener.flat
    pass_in_registers(flat)
    expand(flat)
    used = {name for _, item in flat.instructions for name in names_in(item.operands)}
    used |= {item.guard.text for _, item in flat.instructions if item.guard}
    variables = module.variables | flat.variables
    flat.variables = {name: variable for name, variable in variables.items() if name in used}
    flat.registers = {name: type_ for name, type_ in flat.registers.items() if name in used}
    return flat


@dataclass
class _Copy:
    function: Function
    suffix: str
    names: dict[str, str]
    return_points: list[Name] = field(default_factory=list)

    def bound(self, variables: list[str]) -> list[Name]:
        return [Name(self.names[name]) for name in variables]


class _Flattener:
    def __init__(self, module: Module, flat: Function) -> None:
        self.flat = flat
        self._module = module
        self._stack: list[_Copy] = []
        self._count = 0

    def inline(self, function: Function, bound: dict[str, str], origin: Origin) -> None:
        if len(self.flat.body) + len(function.body) > MAX_INSTRUCTIONS:
            raise Unsupported(f"a kernel of more than {MAX_INSTRUCTIONS:,} instructions")
        suffix = self._fresh("")
        own = [
            *function.registers,
            *(name for name, variable in function.variables.items() if variable.space == "param"),
            *(item.name for item in function.body if isinstance(item, Label)),
        ]
        names = {name: name + suffix for name in own} | bound
        self.flat.registers |= {names[name]: type_ for name, type_ in function.registers.items()}
        unbound = {item.name: item for item in function.results if item.name not in bound}
        for name, variable in (function.variables | unbound).items():
            name = names.get(name, name)
            self.flat.variables.setdefault(name, replace(variable, name=name))
        copy = _Copy(function, suffix, names)
        self._stack.append(copy)
        self.flat.body.append(Label(f"start{suffix}"))
        for item in function.body:
            if isinstance(item, Label):
                self.flat.body.append(Label(names[item.name]))
            else:
                self._copy(_renamed_instruction(item, names, origin), suffix)
        self.flat.body.append(Label(f"return{suffix}"))
        if copy.return_points:
            results = Group(tuple(copy.bound([result.name for result in function.results])))
            self._add(Instruction("", origin=origin), "ascend", (), results, *copy.return_points)
        self._stack.pop()

    def _copy(self, op: Instruction, suffix: str) -> None:
        if op.opcode == "ret":
            self._add(op, "bra", (), Name(f"return{suffix}"))
        elif op.opcode not in ("call", "brx"):
            self.flat.body.append(op)
        else:
            past = self._fresh("past")
            if op.guard:
                opposite = Name(op.guard.text, not op.guard.negated)
                self._add(replace(op, guard=opposite), "bra", (), Name(past))
            (self._call if op.opcode == "call" else self._jump_by_table)(replace(op, guard=None))
            self.flat.body.append(Label(past))

    def _jump_by_table(self, op: Instruction) -> None:
        index, *targets = op.operands
        chosen = Name(self._fresh("%chosen"))
        self.flat.registers[chosen.text] = "pred"
        for number, target in enumerate(targets):
            self._add(op, "setp", ("eq", "u32"), chosen, index, Immediate(number))
            self._add(replace(op, guard=chosen), "bra", (), target)

    def _call(self, call: Instruction) -> None:
        position = next(n for n, operand in enumerate(call.operands) if isinstance(operand, Name))
        (target,) = names_in(call.operands[position : position + 1])
        results = names_in(call.operands[:position])
        arguments = names_in(tuple(x for x in call.operands[position:] if isinstance(x, Group)))
        if target in self.flat.registers:
            return self._call_indirectly(call, position, (len(results), len(arguments)))
        active = next((copy for copy in self._stack if copy.function.name == target), None)
        if target in _SYSTEM_CALLS:
            outputs = [Name(name) for name in results] or [Name("_")]
            self._add(call, _SYSTEM_CALLS[target], (), *outputs, *map(Name, arguments))
        elif (name := _device_name(target)) in DEVICE_CALLS:
            given = Group(tuple(map(Name, arguments)))
            self._add(call, "device_call", (), *map(Name, results), Name(name), given)
        elif active:
            self._recur(call, active, results, arguments)
        elif callee := self._module.functions.get(target):
            # Numba declares a result even for a C function that has none.
            pairs = (
                *zip(callee.results, results, strict=False),
                *zip(callee.parameters, arguments, strict=False),
            )
            self.inline(callee, {formal.name: actual for formal, actual in pairs}, call.origin)
        else:
            raise Unsupported(f"a call of the external function {target}")

    def _call_indirectly(self, call: Instruction, position: int, shape: tuple[int, int]) -> None:
        """A choice among the functions that it could be."""
        pointer, done = call.operands[position], Name(self._fresh("called"))
        other = Name(self._fresh("%other"))
        self.flat.registers[other.text] = "pred"
        for name, address in self._module.function_addresses.items():
            function, past = self._module.functions[name], Name(self._fresh("past"))
            is_alike = (len(function.results), len(function.parameters)) == shape
            if is_alike and not function.is_kernel:
                self._add(call, "setp", ("ne", "u64"), other, pointer, Immediate(address))
                self._add(replace(call, guard=other), "bra", (), past)
                operands = (*call.operands[:position], Name(name), *call.operands[position + 1 :])
                self._call(replace(call, operands=operands))
                self._add(call, "bra", (), done)
                self.flat.body.append(Label(past.text))
        self._add(call, "trap", ())
        self.flat.body.append(Label(done.text))

    def _recur(
        self, call: Instruction, copy: _Copy, results: list[str], arguments: list[str]
    ) -> None:
        back = Name(self._fresh("back"))
        copy.return_points.append(back)
        inputs = copy.bound([parameter.name for parameter in copy.function.parameters])
        outputs = copy.bound([result.name for result in copy.function.results])
        self._add(call, "descend", (), back)
        for formal, actual in zip(inputs, arguments, strict=True):
            self._add(call, "pass", (), formal, Name(actual))
        self._add(call, "bra", (), Name(f"start{copy.suffix}"))
        self.flat.body.append(Label(back.text))
        self._add(call, "surface", (), Group(tuple(outputs)))
        for actual, formal in zip(results, outputs, strict=True):
            self._add(call, "pass", (), Name(actual), formal)
        for caller in self._stack[self._stack.index(copy) :]:
            for name, variable in caller.function.variables.items():
                if variable.space == "local":
                    self.flat.variables[name] = replace(variable, is_stacked=True)

    def _fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}@{self._count}"

    def _add(
        self, like: Instruction, opcode: str, modifiers: tuple[str, ...], *operands: Operand
    ) -> None:
        self.flat.body.append(replace(like, opcode=opcode, modifiers=modifiers, operands=operands))


def _renamed_instruction(op: Instruction, names: dict[str, str], origin: Origin) -> Instruction:
    return Instruction(
        op.opcode,
        op.modifiers,
        tuple(_renamed(operand, names) for operand in op.operands),
        op.guard and _renamed_name(op.guard, names),
        op.origin + origin,
    )


def _renamed_name(name: Name, names: dict[str, str]) -> Name:
    return Name(names.get(name.text, name.text), name.negated)


def _renamed(operand: Operand, names: dict[str, str]) -> Operand:
    if isinstance(operand, Name):
        return _renamed_name(operand, names)
    if isinstance(operand, Address) and not isinstance(operand.base, Immediate):
        return Address(_renamed_name(operand.base, names), operand.offset)
    if isinstance(operand, Group):
        return Group(tuple(_renamed(item, names) for item in operand.items))
    return operand
