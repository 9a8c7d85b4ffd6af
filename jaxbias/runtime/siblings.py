"""The modules beside a user's file. Each folder has its own, so two may both have a helper.py."""

import builtins
import hashlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxbias.errors import is_users_file


class Siblings:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder.resolve())
        self._package = f"_jaxbias_beside_{hashlib.sha256(self._folder.encode()).hexdigest()[:12]}"
        root = sys.modules.setdefault(self._package, ModuleType(self._package))
        root.__path__ = [self._folder]
        # For what goes round the import statement, as pickle does.
        if self._folder not in sys.path:
            sys.path.append(self._folder)

    def adopt(self, module: ModuleType) -> None:
        """Its import statements will look here, now or when its functions run."""
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}

    def _import(
        self,
        name: str,
        scope: Any = None,
        local: Any = None,
        wanted: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or not self._is_here(top):
            return builtins.__import__(name, scope, local, wanted or (), level)
        module = self._load(f"{self._package}.{name}")
        if module is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        for part in wanted or ():
            if not hasattr(module, part):
                self._load(f"{module.__name__}.{part}")
        return module if wanted else sys.modules[f"{self._package}.{top}"]

    def _is_here(self, name: str) -> bool:
        """A library of that name comes first, and so does this very file if the program has imported it."""
        own = PathFinder.find_spec(name, [self._folder])
        if own is None or name in sys.stdlib_module_names:
            return False
        loaded = sys.modules.get(name)
        other = getattr(loaded, "__spec__", None) if loaded else importlib.util.find_spec(name)
        if other is None or other.origin is None:
            return True
        return (
            own.origin is not None
            and is_users_file(other.origin)
            and not (loaded and other.origin == own.origin)
        )

    def _load(self, name: str) -> ModuleType | None:
        if name in sys.modules:
            return sys.modules[name]
        above, _, last = name.rpartition(".")
        parent = self._load(above)
        spec: ModuleSpec | None = PathFinder.find_spec(name, getattr(parent, "__path__", []))
        if spec is None:
            return None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        self.adopt(module)
        try:
            if spec.loader:
                spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        setattr(parent, last, module)
        return module
