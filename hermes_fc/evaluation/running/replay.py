"""Recording what tools return, so that an experiment over live data can be repeated."""

import json
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from hermes_core.errors import ToolError, UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject
from hermes_core.tools.definition import Tool
from hermes_core.tools.event_loop import resolve
from hermes_core.tools.execution import error_text
from hermes_core.tools.values import as_json_data
from hermes_fc.evaluation.running.journal import Journal


class Recording:
    """A recorded call is never run again. Any other runs and is added, if `may_run`."""

    def __init__(self, path: Path, *, may_run: bool) -> None:
        if not (may_run or path.is_file()):
            raise UsageError(f"there is no recording {path}; make one with --record")
        self._journal, self._may_run = Journal(path), may_run
        rows = list(self._journal.read())
        marks = [row for row in rows if "recording" in row]
        try:
            self._rows = {_key(r["name"], r["arguments"]): r for r in rows if r not in marks}
        except KeyError as error:
            raise UsageError(f"{path} is not a recording of tool results") from error
        if may_run and not marks:  # Tells this file from an earlier one of the same name.
            path.parent.mkdir(parents=True, exist_ok=True)
            marks.append({"recording": secrets.token_hex(8)})
            self._journal.append(marks[0])
        self.identity: object = marks[0]["recording"] if may_run else rows

    def wrap(self, tool: Tool) -> Tool:
        """The same tool, so it still passes validation and approval first."""
        name, hidden = f"{tool.server} {tool.name}".strip(), tool.options.session_parameter

        def recorded(**keywords: Any) -> Any:
            arguments = as_json_data({k: v for k, v in keywords.items() if k != hidden})
            if (key := _key(name, arguments)) not in self._rows:
                if not self._may_run:
                    raise ToolError(say("not_recorded"))
                try:
                    status, result = "ok", as_json_data(resolve(tool.handler(**keywords)))
                except (Exception, SystemExit) as error:
                    status, result = "error", error_text(error)
                row = {"name": name, "arguments": arguments, "status": status, "result": result}
                if self._rows.setdefault(key, row) is row:
                    self._journal.append(row)
            if self._rows[key]["status"] != "ok":
                raise ToolError(self._rows[key]["result"])
            return self._rows[key]["result"]

        return replace(tool, handler=recorded)


def _key(name: str, arguments: JsonObject) -> str:
    return json.dumps([name, arguments], sort_keys=True)
