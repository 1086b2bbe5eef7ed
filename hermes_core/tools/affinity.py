"""Finding the tools that use SQLite, whose connections work only on the thread that made them."""

import gc
import sqlite3
import sys
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import FrameType, FunctionType, ModuleType
from typing import Any

from hermes_core.files.user_code import is_users, names_in
from hermes_core.tools.definition import Tool
from hermes_core.tools.signatures import layers

_MOST_OBJECTS, _MOST_ITEMS = 20_000, 200  # A tool may hold a large table of data.


@dataclass
class SqliteUse:
    """`connections` may be empty, if the tool opens one when it is first called."""

    connections: list[sqlite3.Connection] = field(default_factory=list)


def sqlite_use(tool: Tool) -> SqliteUse | None:
    """Follows what the handler refers to, through the user's code but not through libraries."""
    if tool.server:
        return None
    own_package = _package(getattr([*layers(tool.handler)][-1], "__module__", None))
    waiting, seen, connections, opens_one = deque[Any]([tool.handler]), set[int](), [], False
    while waiting and len(seen) < _MOST_OBJECTS:
        if id(value := waiting.popleft()) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, sqlite3.Connection):
            connections.append(value)
        opens_one |= value is sqlite3 or value is sqlite3.connect
        waiting += _referents(value, own_package)
    return SqliteUse(connections) if connections or opens_one else None


def _referents(value: Any, own_package: str) -> Iterable[Any]:
    def is_followed(namespace: dict[str, Any]) -> bool:
        name = namespace.get("__name__") or "__main__"
        is_installed_beside_it = _package(name) == own_package and own_package != "hermes_core"
        return is_installed_beside_it or is_users(name, namespace.get("__file__"))

    if type(value) is FunctionType:
        names = [*names_in(value.__code__)] if is_followed(value.__globals__) else []
        named = [value.__globals__.get(name, sys.modules.get(name)) for name in names]
        return [*named, value.__closure__, value.__defaults__, value.__kwdefaults__]
    if issubclass(type(value), ModuleType):
        return vars(value).values() if is_followed(vars(value)) else ()
    if issubclass(type(value), type):
        module = sys.modules.get(value.__module__)
        is_its_own = module is None or is_followed(vars(module))
        return [*vars(value).values(), *value.__bases__] if is_its_own else ()
    return () if type(value) is FrameType else gc.get_referents(value)[:_MOST_ITEMS]


def _package(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]
