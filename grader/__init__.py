"""An autograder for GPU programming courses. The public names are those of api.py."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """Loads the API on first use, since `grade --help` imports this package too."""
        if name == "__all__" or not name.startswith("_"):
            api = import_module("grader.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
