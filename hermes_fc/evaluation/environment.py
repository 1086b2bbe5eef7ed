"""One task's tools: Python ones in a process of their own, and MCP servers started for the task."""

import asyncio
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from hermes_core.errors import ToolError, UsageError
from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.definition import Tool
from hermes_core.tools.loading import ToolSet, with_unique_names
from hermes_core.tools.mcp.config import is_mcp_file
from hermes_fc.evaluation.tool_host import Place, variables_of
from hermes_fc.evaluation.tool_process import ToolProcess, preload, wait_for

_starting_servers = threading.Semaphore(4)  # More at once could overrun their time to start.


class ToolSource:
    """Some files and packed objects, and what loading them once showed.

    `uses_outside_state` is true if they have a reset hook, or write or lock a file as they load.
    Two tasks that ran at once would then be in each other's way.
    """

    def __init__(self, files: Sequence[Path], objects: bytes = b"") -> None:
        self.python_files = [file for file in files if not is_mcp_file(file)]
        self.mcp_files = [file for file in files if is_mcp_file(file)]
        self.objects, self.has_python = objects, bool(self.python_files or objects)
        self.python_tools: dict[Place, Tool] = {}
        self.warnings: list[str] = []
        self.uses_outside_state = False
        if self.has_python:
            self._describe()
        with closing(self.start_servers(self.warnings.append)) as servers:
            self.mcp_tools = servers.tools
        tools = with_unique_names([*self.python_tools.values(), *self.mcp_tools])
        self.schemas = [tool.schema for tool in tools]

    def start_servers(self, warn: Callable[[str], None] = lambda text: None) -> ToolSet:
        with _starting_servers:
            servers = ToolSet((), self.mcp_files, warn)
        if servers.faults:  # Scores without a server's tools would mislead.
            servers.close()
            raise UsageError("; ".join(servers.faults))
        return servers

    def _describe(self) -> None:
        with closing(ToolProcess()) as process:
            found = wait_for(process.ask("describe", self.python_files, self.objects))
        self.python_tools = dict(found["tools"])
        self.uses_outside_state = found["uses_outside_state"]
        preload(found["modules"])
        for module in sorted(found["variables"].keys() & sys.modules.keys()):
            ours, theirs = variables_of(sys.modules[module]), found["variables"][module]
            if changed := [name for name in ours if ours[name] != theirs.get(name)]:
                self.warnings.append(
                    f"each task imports {module} anew, so it will not see this program's "
                    f"{module}.{changed[0]}. If it should, set that in a hermes_fc.ToolFactory"
                )


class Environment:
    """The tools of a source, which start when they are first needed, and end with a `with`."""

    def __init__(self, source: ToolSource) -> None:
        self._source = source
        self._process: ToolProcess | None = None
        self._servers: ToolSet | None = None
        self._loaded: Future[None] | None = None
        self.code_files: list[str] = []  # the user's modules that it imported, once it has ended
        self.tools = [
            *(self._python_tool(*each) for each in source.python_tools.items()),
            *map(self._mcp_tool, source.mcp_tools),
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if self._loaded and not error:
                wait_for(self._loaded)  # An import that is cut off may leave half a file.
        finally:
            if self._servers:
                self._servers.close()
            if self._process:
                self.code_files = self._process.close()
            self._process = self._servers = self._loaded = None

    def start(self) -> None:
        """Python tools load in the background, while the model writes its first reply."""
        source = self._source
        if source.has_python and not self._process:
            self._process = ToolProcess()
            self._loaded = self._process.ask("load", source.python_files, source.objects)
        if source.mcp_files and not self._servers:
            if self._loaded:
                wait_for(self._loaded)  # A server may open the files that the hook resets.
            self._servers = source.start_servers()

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of `tool_host.Host` in the tools' process, where their state is."""
        return wait_for(self._ready_process().ask(method, *arguments))

    def _ready_process(self) -> ToolProcess:
        self.start()
        if self._loaded:
            wait_for(self._loaded)  # Tools whose reset failed must not run.
        self._process = self._process or ToolProcess()  # A scorer needs one even with no tools.
        return self._process

    def _python_tool(self, place: Place, tool: Tool) -> Tool:
        """A stand-in, whose keywords are the JSON form of those that the real tool gets."""
        written: dict[str, JsonObject] = {}  # the model's arguments, by the keywords that they gave

        def validate(arguments: JsonObject) -> JsonObject:
            keywords = arguments
            with suppress(ToolError):  # The process has ended, and the call will say so.
                keywords = self.ask("validate", place, arguments)
            written[to_json(keywords)] = arguments
            return keywords

        async def handler(**keywords: Any) -> Any:
            session_id = keywords.pop(tool.options.session_parameter or "", "")
            process = self._ready_process()
            reply = process.ask("call", place, written[to_json(keywords)], session_id)
            try:
                return await asyncio.wrap_future(reply)
            except asyncio.CancelledError:  # Its time is up.
                process.kill()
                raise

        return replace(tool, validate=validate, handler=handler, has_own_process=True)

    def _mcp_tool(self, tool: Tool) -> Tool:
        def validate(arguments: JsonObject) -> JsonObject:
            self.start()
            return tool.validate(arguments)

        def handler(**keywords: Any) -> Any:
            assert self._servers
            live = {(each.server, each.name): each for each in self._servers.tools}
            return live[tool.server, tool.name].handler(**keywords)

        return replace(tool, validate=validate, handler=handler)
