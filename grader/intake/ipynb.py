"""A notebook's file. Nearly all of a large one is outputs, which are passed over unread."""

import codecs
import json
from typing import Any

import msgspec

from grader.intake import encoding
from grader.model.errors import UsageError


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    input: str | list[str] = ""  # the source, in version 3


class _Worksheet(msgspec.Struct):
    cells: list[_Cell]


class _File(msgspec.Struct):
    cells: list[_Cell] | None = None
    worksheets: list[_Worksheet] | None = None  # in version 3


def code_cells(name: str, content: bytes) -> list[str]:
    """Other cells count too, as they do on the student's screen, but they are empty."""
    try:
        file = _parsed(content)
        if file.cells is None and file.worksheets is None:
            raise ValueError("it has no cells")
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise UsageError(f"{name} is not a notebook that Jupyter could open: {reason}") from error
    cells = file.cells or [cell for sheet in file.worksheets or () for cell in sheet.cells]
    texts = ("".join(c.source or c.input) if c.cell_type == "code" else "" for c in cells)
    return [text.replace("\r\n", "\n") for text in texts]


def of_cells(texts: list[str]) -> bytes:
    """A notebook with these code cells, and no outputs."""
    empty: dict[str, object] = {"metadata": {}, "outputs": [], "execution_count": None}
    cells = [{"cell_type": "code", "source": text, **empty} for text in texts]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}).encode()


def _parsed(content: bytes) -> _File:
    start = len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0
    try:
        return msgspec.json.decode(memoryview(content)[start:], type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError):
        # Jupyter itself writes NaN, which is not JSON, and an editor may have changed the encoding.
        return msgspec.convert(
            json.loads(encoding.decoded(content), object_hook=_without_outputs), _File
        )


def _without_outputs(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in ("outputs", "attachments")}
