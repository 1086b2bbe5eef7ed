"""Recording what tools return, so that an experiment over live data can be repeated."""

import json
import secrets
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hermes_core.errors import ToolError, UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject
from hermes_core.tools.definition import Tool
from hermes_core.tools.execution import awaited, error_text
from hermes_core.tools.values import as_json_data
from hermes_fc.evaluation.journal import append_line, read_lines


class Recording:
    """A file of tool results, keyed by the call and by the writes that its task made before it.

    If `may_run`, a call that is not recorded runs and is added. A write then always runs, as a
    later call of its task may need what it changed.
    """

    def __init__(self, path: Path, *, may_run: bool) -> None:
        if not (may_run or path.is_file()):
            raise UsageError(f"there is no recording {path}; make one with --record")
        self.path, self.may_run, self._lock = path, may_run, threading.Lock()
        lines = list(read_lines(path))
        marks = [line for line in lines if "recording" in line]
        self._calls: dict[str, list[JsonObject]] = {}
        for line in (line for line in lines if line not in marks):
            if not line.keys() >= {"name", "arguments", "status", "result"}:
                raise UsageError(f"{path} is not a recording of tool results")
            self._calls.setdefault(_key(line), []).append(line)
        if may_run and not marks:  # Tells this file from an earlier one of the same name.
            marks.append({"recording": secrets.token_hex(8)})
            append_line(path, marks[0])
        self.identity: object = marks[0]["recording"] if may_run else lines

    def wrap(
        self, tools: Sequence[Tool], files: Sequence[Path], *, is_sandboxed: bool = False
    ) -> list[Tool]:
        """One task's tools, with handlers that use the recording. Approval still comes first."""
        writes: list[str] = []
        source = [str(file.resolve()) for file in files]

        def recorded(tool: Tool) -> Tool:
            name, hidden = f"{tool.server} {tool.name}".strip(), tool.options.session_parameter

            async def handler(**keywords: Any) -> Any:
                arguments = as_json_data({k: v for k, v in keywords.items() if k != hidden})
                call = {"name": name, "arguments": arguments, "after": [*writes], "tools": source}
                if not tool.options.read_only:
                    writes.append(_key(call))
                    if is_sandboxed:  # It is safe to run, and the task is scored by its effect.
                        return await awaited(tool.handler(**keywords))
                if self.may_run and not (tool.options.read_only and self._find(call)):
                    self._add(call | await _outcome(tool, keywords))
                if not (found := self._find(call)):
                    raise ToolError(say("not_recorded"))
                if found["status"] != "ok":
                    raise ToolError(found["result"])
                return found["result"]

            return replace(tool, handler=handler)

        return list(map(recorded, tools))

    def _find(self, call: JsonObject) -> JsonObject | None:
        """The call's recorded line. An old line with no `after` or `tools` matches any."""
        lines = self._calls.get(_key(call), [])
        lines = [line for line in lines if line.get("after", call["after"]) == call["after"]]
        own = [line for line in lines if line.get("tools", call["tools"]) == call["tools"]]
        return next(iter(own if own or self.may_run else lines), None)  # Files may have moved.

    def _add(self, line: JsonObject) -> None:
        with self._lock:
            if not self._find(line):
                self._calls.setdefault(_key(line), []).append(line)
                append_line(self.path, line)


async def _outcome(tool: Tool, keywords: JsonObject) -> JsonObject:
    try:
        return {"status": "ok", "result": as_json_data(await awaited(tool.handler(**keywords)))}
    except Exception as error:
        return {"status": "error", "result": error_text(error)}


def _key(call: JsonObject) -> str:
    return json.dumps([call["name"], call["arguments"]], sort_keys=True)
