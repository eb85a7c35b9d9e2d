"""PTX text to a Module."""

import codecs
import math
import re
import struct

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
    Variable,
)

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?\*/
      | ( \.(?:loc|file|version|target|address_size)\b[^\n]*
        | "[^"\n]*" | [%$\w.]+(?:::[\w.]+)* | \S )""",
    re.VERBOSE | re.DOTALL,
)
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"(.*?)"', re.MULTILINE)
_LOC = re.compile(r"\.loc\s+(\d+)\s+(\d+)\s+(\d+)(?:.*inlined_at\s+(\d+)\s+(\d+)\s+(\d+))?")
_LINE_DIRECTIVE = re.compile(r"\.(file|version|target|address_size)\b")
_LINKAGE = (".visible", ".extern", ".weak", ".common")
_SPACES = (".global", ".const", ".shared", ".local", ".param")
_MAX_REGISTERS = 1 << 20


def parse(text: str) -> Module:
    parser = _Parser(text)
    try:
        return parser.module()
    except (ValueError, IndexError, KeyError, OverflowError, RecursionError) as error:
        raise Unsupported(f"the PTX near `{parser.context()}`") from error


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = [token for token in _TOKEN.findall(text) if token]
        self._position = 0
        self._files = {number: _unescape(path) for number, path in _FILE.findall(text)}
        self._origins: dict[tuple[str, ...], Origin] = {}
        self._origin: Origin = ()
        self._scopes: list[dict[str, str]] = []

    def context(self) -> str:
        return " ".join(self._tokens[max(self._position - 4, 0) : self._position + 2])[:120]

    def module(self) -> Module:
        module = Module()
        is_extern = False
        while self._position < len(self._tokens):
            token = self._next()
            if token in (".entry", ".func"):
                function = self._function()
                if function.body:
                    module.functions[function.name] = function
            elif token in _SPACES:
                variable = self._variable(token, is_extern)
                module.variables[variable.name] = variable
                self._expect(";")
            elif token == ".section":
                self._skip_past("}")
            elif token == ".pragma":
                self._skip_past(";")
            elif token not in _LINKAGE and not _LINE_DIRECTIVE.match(token):
                raise ValueError(token)
            is_extern = token == ".extern"
        return module

    def _function(self) -> Function:
        self._scopes = []
        self._origin = ()
        results = self._parameters()
        function = Function(self._next(), results=results)
        function.parameters = self._parameters()
        while self._peek() not in ("{", ";"):  # tuning directives such as .maxntid
            self._next()
        if self._next() == "{":
            self._scopes.append({})
            while self._scopes:
                self._statement(function)
        return function

    def _parameters(self) -> list[Variable]:
        parameters = []
        if self._accept("("):
            while not self._accept(")"):
                self._expect(".param")
                parameters.append(self._variable(".param"))
                self._accept(",")
        return parameters

    def _statement(self, function: Function) -> None:
        token = self._next()
        if token == "{":
            self._scopes.append({})
        elif token == "}":
            self._scopes.pop()
        elif position := _LOC.match(token):
            self._locate(position)
        elif token == ".pragma":
            self._skip_past(";")
        elif token.startswith(".reg"):
            self._registers(function, token.removeprefix(".reg") or self._next())
        elif token in _SPACES:
            variable = self._variable(token)
            function.variables[variable.name] = variable
            self._expect(";")
        elif self._accept(":"):
            function.body.append(Label(token))
        else:
            function.body.append(self._instruction(token))

    def _locate(self, position: re.Match[str]) -> None:
        here, caller = position.groups()[:3], position.groups()[3:]
        if here[1] == "0" and caller[0] is None:
            return  # merged code has no line of its own, so the last one is the nearest
        own = ((self._files.get(here[0], ""), int(here[1])),)
        self._origin = self._origins[here] = own + self._origins.get(caller, ())

    def _registers(self, function: Function, type_token: str) -> None:
        while True:
            names = [self._next()]
            if self._accept("<"):
                number = int(self._next())
                if number > _MAX_REGISTERS:
                    raise ValueError(number)
                names = [f"{names[0]}{index}" for index in range(number)]
                self._expect(">")
            for name in names:
                function.registers[self._declare(name)] = type_token[1:]
            if not self._accept(","):
                return self._expect(";")

    def _variable(self, space: str, is_extern: bool = False) -> Variable:
        element = ""
        while self._peek().startswith("."):
            token = self._next()
            if token == ".align":
                self._next()
            elif token[1:] in TYPE_BITS:
                element = token[1:]
        name = self._declare(self._next())
        extents = []
        while self._accept("["):
            extents.append(0 if self._peek() == "]" else int(self._next()))
            self._expect("]")
        initial = self._initialiser(element) if self._accept("=") else b""
        nbytes = math.prod(extents) * TYPE_BITS[element] // 8
        return Variable(name, space[1:], max(nbytes, len(initial or b"")), is_extern, initial)

    def _initialiser(self, element: str) -> bytes | None:
        width = TYPE_BITS[element] // 8
        data = bytearray()
        holds_addresses = False
        while self._peek() != ";":
            if self._peek() in ("{", "}", ","):
                self._next()
            elif self._peek() == "-" or self._peek()[0].isdigit():
                value = self._immediate().value
                if isinstance(value, float):
                    data += struct.pack("<f" if width == 4 else "<d", value)
                else:
                    data += (value % (1 << 8 * width)).to_bytes(width, "little")
            else:
                holds_addresses = True
                self._next()
        return None if holds_addresses else bytes(data)

    def _instruction(self, token: str) -> Instruction:
        guard = None
        if token == "@":
            guard = self._name()
            token = self._next()
        opcode, *modifiers = token.split(".")
        if not opcode.isidentifier():
            raise ValueError(token)
        return Instruction(opcode, tuple(modifiers), self._operands(";"), guard, self._origin)

    def _operands(self, closer: str) -> tuple[Operand, ...]:
        operands = []
        while not self._accept(closer):
            operands.append(self._operand())
            if self._peek() != closer:
                self._expect(",")
        return tuple(operands)

    def _operand(self) -> Operand:
        for opener, closer in ("{}", "()"):
            if self._accept(opener):
                return Group(self._operands(closer))
        if self._accept("["):
            base = self._scalar()
            offset = int(self._immediate().value) if self._accept("+") else 0
            self._expect("]")
            return Address(base, offset)
        scalar = self._scalar()
        return Group((scalar, self._name())) if self._accept("|") else scalar

    def _scalar(self) -> Name | Immediate:
        is_number = self._peek() == "-" or self._peek()[0].isdigit()
        return self._immediate() if is_number else self._name()

    def _immediate(self) -> Immediate:
        sign = -1 if self._accept("-") else 1
        token = self._next().lower()
        if token[:2] in ("0f", "0d"):
            return Immediate(int(token[2:], 16), 32 if token[1] == "f" else 64)
        if "." in token:
            return Immediate(sign * float(token))
        return Immediate(sign * int(token.removesuffix("u"), 0))

    def _name(self) -> Name:
        negated = self._accept("!")
        text = self._next()
        scope = next((scope for scope in reversed(self._scopes) if text in scope), {})
        return Name(scope.get(text, text), negated)

    def _declare(self, name: str) -> str:
        """Inner blocks reuse names, so theirs are made unique."""
        if len(self._scopes) < 2:
            return name
        self._scopes[-1][name] = f"{name}#{self._position}"
        return self._scopes[-1][name]

    def _peek(self) -> str:
        return str(self._tokens[self._position])

    def _next(self) -> str:
        token = self._peek()
        self._position += 1
        return token

    def _accept(self, token: str) -> bool:
        found = self._peek() == token
        self._position += found
        return found

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise ValueError(token)

    def _skip_past(self, token: str) -> None:
        self._position = self._tokens.index(token, self._position) + 1


def _unescape(path: str) -> str:
    """Compilers write the bytes of a non-ASCII path as octal escapes."""
    raw = codecs.decode(path.encode(), "unicode_escape", "replace").encode("latin-1", "replace")
    return raw.decode(errors="replace")
