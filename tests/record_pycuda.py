"""Records which names real PyCUDA has. It needs no GPU: the toolkit's stub of libcuda will do."""

import importlib
import json
import pkgutil
from pathlib import Path
from types import ModuleType

API = Path(__file__).parent.parent / "grader/vgpu/frontends/pycuda/api.json"
MODULES = "driver compiler gpuarray cumath curandom elementwise reduction scan tools characterize"


def public(owner):
    return {name: getattr(owner, name) for name in dir(owner) if name[0].isalpha()}


def is_pycudas(value):
    home = getattr(value, "__module__", None) or "pycuda"
    return not isinstance(value, ModuleType) and home.startswith(("pycuda", "Boost"))


def names():
    package = importlib.import_module("pycuda")
    children = [module.name for module in pkgutil.iter_modules(package.__path__)]
    found = {"pycuda": dict.fromkeys(children, "module")}
    found["pycuda"] |= dict.fromkeys(name for name in dir(package) if name.isupper())
    for title in (f"pycuda.{name}" for name in MODULES.split()):
        found[title] = {}
        for name, value in public(importlib.import_module(title)).items():
            if not is_pycudas(value):
                continue
            found[title][name] = value if type(value) is int else None
            if isinstance(value, type) and not issubclass(value, Exception):
                members = public(value)
                numbers = {key: int(n) for key, n in members.items() if isinstance(n, int)}
                is_enum = name.islower() and numbers
                found[title][name] = "enum" if is_enum else "class"
                found[name] = numbers if is_enum else dict.fromkeys(members)
    return found


if __name__ == "__main__":
    lines = (f"{json.dumps(title)}: {json.dumps(own)}" for title, own in names().items())
    API.write_text("{\n" + ",\n".join(lines) + "\n}\n")
