"""Makes a new GCC and glibc take what older ones do, and work under the pinned nvcc."""

import platform
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

_SUPPORT = Path(__file__).parent
_OLDER_MATHS = ("-isystem", str(_SUPPORT / "older_maths"))
# As on x86-64. On Arm, nvcc gives a char no sign even where GCC is told to.
_SIGNED_CHARS = ("-Xcompiler", "-fsigned-char", "-Xcudafe", "--signed_chars")
_OLDEST_GCC = 9
_NEW_IN_C23 = "rsqrt|a?(sin|cos|tan)pi|atan2pi|pow[nr]|rootn|compoundn|exp(2|10)m1|log(2|10)?p1"
# As a toolchain's `otherwise`, for all of them: a program may have its own function of such a name.
OTHERWISE = {rf"\b({_NEW_IN_C23})[fl]?\b": shlex.join(_OLDER_MATHS)}


@cache
def options(compiler: str) -> tuple[str, ...]:
    """They go first, so that a toolchain's own win. Only nvcc has any."""
    if Path(compiler).name != "nvcc":
        return ()
    signed = _SIGNED_CHARS if platform.machine() == "aarch64" else ()
    return (*_OLDER_MATHS, *signed, *_for_gcc(_gcc_version(), _newest_gcc_of(compiler)))


def _for_gcc(version: int | None, newest: int | None) -> tuple[str, ...]:
    if not version or not newest or version <= newest:
        return ()
    for older in range(newest, _OLDEST_GCC - 1, -1):
        if found := shutil.which(f"g++-{older}"):
            return ("-ccbin", found)
    if (version, newest) != (16, 15):
        return ()  # nvcc refuses it, which is better than blaming a student for its headers
    # GCC 16 takes C++20 unless it is told otherwise, where nvcc expects C++17.
    folder = _SUPPORT / "gcc_16"
    dialect = f'-specs="{folder / "cpp17.specs"}"'
    return ("-allow-unsupported-compiler", "-isystem", str(folder), "-Xcompiler", dialect)


def _gcc_version() -> int | None:
    with suppress(OSError, ValueError):
        said = subprocess.run(["gcc", "-dumpversion"], capture_output=True, text=True).stdout
        return int(said.partition(".")[0])
    return None


def _newest_gcc_of(nvcc: str) -> int | None:
    """As the header that refuses any newer one says."""
    with suppress(OSError):
        header = Path(nvcc).resolve().parent.parent / "include" / "crt" / "host_config.h"
        if limit := re.search(rb"#if __GNUC__ > (\d+)\s+#error", header.read_bytes()):
            return int(limit[1])
    return None
