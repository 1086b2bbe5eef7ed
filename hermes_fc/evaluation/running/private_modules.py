"""A private copy of the user's modules, so that one task cannot see another's state."""

import builtins
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from hermes_core.files.reading import import_file
from hermes_core.files.user_code import is_users

# Pydantic and dataclasses look a module up in sys.modules, where there is room for only one copy.
importing = threading.RLock()


class PrivateModules:
    """Each module gets its own `__import__`, so even an import inside a function stays private.

    Installed libraries are shared.
    """

    def __init__(self) -> None:
        self._files: dict[Path, ModuleType] = {}
        self._modules: dict[str, ModuleType] = {}
        self._builtins = vars(builtins) | {"__import__": self._import}

    def load(self, path: Path) -> ModuleType:
        with importing:
            if (file := path.resolve()) not in self._files:
                self._files[file] = import_file(path, {"__builtins__": self._builtins})
            return self._files[file]

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        full = resolve_name("." * level + name, globals.get("__package__")) if level else name
        package = full.partition(".")[0]
        if package not in self._modules and not _is_users_package(package):
            return builtins.__import__(name, globals, locals, fromlist, level)
        with importing:
            module = self._module(full)
            for item in fromlist or ():
                if hasattr(module, "__path__") and not hasattr(module, item):
                    with suppress(ModuleNotFoundError):  # Python then names what is missing.
                        self._module(f"{full}.{item}")
            return module if fromlist else self._modules[package]

    def _module(self, name: str) -> ModuleType:
        parent_name, _, child = name.rpartition(".")
        parent = self._module(parent_name) if parent_name else None
        if name not in self._modules:
            folders = getattr(parent, "__path__", []) if parent else None
            if not (spec := PathFinder.find_spec(name, folders)):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            loaded = self._files.get(Path(spec.origin or "").resolve())
            self._modules[name] = loaded or self._execute(spec)
            if parent:
                setattr(parent, child, self._modules[name])
        return self._modules[name]

    def _execute(self, spec: ModuleSpec) -> ModuleType:
        programs_own = sys.modules.get(spec.name)
        module = self._modules[spec.name] = sys.modules[spec.name] = module_from_spec(spec)
        vars(module)["__builtins__"] = self._builtins
        try:
            if spec.loader:
                spec.loader.exec_module(module)
        except BaseException:
            del self._modules[spec.name], sys.modules[spec.name]
            raise
        finally:
            if programs_own and not _is_private(programs_own):
                sys.modules[spec.name] = programs_own
        return module


def _is_private(module: ModuleType) -> bool:
    return vars(module).get("__builtins__", {}).get("__import__") is not builtins.__import__


def _is_users_package(name: str) -> bool:
    spec = None if name in sys.builtin_module_names else PathFinder.find_spec(name)
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None))
    is_shadowed = spec and not spec.origin and getattr(sys.modules.get(name), "__file__", None)
    return bool(place and not is_shadowed and is_users(name, place))
