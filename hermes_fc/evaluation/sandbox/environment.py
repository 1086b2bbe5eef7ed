"""One task's tools: Python ones in a process of their own, and MCP servers started for the task."""

import asyncio
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from hermes_core.errors import ToolError, UsageError
from hermes_core.files.reading import read_text
from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.definition import Tool
from hermes_core.tools.execution import awaited
from hermes_core.tools.loading import full_name, with_unique_names
from hermes_core.tools.mcp.config import is_mcp_file, read_servers
from hermes_core.tools.mcp.servers import McpServers
from hermes_fc.evaluation.sandbox import servers
from hermes_fc.evaluation.sandbox.changes import Change
from hermes_fc.evaluation.sandbox.copies import Sandbox, TaskFolder
from hermes_fc.evaluation.sandbox.host import Loading, Place, defines_a_hook, variables_of
from hermes_fc.evaluation.sandbox.process import ToolProcess, preload, wait_for
from hermes_fc.evaluation.sandbox.watch import OutsideChangeError

_starting_servers = threading.Semaphore(4)  # More at once could overrun their time to start.


@dataclass(frozen=True)
class Isolation:
    """What the user has said of the data that tasks may change."""

    in_place: bool = False
    out: Path | None = None  # our own results, which are no part of any sandbox
    sandbox: tuple[Path, ...] = ()
    runs_hook: bool = True  # `before_each_task` changes real data, which exploring must not.


class ToolSource:
    """Where tasks get their tools: files and packed objects, loaded once here to list them."""

    def __init__(self, files: Sequence[Path], objects: bytes, isolation: Isolation) -> None:
        self.python_files = [file for file in files if not is_mcp_file(file)]
        self.objects, self.has_python = objects, bool(self.python_files or objects)
        self.mcp_files = [file for file in files if is_mcp_file(file)]
        self.servers = [each for f in self.mcp_files for each in read_servers(f, _refuse).items()]
        scripts = [file for _, server in self.servers for file in servers.scripts(server)]
        self.code = [*self.python_files, *scripts]
        has_hook = any(defines_a_hook(read_text(file)) for file in self.python_files)
        self.in_place, self.runs_hook = isolation.in_place or has_hook, isolation.runs_hook
        self.sandbox = Sandbox(isolation.sandbox, isolation.out)
        self.starts_afresh = has_hook or bool(self.sandbox.paths) or not self.in_place
        self.python_tools: dict[Place, Tool] = {}
        self.mcp_tools: list[Tool] = []
        self.valid_schemas: set[bytes] = set()
        self.warnings: list[str] = []
        with Environment(self, self.warnings.append) as environment:
            if self.has_python:
                self._describe(environment.ask("describe"))
            self.mcp_tools = environment.served_tools()
        for name, server in self.servers if self.sandbox.paths else ():
            for path in servers.unsandboxed_paths(server, self.sandbox.paths):
                self.warnings.append(f"MCP server {name} is given {path}, which is in no sandbox")
        self.tools = [*self.python_tools.values(), *self.mcp_tools]
        self.schemas = [tool.schema for tool in with_unique_names(self.tools)]

    def check_server_may_write(self, tool: Tool) -> None:
        """Refuse an MCP write with no sandbox or --in_place, as a server cannot be watched."""
        own = [server for name, server in self.servers if name == tool.server]
        if not (self.in_place or all(servers.is_sandboxed(s, self.sandbox.paths) for s in own)):
            raise OutsideChangeError(
                f"{tool.name} of MCP server {tool.server} may change real data. Give --sandbox a "
                "path that the server gets in its args, env or cwd, or give --in_place"
            )

    def _describe(self, found: JsonObject) -> None:
        self.python_tools, self.valid_schemas = dict(found["tools"]), found["valid_schemas"]
        preload(found["modules"])
        for module in sorted(found["variables"].keys() & sys.modules.keys()):
            ours, theirs = variables_of(sys.modules[module]), found["variables"][module]
            if changed := [name for name in ours if ours[name] != theirs.get(name)]:
                self.warnings.append(
                    f"each task imports {module} anew, so it will not see this program's "
                    f"{module}.{changed[0]}. If it should, set that in a hermes_fc.ToolFactory"
                )


