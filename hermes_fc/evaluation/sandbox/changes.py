"""What differs between two states of the data: files, and the rows of SQLite files."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from hermes_core.messages import JsonObject, to_json

Kind = Literal["added", "changed", "removed"]
_MOST_ROWS = 10_000  # Beyond this, a table's changed rows count as one change.
_SHOWN_CHARS = 200


@dataclass(frozen=True)
class Change:
    """A file or row that was added, changed or removed."""

    kind: Kind
    file: str
    table: str = ""
    row: str = ""
    detail: str = ""  # for a person
    fields: tuple[tuple[str, str], ...] = ()  # a digest of each new value, by its column
    has_chosen_key: bool = False  # If not, a new row got whichever number was next.

    @property
    def place(self) -> tuple[str, str, str]:
        return self.file, self.table, self.row

    def __str__(self) -> str:
        place = " ".join(filter(None, self.place))
        return f"{self.kind} {place}" + (f": {self.detail}" if self.detail else "")


def is_database(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
    return False


def compare(name: str, before: Path | None, after: Path | None, root: Path) -> list[Change]:
    """The changes in one file. A tool may have stored `root`, which differs from task to task."""
    if after is None:
        return [Change("removed", name)]
    if is_database(after) and (before is None or is_database(before)):
        with suppress(sqlite3.Error):  # If it is locked or broken, only the bytes can be compared.
            return list(_changed_rows(name, before, after))
    new = b"" if after.is_dir() else after.read_bytes()
    if before and new == (b"" if before.is_dir() else before.read_bytes()):
        return []
    content = _digest(new.replace(bytes(root), b"").rstrip())
    return [Change("changed" if before else "added", name, fields=(("", content),))]


def _changed_rows(name: str, before: Path | None, after: Path) -> Iterator[Change]:
    with closing(sqlite3.connect(f"{after.as_uri()}?mode=ro", uri=True, timeout=0.1)) as database:
        database.text_factory = lambda text: text.decode(errors="backslashreplace")
        earlier = f"{before.as_uri()}?immutable=1" if before else ":memory:"
        database.execute("ATTACH ? AS old", [earlier])
        old, new = _definitions(database, "old"), _definitions(database, "main")
        yield from _differences(name, "schema", old, new)
        for table in sorted(old.keys() | new.keys()):
            gone = _rows_only_in(database, table, "old", "main")
            come = _rows_only_in(database, table, "main", "old")
            added = len(come.keys() - gone.keys())
            is_chosen = added > 0 and _are_keys_chosen(database, table, added)
            for change in _differences(name, table, gone, come):
                yield replace(change, has_chosen_key=is_chosen)


def _are_keys_chosen(database: sqlite3.Connection, table: str, added: int) -> bool:
    """Whether the new rows' integer keys say something, as a member's id in a list of bans does."""
    keys = [(name, kind.upper()) for name, kind, key in _columns(database, table, "main") if key]
    if [kind for _, kind in keys] != ["INTEGER"] or not _columns(database, table, "old"):
        return False
    query = f"SELECT coalesce(max({_quoted(keys[0][0])}), 0) FROM "
    (old,), (new,) = (
        database.execute(f"{query}{side}.{_quoted(table)}").fetchone() for side in ("old", "main")
    )
    references = database.execute('SELECT "from" FROM pragma_foreign_key_list(?)', [table])
    return (keys[0][0],) in references.fetchall() or not (
        isinstance(old, int) and new == old + added
    )


def _definitions(database: sqlite3.Connection, side: str) -> dict[str, JsonObject]:
    """The SQL of the tables, indexes and views, without those that SQLite keeps for itself."""
    query = f"SELECT name, sql FROM {side}.sqlite_master WHERE name NOT GLOB 'sqlite_*'"
    found = dict(database.execute(query).fetchall())
    shadows = tuple(f"{name}_" for name, sql in found.items() if sql.startswith("CREATE VIRTUAL"))
    return {name: {"sql": sql} for name, sql in found.items() if not name.startswith(shadows)}


def _rows_only_in(
    database: sqlite3.Connection, table: str, side: str, other: str
) -> dict[str, JsonObject]:
    """The rows, by key, that the other side lacks or has with other values."""
    if not (columns := _columns(database, table, side)):
        return {}
    keys = [name for name, _, is_key in columns if is_key] or ["rowid"]
    is_numbered = [kind.upper() for _, kind, is_key in columns if is_key] == ["INTEGER"]
    values = [name for name, _, is_key in columns if not (is_key and is_numbered)]
    selected = ", ".join(map(_quoted, [*keys, *values]))
    query = f"SELECT {selected} FROM {side}.{_quoted(table)} AS a"
    if columns == _columns(database, table, other):
        same = [f"a.{name} IS b.{name}" for name in map(_quoted, keys)]
        same += [f"a.{name} IS b.{name} COLLATE BINARY" for name in map(_quoted, values)]
        twin = f"SELECT 1 FROM {other}.{_quoted(table)} AS b WHERE {' AND '.join(same)}"
        query += f" WHERE NOT EXISTS ({twin})"
    cursor = database.execute(query)
    if len(rows := cursor.fetchmany(_MOST_ROWS + 1)) > _MOST_ROWS:
        places, contents = hashlib.sha256(), hashlib.sha256()
        for row in chain(rows, cursor):
            places.update(repr(row[: len(keys)]).encode())
            contents.update(repr(row).encode())
        return {f"over {_MOST_ROWS:,} rows #{places.hexdigest()[:8]}": {"#": contents.hexdigest()}}
    return {
        ",".join(f"{key}={value}" for key, value in zip(keys, row, strict=False)): dict(
            zip(values, row[len(keys) :], strict=True)
        )
        for row in rows
    }


def _columns(database: sqlite3.Connection, table: str, side: str) -> list[tuple[str, str, int]]:
    """Each column's name and type, and whether it is in the key. A view or index has none."""
    query = (
        f"SELECT c.name, c.type, c.pk FROM {side}.sqlite_master AS t, "
        "pragma_table_info(t.name, ?) AS c WHERE t.type = 'table' AND t.name = ?"
    )
    return database.execute(query, [side, table]).fetchall()


def _differences(
    file: str, table: str, gone: dict[str, JsonObject], come: dict[str, JsonObject]
) -> Iterator[Change]:
    for key in gone | come:
        old, new = gone.get(key), come.get(key)
        if new is None:
            yield Change("removed", file, table, key, _shown(old or {}))
        elif new != old:
            fields = {k: v for k, v in new.items() if not old or old.get(k, ...) != v}
            digests = tuple((k, _digest(repr(v).encode())) for k, v in fields.items())
            kind: Kind = "added" if old is None else "changed"
            yield Change(kind, file, table, key, _shown(fields), digests)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _shown(fields: dict[str, Any]) -> str:
    plain = {k: f"{len(v)} bytes" if isinstance(v, bytes) else v for k, v in fields.items()}
    return to_json(plain)[:_SHOWN_CHARS]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
