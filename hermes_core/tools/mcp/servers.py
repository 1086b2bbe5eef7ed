"""The tools of MCP servers. Each connection is a task on the shared event loop."""

import asyncio
import logging
import re
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import IO, Any

from hermes_core.errors import ToolError, UsageError, require_extra
from hermes_core.files.wording import say
from hermes_core.parser.literals import json_or_text
from hermes_core.tools.definition import Tool, ToolOptions
from hermes_core.tools.event_loop import shared_loop
from hermes_core.tools.mcp.config import McpSource, Server, read_servers
from hermes_core.tools.processes import NewChildren
from hermes_core.tools.schemas import field_names
from hermes_core.tools.sources import tool_from_schema

_CLOSING_SECONDS = 10


class McpServers:
    """They run until `close`, until this is collected, or until the program ends."""

    def __init__(self, source: McpSource, warn: Callable[[str], None]) -> None:
        servers = read_servers(source)
        require_extra("mcp", "mcp")
        for name in ("mcp", "client"):  # They would print a server's noise, secrets and all.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self.tools: list[Tool] = []
        self.faults: list[str] = []  # of those that did not start
        with NewChildren():  # So that no call which overruns meanwhile takes them for its own.
            connections = [_Connection(name, server) for name, server in servers.items()]
            self.close = weakref.finalize(self, _close, connections)
            for connection in connections:
                try:
                    self.tools += connection.tools(warn)
                except UsageError as error:
                    self.faults.append(str(error))
                except KeyboardInterrupt:
                    self.close()
                    raise


def _close(connections: list["_Connection"]) -> None:
    for connection in connections:
        connection.running.cancel()
    # The collector may run on the loop's own thread, which must not wait for itself.
    if asyncio._get_running_loop() is not shared_loop():
        _wait_until_closed(connections, time.monotonic() + _CLOSING_SECONDS)


def _wait_until_closed(connections: list["_Connection"], deadline: float) -> None:
    try:
        for connection in connections:
            connection.closed.wait(deadline - time.monotonic())
    except KeyboardInterrupt:  # Leaving now would leave a busy server running.
        _wait_until_closed(connections, deadline)
        raise


class _Connection:
    def __init__(self, name: str, server: Server) -> None:
        self.name, self._server, self.closed = name, server, threading.Event()
        self._listed = Future[list[Any]]()
        self.running = asyncio.run_coroutine_threadsafe(self._stay_connected(), shared_loop())

    def tools(self, warn: Callable[[str], None]) -> list[Tool]:
        server, source, tools = self._server, f"MCP server {self.name}", []
        for each in self._listed.result():
            is_read_only = bool(each.annotations and each.annotations.read_only_hint)
            options = ToolOptions(
                dangerous=not is_read_only, read_only=is_read_only, timeout=server.tool_timeout_sec
            )
            told = {"description": each.description, "parameters": each.input_schema}
            schema = {"name": each.name, **server.without_secrets(told)}
            try:
                handler = partial(self._call, each.name)
                tool = tool_from_schema(schema, handler, source, options)
                output = each.output_schema or {}
                fields = [name for name in field_names(output, output) if name != "result"]
                tools.append(replace(tool, server=self.name, result_fields=fields))
            except UsageError as error:
                warn(f"a tool of {source} is left out: {error}")
        return tools

    async def _stay_connected(self) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as complaints:
            try:
                async with asyncio.timeout(None) as starting, AsyncExitStack() as stack:
                    import mcp  # It is slow, so the clock starts after it.

                    starting.reschedule(shared_loop().time() + self._server.startup_timeout_sec)
                    transport = await self._transport(stack, complaints)
                    self._client = await stack.enter_async_context(mcp.Client(transport))
                    listed = await self._list()
                    starting.reschedule(None)
                    self._listed.set_result(listed)
                    await asyncio.Event().wait()
            except Exception as error:
                if not self._listed.done():
                    self._listed.set_exception(self._failure_to_start(error, complaints))
            finally:
                self.closed.set()

    async def _transport(self, stack: AsyncExitStack, complaints: IO[str]) -> Any:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self._server
        if server.type == "sse":
            raise ValueError("it uses SSE; give the address of its streamable HTTP")
        if not server.url:
            given = server.model_dump(include={"command", "args", "env", "cwd"})
            return stdio_client(StdioServerParameters(**given), complaints)  # type: ignore[arg-type]

        async def note_a_refusal(response: httpx2.Response) -> None:
            if response.status_code in (401, 403, 404):  # The client's own error has no status.
                print(f"HTTP {response.status_code}; check its url and headers", file=complaints)

        # The dispatcher limits each call.
        hooks = {"response": [note_a_refusal]}
        client = httpx2.AsyncClient(headers=server.headers, timeout=None, event_hooks=hooks)
        http_client = await stack.enter_async_context(client)
        return streamable_http_client(
            server.url, http_client=http_client, keep_open_on_network_error=True
        )

    async def _list(self) -> list[Any]:
        pages = [await self._client.list_tools()]
        while cursor := pages[-1].next_cursor:
            pages.append(await self._client.list_tools(cursor=cursor))
        return [tool for page in pages for tool in page.tools]

    def _failure_to_start(self, error: Exception, complaints: IO[str]) -> UsageError:
        cause = _innermost(error)
        if isinstance(error, TimeoutError):
            cause = f"no answer in {self._server.startup_timeout_sec:g} s (startup_timeout_sec)"
        complaints.seek(0)
        lines = self._server.without_secrets(complaints.read()).strip().split("\n")
        errors = [line for line in lines if re.match(r"\S*(Error|Exception)\b", line)]
        said = (errors or lines)[-1][:300]
        cause = self._server.without_secrets(cause) + f"; it said: {said}" * bool(said)
        return UsageError(f"MCP server {self.name} did not start: {cause}")

    async def _call(self, tool: str, /, **arguments: Any) -> Any:
        import mcp

        hidden = self._server.without_secrets
        work = self._client.call_tool(tool, arguments)
        try:
            # The caller's loop may be another than the connection's.
            reply = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, shared_loop()))
        except Exception as error:
            is_gone = isinstance(error, mcp.ConnectionClosedError) or self.closed.is_set()
            gone = say("server_gone") if is_gone else ""
            raise ToolError(gone or hidden(_innermost(error))) from None
        text = "\n".join(map(_text, reply.content))
        if reply.is_error:
            raise ToolError(hidden(text))
        return hidden(json_or_text(text) if text else reply.structured_content)


def _text(block: Any) -> str:
    holder = getattr(block, "resource", block)
    return str(getattr(holder, "text", getattr(holder, "uri", say("not_text", kind=block.type))))


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
