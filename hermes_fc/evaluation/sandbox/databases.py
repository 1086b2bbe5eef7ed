"""Hearing of SQLite's writes. It opens files itself, so Python's audit hooks do not see them."""

import os
import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hermes_fc.evaluation.sandbox.mirror import Mirror

_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_STORED_PRAGMAS = ("journal_mode", "user_version", "application_id", "auto_vacuum")


def watch_databases(
    mirror: Mirror, check_file: Callable[[Path], None], check_unseen: Callable[[str], None]
) -> None:
    """From now on, each connection calls a check before it writes. A check raises to refuse."""

    class Connection(sqlite3.Connection):
        def __init__(self, database: Any, *more: Any, **named: Any) -> None:
            self._file = _file_of(database := mirror.redirected(database))
            if self._file and not self._file.exists():
                self._before_write()
            super().__init__(database, *more, **named)
            self.set_authorizer(None)

        def set_authorizer(self, authorizer_callback: Any) -> None:
            super().set_authorizer(partial(self._authorize, authorizer_callback))

        def backup(self, target: Any, **named: Any) -> None:
            target._before_write()
            super().backup(target, **named)

        def blobopen(self, *place: Any, readonly: bool = False, name: str = "main") -> Any:
            if not readonly:
                self._before_write()
            return super().blobopen(*place, readonly=readonly, name=name)

        def _before_write(self) -> None:
            if self._file:
                check_file(self._file)

        def _authorize(self, tools_own: Any, *request: Any) -> Any:
            action, first, second, schema, _ = request
            if tools_own and (decision := tools_own(*request)) != sqlite3.SQLITE_OK:
                return decision
            is_set = action == sqlite3.SQLITE_PRAGMA and second and first.lower() in _STORED_PRAGMAS
            is_vacuum = action == sqlite3.SQLITE_ATTACH and first == ""
            if is_set or is_vacuum or (action in _WRITES and schema == "main"):
                self._before_write()
            elif action == sqlite3.SQLITE_ATTACH and first is None:
                check_unseen("attach a database by a parameter")
            elif action == sqlite3.SQLITE_ATTACH and (attached := _file_of(first)):
                check_file(attached)
            return sqlite3.SQLITE_OK

    def connect(*given: Any, factory: Any = Connection, **named: Any) -> Any:
        if isinstance(factory, type) and not issubclass(factory, Connection):
            is_plain = issubclass(Connection, factory)
            factory = Connection if is_plain else type(factory.__name__, (factory, Connection), {})
        return factory(*given, **named)

    for module in (sqlite3, sqlite3.dbapi2):
        vars(module).update(connect=connect, Connection=Connection)


def _file_of(database: Any) -> Path | None:
    name = os.fsdecode(database)
    if name.startswith("file:"):
        name = "" if "mode=memory" in name else unquote(name[5:].partition("?")[0])
    return None if name in ("", ":memory:") else Path(name).resolve()
