"""Turns a settings file's table into its type, or names the key that is wrong, and the fix."""

import difflib
import json
import re
from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
import tomli
from msgspec import inspect

from grader.model.errors import UsageError
from grader.model.text import plain

Content = TypeVar("Content")

_SYNTAX_FIXES = {
    r"[^\S \t]": "It has a no-break space. Type its spaces again.",
    "[\u2018\u2019\u201c\u201d]": 'Write straight quotes: ".',
    r"\\": "Write / in a path, or put the text in single quotes.",
}
_PLAIN_FORMS: dict[type, str] = {
    inspect.BoolType: "true or false, with no quotes",
    inspect.DateTimeType: "a time such as 2026-10-06 23:59",
    inspect.DictType: "a table",
    inspect.StructType: "a table",
}


def converted(table: object, kind: type[Content], key: str = "") -> Content:
    """`key` is the table's own, unless it is the whole file."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise UsageError(_fault(table, kind, key) or str(error)) from error


def table_in(text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        raise UsageError(_unreadable(text, error)) from error


def _unreadable(text: str, error: Exception) -> str:
    """For an error of TOML's syntax, which names a place but not what stands there."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip("\r") if place else ""
    fixes = (fix for sign, fix in _SYNTAX_FIXES.items() if re.search(sign, line))
    fix = next(fixes, "Write each key once, as key = value, with any text in quotes.")
    return f"{error}{f': {plain(line, 80)}' * bool(line)}. {fix}"


def _fault(value: object, kind: Any, key: str) -> str:
    """The innermost. msgspec's own message would not say which table of several it is in."""
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        own = error.__cause__  # from a __post_init__
    else:
        return ""
    where, kinds = f"{key}: " * bool(key), list(_alternatives(kind))
    struct = next((each for each in kinds if hasattr(each, "__struct_fields__")), None)
    if struct and isinstance(value, dict) and (fault := _wrong_key(value, struct, key)):
        return where + fault
    for part in (part for each in kinds for part in _parts(value, each, key)):
        if fault := _fault(*part):
            return fault
    if own:
        return f"{where}{own}"
    if isinstance(value, dict) and any(get_origin(each) is dict for each in kinds):
        return f"{where}Use only letters, digits and _ in the names {', '.join(value)}."
    shown = plain(json.dumps(value, default=str, ensure_ascii=False), 80)
    return f"{key} is {shown}. Write {_form(inspect.type_info(kind))}."


def _alternatives(kind: Any) -> Iterator[Any]:
    if get_origin(kind) is Annotated:
        yield from _alternatives(get_args(kind)[0])
    elif get_origin(kind) in (Union, UnionType):
        yield from (inner for each in get_args(kind) for inner in _alternatives(each))
    else:
        yield kind


def _wrong_key(table: dict[str, Any], struct: Any, key: str) -> str:
    fields = {each.encode_name: each for each in msgspec.structs.fields(struct)}
    is_strict = struct.__struct_config__.forbid_unknown_fields
    for name in (name for name in table if is_strict and name not in fields):
        close = difflib.get_close_matches(name.lower(), fields, 1)
        fix = f"Did you mean {close[0]}? " if close else ""
        if isinstance(table[name], dict) and "." in key and not close:
            section, _, first = key.rpartition(".")
            fix = f'Put a name with a dot in quotes: [{section}."{first}.{name}"]. '
        return f"unknown field `{name}`. {fix}The keys here are: {', '.join(fields)}."
    for name in (name for name, each in fields.items() if each.required and name not in table):
        return f"`{name}` is missing. Add it, as {_form(inspect.type_info(fields[name].type))}."
    return ""


def _parts(value: object, kind: Any, key: str) -> Iterator[tuple[object, Any, str]]:
    prefix = f"{key}." * bool(key)
    if isinstance(value, dict) and hasattr(kind, "__struct_fields__"):
        fields = (each for each in msgspec.structs.fields(kind) if each.encode_name in value)
        yield from ((value[f.encode_name], f.type, prefix + f.encode_name) for f in fields)
    elif isinstance(value, dict) and get_origin(kind) is dict:
        yield from ((item, get_args(kind)[1], prefix + name) for name, item in value.items())
    elif isinstance(value, list) and get_origin(kind) in (list, tuple):
        yield from ((item, get_args(kind)[0], f"{key}[{n}]") for n, item in enumerate(value))


def _form(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata():
            return _form(kind.type)
        case inspect.UnionType():
            others = (each for each in kind.types if not isinstance(each, inspect.NoneType))
            return ", or ".join(map(_form, others))
        case inspect.LiteralType():
            return " or ".join(map(json.dumps, kind.values))
        case inspect.IntType() | inspect.FloatType():
            bounds = {"over": kind.gt, "at least": kind.ge, "under": kind.lt, "at most": kind.le}
            limits = " and ".join(f"{w} {n:.10g}" for w, n in bounds.items() if n is not None)
            number = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            return f"{number} with no unit or quotes{f', {limits}' * bool(limits)}"
        case inspect.StrType():
            return f"text in quotes{f' that fits {kind.pattern}' * bool(kind.pattern)}"
        case inspect.CollectionType():
            is_text = isinstance(kind.item_type, inspect.StrType)
            return 'a list, as in ["a", "b"]' if is_text else "a list"
    return _PLAIN_FORMS.get(type(kind), "another value")
