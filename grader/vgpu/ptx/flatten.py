"""Inlines every call, so that a thread's whole state is one set of registers."""

from dataclasses import replace

from grader.vgpu.errors import Unsupported
from grader.vgpu.ptx.syntax import (
    TYPE_BITS,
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

MAX_INSTRUCTIONS = 200_000


def flatten(module: Module, entry: str) -> Function:
    """The kernel with no calls, and with only the variables that it uses."""
    if entry not in module.functions:
        raise Unsupported(f"a kernel that its module does not define ({entry})")
    kernel = module.functions[entry]
    flattener = _Flattener(module, Function(entry, kernel.parameters))
    flattener.inline(kernel, {}, (), ())
    flat = flattener.flat
    used = {
        name
        for item in flat.body
        if isinstance(item, Instruction)
        for name in names_in(item.operands)
    } | {item.guard.text for item in flat.body if isinstance(item, Instruction) and item.guard}
    variables = module.variables | flat.variables
    flat.variables = {name: variable for name, variable in variables.items() if name in used}
    flat.registers = {name: type_ for name, type_ in flat.registers.items() if name in used}
    return flat


class _Flattener:
    def __init__(self, module: Module, flat: Function) -> None:
        self.flat = flat
        self._module = module
        self._kernel_parameters = {parameter.name for parameter in flat.parameters}
        self._copies = 0

    def inline(
        self, function: Function, bound: dict[str, str], callers: tuple[str, ...], origin: Origin
    ) -> None:
        if function.name in callers:
            raise Unsupported("a recursive device function")
        if len(self.flat.body) > MAX_INSTRUCTIONS:
            raise Unsupported(f"a kernel of more than {MAX_INSTRUCTIONS:,} instructions")
        self._copies += 1
        suffix = f"@{self._copies}"
        own = [
            *function.registers,
            *(name for name, variable in function.variables.items() if variable.space == "param"),
            *(item.name for item in function.body if isinstance(item, Label)),
        ]
        names = {name: name + suffix for name in own} | bound
        self.flat.registers |= {names[name]: type_ for name, type_ in function.registers.items()}
        self.flat.variables |= {
            name: variable for name, variable in function.variables.items() if name not in names
        }
        end = f"return{suffix}"
        for item in function.body:
            if isinstance(item, Label):
                self.flat.body.append(Label(names[item.name]))
                continue
            instruction = replace(
                item,
                operands=tuple(_renamed(operand, names) for operand in item.operands),
                guard=item.guard and _renamed_name(item.guard, names),
                origin=item.origin + origin,
            )
            if instruction.opcode == "ret":
                self._add(instruction, "bra", (), Name(end))
            elif instruction.opcode == "call":
                self._call(instruction, (*callers, function.name))
            elif instruction.opcode in ("ld", "st") and "param" in instruction.modifiers:
                self._pass_value(instruction)
            else:
                self.flat.body.append(instruction)
        self.flat.body.append(Label(end))

    def _call(self, call: Instruction, callers: tuple[str, ...]) -> None:
        position = next(n for n, operand in enumerate(call.operands) if isinstance(operand, Name))
        (target,) = names_in(call.operands[position : position + 1])
        results = names_in(call.operands[:position])
        arguments = names_in(call.operands[position + 1 :])
        if call.guard:
            raise Unsupported("a predicated call")
        if target == "vprintf":
            self._add(call, "printf", (), *(self._slot(name, 0) for name in results + arguments))
        elif callee := self._module.functions.get(target):
            formal = [variable.name for variable in callee.results + callee.parameters]
            bound = dict(zip(formal, results + arguments, strict=True))
            self.inline(callee, bound, callers, call.origin)
        elif target.startswith("cudaCG"):
            raise Unsupported("cooperative grid barriers")
        else:
            raise Unsupported(f"a call of the external function {target}")

    def _pass_value(self, instruction: Instruction) -> None:
        """Turn the traffic through a call's parameters into moves between registers."""
        is_load = instruction.opcode == "ld"
        value, address = instruction.operands if is_load else instruction.operands[::-1]
        if not isinstance(address, Address) or not isinstance(address.base, Name):
            raise Unsupported(f"the instruction {instruction}")
        if address.base.text in self._kernel_parameters:
            self.flat.body.append(instruction)
            return
        for index, item in enumerate(value.items if isinstance(value, Group) else [value]):
            offset = address.offset + index * TYPE_BITS[instruction.type] // 8
            slot = self._slot(address.base.text, offset)
            operands = (item, slot) if is_load else (slot, item)
            self._add(instruction, "mov", (instruction.type,), *operands)

    def _slot(self, parameter: str, offset: int) -> Name:
        name = f"{parameter}+{offset}"
        self.flat.registers[name] = "b64"
        return Name(name)

    def _add(
        self, like: Instruction, opcode: str, modifiers: tuple[str, ...], *operands: Operand
    ) -> None:
        self.flat.body.append(replace(like, opcode=opcode, modifiers=modifiers, operands=operands))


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