class Environment:
    """One task's running tools. They start when first needed, and end with the `with`."""

    def __init__(self, source: ToolSource, warn: Callable[[str], None] = lambda text: None) -> None:
        self.source, self._warn = source, warn
        self._folder: TaskFolder | None = None
        self._process: ToolProcess | None = None
        self._loaded: Future[None] | None = None
        self._servers: list[McpServers] | None = None
        self._outside_change: OutsideChangeError | None = None
        self.read_only: set[str] = set()  # the names of the tools that need no watching
        self.code_files: list[str] = []  # the user's modules that it imported, once it has ended
        self.tools = [
            *(self._python_tool(*each) for each in source.python_tools.items()),
            *map(self._mcp_tool, source.mcp_tools),
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        folder, process, loaded, started = self._folder, self._process, self._loaded, self._servers
        self._folder = self._process = self._loaded = self._servers = None
        with ExitStack() as ending:  # in reverse order
            if folder:
                ending.callback(folder.remove)
            if process:
                ending.callback(lambda: self.code_files.extend(process.close()))
            for each in started or ():
                ending.callback(each.close)
            if loaded and not error:
                wait_for(loaded)  # An import that is cut off may leave half a file.
        self.check()
        if folder and not self.source.in_place:
            self.source.sandbox.check_untouched()

    def start(self) -> TaskFolder:
        """Python tools load in the background, while the model writes its first reply."""
        source = self.source
        if not self._folder:
            folders = [Path.cwd(), *(servers.working_folder(each) for _, each in source.servers)]
            self._folder = TaskFolder(source.sandbox, source.code, folders)
            if source.has_python:
                self._start_process(self._folder)
            if source.servers:
                self._ready()
        return self._folder

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of `host.Host` in the tools' process, where their state is."""
        return wait_for(self._ready_process().ask(method, *arguments))

    def check(self) -> None:
        """Raise if the sandbox stopped a tool. The turn itself saw only a failed call."""
        if self._outside_change:
            raise self._outside_change

    def changes(self) -> list[Change] | None:
        """What has changed in the task's copy of the data, if it has one."""
        self.check()
        return self._ready().changes() if self.source.sandbox.paths else None

    def are_same(self, tool: Tool, one: JsonObject, other: JsonObject) -> bool:
        """Whether the tool receives the same values from both sets of arguments."""
        places = {each.name: place for place, each in self.source.python_tools.items()}
        with suppress(ToolError, ValueError):
            if tool.has_own_process:
                return bool(self.ask("are_same", places[tool.name], one, other))
            return tool.received(one) == tool.received(other)
        return False

    def served_tools(self) -> list[Tool]:
        """The MCP servers' tools, with real paths in what the model reads."""
        shown = self._ready().mirror.for_model
        return [
            replace(
                tool,
                description=shown(tool.description),
                parameters=shown(tool.parameters),
                server_instructions=shown(tool.server_instructions),
            )
            for each in self._servers or ()
            for tool in each.tools
        ]

    def _start_process(self, folder: TaskFolder) -> ToolProcess:
        source, self._process = self.source, ToolProcess()
        loading = Loading(
            source.python_files,
            source.objects,
            source.in_place,
            source.runs_hook,
            source.valid_schemas,
        )
        self._loaded = self._process.ask("load", loading, folder.path, folder.mirror)
        return self._process

    def _ready(self) -> TaskFolder:
        """Wait until the tools have loaded, and raise if their import or reset hook failed."""
        folder = self.start()
        if self._loaded:
            wait_for(self._loaded)
        if self._servers is None:  # Only now, as a server may open the files that the hook resets.
            self._servers = []
            for file in self.source.mcp_files:
                with _starting_servers:
                    moved = partial(servers.in_mirror, mirror=folder.mirror)
                    self._servers.append(McpServers(file, self._warn, moved))
                for fault in self._servers[-1].faults:
                    _refuse(fault)
            folder.begin()
        return folder

    def _ready_process(self) -> ToolProcess:
        folder = self._ready()
        return self._process or self._start_process(folder)  # for a scorer, if no tool has one

    def _python_tool(self, place: Place, tool: Tool) -> Tool:
        """A stand-in that has the tools' process validate and run each call."""
        written: dict[str, JsonObject] = {}  # the model's arguments, by the keywords that they gave

        def validate(arguments: JsonObject) -> JsonObject:
            keywords = arguments
            with suppress(ToolError):  # The process has ended, and the call will say so.
                keywords = self.ask("validate", place, arguments)
            written[to_json(keywords)] = arguments
            return keywords

        async def handler(**keywords: Any) -> Any:
            session_id = keywords.pop(tool.options.session_parameter or "", "")
            process, may_write = self._ready_process(), tool.name not in self.read_only
            reply = process.ask("call", place, written[to_json(keywords)], session_id, may_write)
            try:
                with self._keeping_outside_change():
                    return await asyncio.wrap_future(reply)
            except asyncio.CancelledError:  # Its time is up.
                process.kill()
                raise

        return replace(tool, validate=validate, handler=handler, has_own_process=True)

    def _mcp_tool(self, tool: Tool) -> Tool:
        def validate(arguments: JsonObject) -> JsonObject:
            self.start()
            return tool.validate(arguments)

        async def handler(**keywords: Any) -> Any:
            with self._keeping_outside_change():
                if not {tool.name, full_name(tool)} & self.read_only:
                    self.source.check_server_may_write(tool)
            mirror, started = self._ready().mirror, self._servers or ()
            live = {(t.server, t.name): t for each in started for t in each.tools}
            try:
                call = live[tool.server, tool.name].handler(**mirror.for_tool(keywords))
                return mirror.for_model(await awaited(call))
            except ToolError as error:
                raise ToolError(mirror.for_model(str(error))) from None

        return replace(tool, validate=validate, handler=handler)

    @contextmanager
    def _keeping_outside_change(self) -> Iterator[None]:
        try:
            yield
        except OutsideChangeError as error:
            self._outside_change = error
            raise


def _refuse(fault: str) -> None:
    """Raise a server's fault, as scores without one of the servers would mislead."""
    raise UsageError(fault)
