"""The servers of one MCP file, as tools."""

import asyncio
import logging
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from hermes_core.errors import ToolError, UsageError, require_extra
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, to_json
from hermes_core.parser.literals import json_or_text, load_strictly
from hermes_core.tools.definition import Tool, ToolOptions
from hermes_core.tools.execution import NewChildren, shared_loop
from hermes_core.tools.mcp.config import McpSource, Server, read_servers
from hermes_core.tools.mcp.connection import Connection
from hermes_core.tools.schemas import field_names, read_schema_data
from hermes_core.tools.secrets import without_secrets
from hermes_core.tools.sources import tool_from_schema

_CLOSING_SECONDS = 10


class McpServers:
    """Starts the servers. They run until `close`, garbage collection or the program's end."""

    def __init__(
        self,
        source: McpSource,
        warn: Callable[[str], None],
        adjust: Callable[[Server], Server] = lambda server: server,
    ) -> None:
        self.faults: list[str] = []  # why some servers did not start
        servers, self._warn = read_servers(source, self.faults.append), warn
        require_extra("mcp", "mcp")
        for name in ("mcp", "client"):  # Their logs would show a server's secrets.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with NewChildren():  # so that a tool call that times out meanwhile does not kill them
            self._connections = [Connection(name, adjust(each)) for name, each in servers.items()]
            self.close = weakref.finalize(self, _close, self._connections)
            for connection in self._connections:
                try:
                    connection.started.result()
                except UsageError as error:
                    self.faults.append(str(error))
                except KeyboardInterrupt:
                    self.close()
                    raise
        self._listings: list[list[Any]] = []
        self.tools: list[Tool] = []
        self.refresh()

    def refresh(self) -> bool:
        """Returns whether a server's tools have changed."""
        for connection in self._connections:
            connection.refresh()
        before, self._listings = self._listings, [each.listing for each in self._connections]
        if has_changed := before != self._listings:
            self.tools = [tool for each in self._connections for tool in _tools(each, self._warn)]
        return has_changed


def _tools(connection: Connection, warn: Callable[[str], None]) -> list[Tool]:
    tools = []
    for listed in connection.listing:
        try:
            if connection.server.offers(listed.get("name")):
                tools.append(_tool(connection, listed))
        except UsageError as error:
            warn(f"a tool of MCP server {connection.name} is left out: {error}")
    return tools


def _tool(connection: Connection, listed: JsonObject) -> Tool:
    server, hints = connection.server, listed.get("annotations")
    is_marked = isinstance(hints, dict) and hints.get("readOnlyHint") is True
    is_read_only = is_marked or listed.get("name") in server.read_only_tools
    options = ToolOptions(read_only=is_read_only, timeout=server.tool_timeout_sec)
    schema = without_secrets(listed, server.secrets) | {"name": listed.get("name")}
    handler = partial(_call, connection, schema["name"])
    tool = tool_from_schema(schema, handler, f"MCP server {connection.name}", options)
    fields = []
    with suppress(UsageError):  # A faulty outputSchema only costs the fields' names.
        output = read_schema_data(schema.get("outputSchema"), tool.name)
        fields = [name for name in field_names(output, output) if name != "result"]
    return replace(
        tool,
        parameters={"type": "object"} | tool.parameters,
        result_fields=fields,
        server=connection.name,
        server_instructions=without_secrets(connection.instructions, server.secrets),
    )


async def _call(connection: Connection, tool: str, /, **arguments: Any) -> Any:
    reply = await connection.call(tool, arguments)
    result = _result(list(map(_text, reply.content)), reply.structured_content)
    result = without_secrets(result, connection.server.secrets)
    if reply.is_error:
        raise ToolError(result if isinstance(result, str) else to_json(result))
    return result


def _result(texts: list[str], data: Any) -> Any:
    """The structured result, and beside it any text that does not just repeat it."""
    if data is None:
        values = list(map(json_or_text, texts))
        return values if len(values) > 1 else next(iter(values), None)
    if isinstance(data, dict) and data.keys() == {"result"}:  # how servers wrap a plain value
        data = data["result"]
    parts = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    if others := [text for text in texts if text and not _spells_one_of(text, [data, *parts])]:
        return {"text": json_or_text("\n".join(others)), "data": data}
    return json_or_text(data) if isinstance(data, str) else data


def _spells_one_of(text: str, values: list[Any]) -> bool:
    with suppress(ValueError):
        return text in values or load_strictly(text) in values
    return False


def _text(block: Any) -> str:
    """A block of a result. A link or a file comes with its address and whatever names it."""
    if block.type == "text":
        return str(block.text)
    if block.type not in ("resource", "resource_link"):
        return say("not_text", kind=block.type)
    shown = {"name", "title", "description", "uri", "text"}
    resource = getattr(block, "resource", block)
    return to_json(resource.model_dump(mode="json", include=shown, exclude_none=True))


def _close(connections: list[Connection]) -> None:
    for connection in connections:
        connection.running.cancel()
    # The collector may run on the loop's own thread, which must not wait for itself.
    if asyncio._get_running_loop() is not shared_loop():
        _wait_until_closed(connections, time.monotonic() + _CLOSING_SECONDS)


def _wait_until_closed(connections: list[Connection], deadline: float) -> None:
    try:
        for connection in connections:
            connection.closed.wait(deadline - time.monotonic())
    except KeyboardInterrupt:  # Leaving now would leave a busy server running.
        _wait_until_closed(connections, deadline)
        raise
