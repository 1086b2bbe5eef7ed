"""What an experiment's journal lets it skip.

A run that was broken off is resumed. Once one has finished, its tools' data or the model behind a
server may have changed unseen, so every task runs again, and only a local model's replies are kept.
"""

from pathlib import Path

from hermes_core.messages import JsonObject
from hermes_fc.evaluation.running.journal import Journal


class SavedRuns:
    """With no path, nothing outlasts the process."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._journal = path, Journal(path) if path else None
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        self.rows: dict[str, JsonObject] = {}
        self.replies: dict[str, JsonObject] = {}
        for row in self._journal.read() if self._journal else ():
            self._note(row)

    def add(self, row: JsonObject, *, is_settled: bool) -> None:
        self._write(row | {"is_settled": is_settled})

    def finish(self) -> None:
        self._write({"finished": True})

    def _write(self, row: JsonObject) -> None:
        self._note(row)
        if self._journal:
            self._journal.append(row)

    def _note(self, row: JsonObject) -> None:
        if row.get("finished"):
            self.rows.clear()
        elif row.get("is_settled"):
            self.rows[row["key"]] = {key: row[key] for key in row if key != "is_settled"}
        self.replies |= {each["key"]: each for each in row.get("exchanges", ()) if each.get("key")}
