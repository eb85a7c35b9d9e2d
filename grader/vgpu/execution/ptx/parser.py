"""PTX text to a Module."""

import codecs
import math
import re
import struct

from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.ptx.syntax import (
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
    Pointer,
    Variable,
)
from grader.vgpu.execution.ptx.tokens import Tokens

_FILE = re.compile(r'\.file\s+(\d+)\s+"(.*?)"(?:[ \t]+"(.*?)")?')
_LOC = re.compile(r"\.loc\s+(\d+)\s+(\d+)\s+(\d+)(?:.*inlined_at\s+(\d+)\s+(\d+)\s+(\d+))?")
_LINE_DIRECTIVE = re.compile(r"\.(file|version|target|address_size)\b")
_LINKAGE = (".visible", ".extern", ".weak", ".common")
_SPACES = (".global", ".const", ".shared", ".local", ".param")
_MAX_REGISTERS = 1 << 20
_MAX_NESTING = 50


def parse(*texts: str) -> Module:
    """Links the texts into one module."""
    module = Module()
    for unit, text in enumerate(texts):
        parser = _Parser(text, unit)
        try:
            parser.read_into(module)
        except (ValueError, IndexError, KeyError, OverflowError, RecursionError) as error:
            raise Unsupported(f"the PTX near `{parser.context()}`") from error
    return module


