"""Copies of the tools that a program gave as objects, each in their state at the start."""

import io
import pickle
import sqlite3
import sys
from enum import Enum
from functools import partial, update_wrapper
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from pydantic import BaseModel

from hermes_core.files.user_code import is_users, names_in
from hermes_core.tools.definition import Tool

_DATA_PACKAGES = ("collections", "itertools", "random", "pandas", "numpy")
_HOLDERS = (dict, list, set, tuple, bytearray, partial, SimpleNamespace, BaseModel, Tool)
_CALLABLES = (FunctionType, MethodType, CellType)


class Snapshot:
    """A deep copy that also follows functions to their variables, which `copy.deepcopy` does not.

    Classes, and the objects of libraries such as clients and locks, are shared by the copies.
    """

    def __init__(self, value: Any) -> None:
        pickler = _Pickler(data := io.BytesIO())
        pickler.dump(value)
        self._data, self._shared = data.getvalue(), pickler.shared

    def restore(self) -> Any:
        unpickler = _Unpickler(io.BytesIO(self._data))
        unpickler.shared = self._shared
        return unpickler.load()


class _Unpickler(pickle.Unpickler):
    shared: list[Any]

    def persistent_load(self, number: int) -> Any:
        return self.shared[number]


class _Shared:
    def __init__(self, value: Any) -> None:
        self.value = value


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: list[Any] = []
        self._namespaces: dict[int, _Namespace] = {}

    def persistent_id(self, value: Any) -> int | None:
        if _is_copied(value) or type(value) in (str, bytes, int, float, bool, type(None)):
            return None
        self.shared.append(value.value if isinstance(value, _Shared) else value)
        return len(self.shared) - 1

    def reducer_override(self, value: Any) -> Any:
        """What can lead back to an object is its state, which pickle fills in afterwards."""
        match value:
            case FunctionType():
                own = value.__globals__
                used = {n: own[n] for n in names_in(value.__code__) if n in own and _is_users(own)}
                parts = _Shared(value), self._namespace(own), value.__closure__
                return _function, parts, [used, value.__defaults__], None, None, _fill_function
            case ModuleType():
                names = {k: v for k, v in vars(value).items() if not k.startswith("__")}
                return _same, (self._namespace(vars(value)),), names
            case _Namespace():
                return _module, (_Shared(value.variables),)
            case MethodType():
                return MethodType, (value.__func__, value.__self__)
            case CellType():
                return CellType, (), [value.cell_contents], None, None, _fill_cell
            case sqlite3.Connection():
                return _connection, _described(value)
        return NotImplemented

    def _namespace(self, variables: dict[str, Any]) -> "_Namespace":
        return self._namespaces.setdefault(id(variables), _Namespace(variables))


class _Namespace:
    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables


def _is_users(variables: dict[str, Any]) -> bool:
    return is_users(variables.get("__name__", "__main__"), variables.get("__file__"))


def _is_copied(value: Any) -> bool:
    if isinstance(value, FunctionType):  # A library's wrapper may hold the user's function.
        return _is_users(value.__globals__) or bool(value.__closure__)
    if isinstance(value, ModuleType):
        return _is_users(vars(value))
    if isinstance(value, type | Enum):
        return False
    kind = sys.modules.get(type(value).__module__)
    is_data = (
        kind is None or kind.__name__.partition(".")[0] in _DATA_PACKAGES or _is_users(vars(kind))
    )
    return is_data or isinstance(value, (*_HOLDERS, *_CALLABLES, _Namespace, sqlite3.Connection))


def _same(value: Any) -> Any:
    return value


def _module(variables: dict[str, Any]) -> ModuleType:
    module = ModuleType("copy")
    vars(module).update(variables)
    return module


def _function(original: FunctionType, module: ModuleType, closure: Any) -> FunctionType:
    function = FunctionType(original.__code__, vars(module), closure=closure)
    update_wrapper(function, original)
    vars(function).pop("__wrapped__")
    vars(function).update(vars(original))
    function.__kwdefaults__ = original.__kwdefaults__
    return function


def _fill_function(function: FunctionType, state: list[Any]) -> None:
    variables, function.__defaults__ = state
    function.__globals__.update(variables)


def _fill_cell(cell: CellType, state: list[Any]) -> None:
    (cell.cell_contents,) = state


def _described(db: sqlite3.Connection) -> tuple[Any, ...]:
    cursor = db.cursor()
    cursor.row_factory = None
    file = cursor.execute("PRAGMA database_list").fetchone()[2]
    has_pages = not file and cursor.execute("PRAGMA page_count").fetchone()[0]
    return file, db.serialize() if has_pages else b"", db.isolation_level, db.row_factory


def _connection(
    file: str, pages: bytes, isolation_level: Any, row_factory: Any
) -> sqlite3.Connection:
    db = sqlite3.connect(file or ":memory:", isolation_level=isolation_level)
    if pages:
        db.deserialize(pages)
    db.row_factory = row_factory
    return db
