"""Takes a compiler's place. Its objects and programs hold the names and flags of their sources.

It runs by itself, as `python recorder.py SETTINGS COMPILER WORDS...`, and imports none of ours.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FOR_REAL = "GRADE_REAL_COMPILERS"  # set while CMake tries them out, and under the real nvcc
PROGRAMS = "programs.txt"  # beside the settings
COPY = "copy"  # likewise, the top of the workplace
RAN = "ran"  # likewise, if the build has started one of them

_RECORD = re.compile(rb"^#grade (.*)$", re.MULTILINE)  # found inside an archive too
_SOURCES = (".cu", ".cpp", ".cc", ".cxx", ".c")
_SHORT_NAMES = {
    "--include-path": "-I",
    "--system-include": "-I",
    "-isystem": "-I",
    "-iquote": "-I",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--pre-include": "-include",
    "--library": "-l",
    "--library-path": "-L",
    "--output-file": "-o",
    "--options-file": "-optf",
    "--compile": "-c",
    "--device-c": "-dc",
    "--device-link": "-dlink",
    "--lib": "-lib",
    "--relocatable-device-code": "-rdc",
    "--compiler-options": "-Xcompiler",
    "--x": "-x",
    **{f"-{name}": name for name in ("-std", "-ptx", "-cubin", "-fatbin", "-shared", "-fmad")},
    **{f"-{name}": name for name in ("-default-stream", "-maxrregcount", "-use_fast_math")},
}
_JOINED = ("-I", "-D", "-U", "-L", "-l")
_KEPT = ("-std", "-x", "-default-stream", "-maxrregcount", "-fmad", "-rdc", "-include")
_WITH_A_VALUE = {
    *(*_JOINED, *_KEPT, "-o", "-optf", "-MF", "-MT", "-MQ", "-ccbin", "--compiler-bindir"),
    *("-arch", "-code", "-gencode", "--gpu-architecture", "--gpu-code", "--generate-code"),
    *("-Xcompiler", "-Xlinker", "-Xptxas", "-Xcudafe", "-Xnvlink", "-t", "--threads"),
}
_NO_LIBRARIES = ("-lib", "-lineinfo", "-link", "-lto")
_ONLY_ASKS = {"-E", "-M", "-MM", "-S"}


class Record(NamedTuple):
    units: dict[str, list[str]]  # the flags of each source
    libraries: list[str]  # as flags


def read(path: Path) -> Record | None:
    parts = [Record(*json.loads(text)) for text in _RECORD.findall(path.read_bytes())]
    return _joined(parts) if parts else None


def _joined(parts: list[Record]) -> Record:
    units = {path: flags for part in parts for path, flags in part.units.items()}
    return Record(units, [flag for part in parts for flag in part.libraries])


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each with its value. A file has no name."""
    rest = iter(words)
    for word in rest:
        name, has_value, value = word.partition("=")
        name = _SHORT_NAMES.get(name, name)
        if word.startswith("@"):
            name, value = "-optf", word[1:]
        elif not word.startswith("-"):
            name, value = "", word
        elif name in _WITH_A_VALUE:
            value = value if has_value else next(rest, "")
        elif word.startswith(_JOINED) and word not in _NO_LIBRARIES:
            name, value = word[:2], word[2:]
        if name == "-optf":
            yield from _options(shlex.split(Path(value).read_text()))
        elif name == "-Xcompiler":
            yield from (item for item in _options(re.split("[, ]", value)) if item[0] in _JOINED)
        else:
            yield name, os.path.abspath(value) if name in ("", "-I", "-L") else value


def _flags(options: list[tuple[str, str]]) -> list[str]:
    """Those that change what a source means."""
    flags = []
    for name, value in options:
        if name in ("-I", "-D", "-U"):
            flags.append(name + value)
        elif name == "-include" and os.path.exists(value):
            flags.append(f"{name}={os.path.abspath(value)}")
        elif name in _KEPT:
            flags.append(f"{name}={value}")
        elif name in ("-dc", "-use_fast_math"):
            flags.append("-rdc=true" if name == "-dc" else name)
    return flags


def _linked(options: list[tuple[str, str]]) -> Iterator[Record]:
    folders = [Path(value) for name, value in options if name == "-L"]
    for name, value in options:
        if name == "-l":
            paths = (folder / f"lib{value}{end}" for folder in folders for end in (".so", ".a"))
            if not (found := next(filter(Path.is_file, paths), None)):
                yield Record({}, [f"-l{value}"])
                continue
            name, value = "", str(found)
        if not name and value.endswith(_SOURCES):
            yield Record({value: _flags(options)}, [])
        elif not name and (record := read(Path(value))):
            yield record
        elif not name and not re.match(r"lib(cu|nv|npp)", Path(value).name):  # we answer those
            folder, file = os.path.split(value)
            yield Record({}, [f"-L{folder}", f"-l:{file}", f"-Xlinker=-rpath={folder}"])


def _write(path: Path, record: Record, home: Path) -> None:
    ran = shlex.quote(str(home / RAN))
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n: > {ran}\n#grade {json.dumps(record)}\n")
    path.chmod(0o755)


def main(settings: Path, compiler: str, words: list[str]) -> None:
    real: list[str] = json.loads(settings.read_text())[compiler]
    options, home = list(_options(words)), settings.parent
    last, files = dict(options), [value for name, value in options if not name]
    is_for_real, os.environ[FOR_REAL] = FOR_REAL in os.environ, "1"
    if is_for_real or not files or _ONLY_ASKS & last.keys():
        os.execv(real[0], [*real, *words])
    if absent := [file for file in files if not os.path.isfile(file)]:
        sys.exit(f"{compiler}: error: {absent[0]}: No such file or directory")
    if kind := next((name for name in ("-ptx", "-fatbin", "-cubin") if name in last), None):
        # The driver API loads these. Whatever they are called, they must hold PTX.
        form = ["-ptx"] if kind == "-ptx" else ["-fatbin", "-code=compute_80", "--no-compress"]
        output = last.get("-o", f"{Path(files[0]).stem}.{kind[1:]}")
        originals = (file.removeprefix(str(home / COPY)) for file in files)  # for their lines
        files = [own if os.path.exists(own) else f for own, f in zip(originals, files, strict=True)]
        flags = [flag for flag in _flags(options) if not re.search(r"\+\+(03|11|14)$", flag)]
        os.execv(
            real[0], [*real, *form, "-arch=compute_80", "-lineinfo", *flags, "-o", output, *files]
        )
    if "-MF" in last:
        Path(last["-MF"]).write_text(f"{last.get('-MT') or last.get('-o', 'a.out')}:\n")
    if "-dlink" in last:
        _write(Path(last.get("-o", "a_dlink.o")), Record({}, []), home)
    elif {"-c", "-dc"} & last.keys():
        for file in filter(lambda file: not read(Path(file)), files):
            target = Path(last.get("-o", f"{Path(file).stem}.o"))
            _write(target, Record({file: _flags(options)}, []), home)
    else:
        target = Path(last.get("-o", "a.out")).absolute()
        _write(target, record := _joined(list(_linked(options))), home)
        if not {"-shared", "-lib"} & last.keys():
            with open(home / PROGRAMS, "a") as programs:
                programs.write(json.dumps([str(target), record]) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