class _Parser(Tokens):
    def __init__(self, text: str, unit: int) -> None:
        super().__init__(text)
        self._unit = unit
        self._files = {
            number: _unescape("/".join(filter(None, parts)))
            for number, *parts in _FILE.findall(text)
        }
        self._origins: dict[tuple[str, ...], Origin] = {}
        self._origin: Origin = ()
        self._scopes: list[dict[str, str]] = [{}]  # the file's, the function's, inner blocks'
        self._jump_tables: dict[Operand, tuple[Operand, ...]] = {}
        self._registers_left = _MAX_REGISTERS
        self._linkage = ""

    def read_into(self, module: Module) -> None:
        while self.has_more:
            token = self.next()
            if token in (".entry", ".func"):
                function = self._function(is_kernel=token == ".entry")
                if function.body:
                    module.functions.setdefault(function.name, function)
            elif token in _SPACES:
                variable = self._variable(token)
                known = module.variables.get(variable.name)
                if known is None or known.is_extern:
                    module.variables[variable.name] = variable
                self.expect(";")
            elif token == ".pragma":
                self.skip_past(";")
            elif token not in _LINKAGE and not _LINE_DIRECTIVE.match(token):
                raise ValueError(token)
            self._linkage = token if token in _LINKAGE else ""

    def _function(self, *, is_kernel: bool) -> Function:
        self._origin = ()
        self._scopes.append({})
        results = self._parameters()
        name = self.next()
        function = Function(name if is_kernel else self._export(name), is_kernel=is_kernel)
        function.results, function.parameters = results, self._parameters()
        self._linkage = ""
        while self.peek() not in ("{", ";"):  # directives for tuning
            if self.next() in (".maxntid", ".reqntid"):
                function.max_threads = int(self.next())
                while self.accept(","):
                    function.max_threads *= int(self.next())
        if self.next() == ";":
            self._scopes.pop()
        while len(self._scopes) > 1:
            self._statement(function)
        return function

    def _parameters(self) -> list[Variable]:
        parameters = []
        if self.accept("("):
            while not self.accept(")"):
                self.expect(".param")
                parameters.append(self._variable(".param"))
                self.accept(",")
        return parameters

    def _statement(self, function: Function) -> None:
        token = self.next()
        if token == "{":
            self._open_block()
        elif token == "}":
            self._scopes.pop()
        elif position := _LOC.match(token):
            self._locate(position)
        elif token == ".pragma":
            self.skip_past(";")
        elif token.startswith(".reg"):
            self._registers(function, token.removeprefix(".reg") or self.next())
        elif token in _SPACES:
            variable = self._variable(token)
            function.variables[variable.name] = variable
            self.expect(";")
        elif not self.accept(":"):
            function.body.append(self._instruction(token))
        elif self.accept(".branchtargets"):
            self._jump_tables[Name(token)] = self._operands(";")
        elif self.peek() in (".callprototype", ".calltargets"):
            self.skip_past(";")
        else:
            function.body.append(Label(self._resolved(token)))

    def _open_block(self) -> None:
        """Its labels may be used before they stand, so they are declared now."""
        self._scopes.append({})
        start, depth, previous = self.position, 1, ""
        while depth:
            token = self.next()
            depth += (token == "{") - (token == "}")
            if token == ":" and depth == 1 and not self.peek().startswith(".branchtargets"):
                self._declare(previous)
            previous = token
        self.position = start
        if len(self._scopes) > _MAX_NESTING:
            raise ValueError(depth)

    def _locate(self, position: re.Match[str]) -> None:
        here, caller = position.groups()[:3], position.groups()[3:]
        if here[1] == "0" and caller[0] is None:
            return  # merged code has no line of its own, so the last one is the nearest
        own = ((self._files.get(here[0], ""), int(here[1])),)
        self._origin = self._origins[here] = own + self._origins.get(caller, ())

    def _registers(self, function: Function, type_token: str) -> None:
        while True:
            names = [self.next()]
            if self.accept("<"):
                number = int(self.next())
                self._registers_left -= number
                if self._registers_left < 0:
                    raise ValueError(number)
                names = [f"{names[0]}{index}" for index in range(number)]
                self.expect(">")
            for name in names:
                function.registers[self._declare(name)] = type_token[1:]
            if not self.accept(","):
                return self.expect(";")

    def _variable(self, space: str) -> Variable:
        element, lanes, alignment = "", 1, 0
        while self.peek().startswith("."):
            token = self.next()
            if token.endswith(".align"):
                number = int(self.next())
                alignment = 0 if element else number  # behind the type, it is the pointee's
            elif token == ".attribute":
                self.skip_past(")")
            elif token in (".v2", ".v4"):
                lanes = int(token[2])
            elif token[1:] in TYPE_BITS:
                element = token[1:]
        name = self._declare(self.next())
        extents = [lanes]
        while self.accept("["):
            extents.append(0 if self.peek() == "]" else int(self.next()))
            self.expect("]")
        width = TYPE_BITS[element] // 8
        initial, pointers = self._initialiser(width) if self.accept("=") else (b"", ())
        nbytes = max(math.prod(extents) * width, len(initial))
        return Variable(
            name,
            space[1:],
            nbytes,
            self._linkage == ".extern",
            initial,
            pointers,
            alignment=alignment or width * lanes,
        )

    def _initialiser(self, width: int) -> tuple[bytes, tuple[Pointer, ...]]:
        data, pointers = bytearray(), []
        while self.peek() != ";":
            if self.peek() in ("{", "}", ","):
                self.next()
                continue
            item, part = self._scalar(), slice(width)
            if isinstance(item, Immediate) and self.accept("("):  # 0xFF00(x) is x's second byte
                byte = int(item.value).bit_length() // 8 - 1
                item, part = self._name(), slice(byte, byte + 1)
            if isinstance(item, Name):
                pointers.append(Pointer(len(data), *self._pointee(item), part))
                data += bytes(width)
            elif isinstance(item.value, float):
                data += struct.pack("<f" if width == 4 else "<d", item.value)
            else:
                data += (item.value % (1 << 8 * width)).to_bytes(width, "little")
        return bytes(data), tuple(pointers)

    def _pointee(self, name: Name) -> tuple[str, int]:
        if name.text == "generic":
            self.expect("(")
            name = self._name()
            self.expect(")")
        addend = int(self._immediate().value) if self.accept("+") else 0
        self.accept(")")
        return name.text, addend

    def _instruction(self, token: str) -> Instruction:
        guard = None
        if token == "@":
            guard = self._name()
            token = self.next()
        opcode, *modifiers = token.split(".")
        if not opcode.isidentifier():
            raise ValueError(token)
        while self.peek().startswith("."):  # `add .f32`, as inline assembly may have it
            modifiers += self.next().split(".")[1:]
        operands = self._operands(";")
        if opcode == "brx":
            operands = (operands[0], *self._jump_tables[operands[1]])
        # The part after :: is a scope, as in shared::cta, or a hint to a cache.
        plain = tuple(modifier.partition("::")[0] for modifier in modifiers)
        return Instruction(opcode, plain, operands, guard, self._origin)

    def _operands(self, closer: str) -> tuple[Operand, ...]:
        operands = []
        while not self.accept(closer):
            operands.append(self._operand())
            if self.peek() != closer:
                self.expect(",")
        return tuple(operands)

    def _operand(self) -> Operand:
        for opener, closer in ("{}", "()"):
            if self.accept(opener):
                return Group(self._operands(closer))
        if self.accept("["):
            base = self._scalar()
            if self.accept(","):
                return Group((base, *self._operands("]")))
            offset = int(self._immediate().value) if self.accept("+") else 0
            self.expect("]")
            return Address(base, offset)
        scalar = self._scalar()
        return Group((scalar, self._name())) if self.accept("|") else scalar

    def _scalar(self) -> Name | Immediate:
        is_number = self.peek() == "-" or self.peek()[0].isdigit()
        return self._immediate() if is_number else self._name()

    def _immediate(self) -> Immediate:
        sign = -1 if self.accept("-") else 1
        token = self.next().lower()
        if token[:2] in ("0f", "0d"):
            return Immediate(int(token[2:], 16), 32 if token[1] == "f" else 64)
        if "." in token:
            return Immediate(sign * float(token))
        digits = token.removesuffix("u")
        return Immediate(sign * int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0))

    def _name(self) -> Name:
        negated = self.accept("!")
        return Name(self._resolved(self.next()), negated)

    def _resolved(self, name: str) -> str:
        return next((scope[name] for scope in reversed(self._scopes) if name in scope), name)

    def _declare(self, name: str) -> str:
        """Blocks and functions reuse names, so theirs are made unique."""
        if len(self._scopes) == 1:
            return self._export(name)
        if len(self._scopes) == 2 and name.startswith("%"):
            return name  # inlining renames these
        self._scopes[-1][name] = f"{name}#{self._unit}.{self.position}"
        return self._scopes[-1][name]

    def _export(self, name: str) -> str:
        """A name without linkage is its own file's."""
        if self._unit and not self._linkage:
            self._scopes[0][name] = f"{name}#{self._unit}"
        return self._scopes[0].get(name, name)


def _unescape(path: str) -> str:
    """Compilers write the bytes of a non-ASCII path as octal escapes."""
    raw = codecs.decode(path.encode(), "unicode_escape", "replace").encode("latin-1", "replace")
    return raw.decode(errors="replace")
