"""One MCP server's session, kept open by a task on the shared event loop."""

import asyncio
import re
import tempfile
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from typing import IO, Any
from urllib.parse import urlsplit

from hermes_core.errors import ToolError, UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject
from hermes_core.tools.execution import shared_loop
from hermes_core.tools.mcp.config import Server
from hermes_core.tools.secrets import without_secrets


class Connection:
    """Connects at once. `listing` has the server's raw tools, and is replaced if they change."""

    def __init__(self, name: str, server: Server) -> None:
        self.name, self.server, self.closed = name, server, threading.Event()
        self.listing: list[Any] = []
        self.instructions = ""
        self.started = Future[None]()
        self._client = Future[Any]()
        self._expired, self._changed = asyncio.Event(), asyncio.Event()
        self._pages: list[Any] = []
        self.running = asyncio.run_coroutine_threadsafe(self._stay_connected(), shared_loop())

    async def call(self, tool: str, arguments: JsonObject) -> Any:
        import mcp

        work = self._renewing(lambda client: client.call_tool(tool, arguments))
        try:
            # The caller's loop may be another than the connection's.
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, shared_loop()))
        except Exception as error:
            is_gone = isinstance(error, mcp.ConnectionClosedError) or self.closed.is_set()
            cause = say("server_gone") if is_gone else _innermost(error)
            raise ToolError(without_secrets(cause, self.server.secrets)) from None

    def refresh(self) -> None:
        """List the tools again, if the server has said that they changed."""
        if self._changed.is_set():
            work = asyncio.run_coroutine_threadsafe(self._renewing(self._list), shared_loop())
            with suppress(Exception):  # The old list stands, and a call reports the fault.
                work.result(self.server.startup_timeout_sec)

    async def _renewing(self, request: Callable[[Any], Awaitable[Any]]) -> Any:
        """Send a request, and again if the session had expired, since it then did not run."""
        import mcp

        used = self._client
        try:
            return await request(await asyncio.shield(asyncio.wrap_future(used)))
        except mcp.SessionNotFoundError:
            if self._client is used:
                self._client = Future()
                self._expired.set()
            return await request(await asyncio.shield(asyncio.wrap_future(self._client)))

    async def _stay_connected(self) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as stderr:
            try:
                while True:
                    await self._session(stderr)
            except Exception as error:
                for awaited in (self.started, self._client):
                    if not awaited.done():
                        awaited.set_exception(self._failure_to_start(error, stderr))
            finally:
                self.closed.set()

    async def _session(self, stderr: IO[str]) -> None:
        async with asyncio.timeout(None) as starting, AsyncExitStack() as stack:
            import mcp  # This is slow, so the time to start is counted from after it.

            starting.reschedule(shared_loop().time() + self.server.startup_timeout_sec)
            client = await stack.enter_async_context(
                mcp.Client(
                    await self._transport(stack, stderr),
                    message_handler=self._hear,
                    middleware=[self._keep_listing],
                    validate_tool_results=False,  # The call has taken effect either way.
                )
            )
            await self._list(client)
            starting.reschedule(None)
            self.instructions = client.instructions or ""
            self._expired.clear()
            self._client.set_result(client)
            if not self.started.done():
                self.started.set_result(None)
            stack.callback(asyncio.create_task(self._subscribe(client)).cancel)
            await self._expired.wait()

    async def _transport(self, stack: AsyncExitStack, stderr: IO[str]) -> Any:
        import httpx2
        from mcp.client.sse import sse_client
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self.server
        if not server.url:
            given = server.model_dump(include={"command", "args", "env", "cwd"})
            return stdio_client(StdioServerParameters(**given), stderr)  # type: ignore[arg-type]
        if (server.type or urlsplit(server.url).path.rpartition("/")[2]) == "sse":
            return sse_client(server.url, server.headers)

        async def note_a_refusal(response: httpx2.Response) -> None:
            if response.status_code in (401, 403, 404):  # The client's own error has no status.
                print(f"HTTP {response.status_code}; check its url and headers", file=stderr)

        hooks = {"response": [note_a_refusal]}
        # No timeout here, as each call has its own.
        client = httpx2.AsyncClient(headers=server.headers, timeout=None, event_hooks=hooks)
        http_client = await stack.enter_async_context(client)
        return streamable_http_client(
            server.url, http_client=http_client, keep_open_on_network_error=True
        )

    async def _list(self, client: Any) -> None:
        self._changed.clear()
        self._pages, cursors = [], [None]
        # A cursor is opaque, so an empty one counts. One that repeats would never end.
        while (cursor := (await client.list_tools(cursor=cursors[-1])).next_cursor) not in cursors:
            cursors.append(cursor)
        listed = {str(tool.get("name")): tool for tool in self._pages if isinstance(tool, dict)}
        self.listing = list(listed.values())

    async def _keep_listing(self, message: Any, send: Callable[[Any], Awaitable[Any]]) -> Any:
        """Keep the raw list, and pass on only valid tools: one odd tool makes the client fail."""
        from mcp.types import Tool

        def is_sound(tool: Any) -> bool:
            with suppress(ValueError):
                read = Tool.model_validate(tool)
                schemas = read.input_schema, read.output_schema or read.input_schema
                return all(schema.get("type") == "object" for schema in schemas)
            return False

        reply = await send(message)
        if message.method != "tools/list":
            return reply
        self._pages += reply["tools"]
        return reply | {"tools": list(filter(is_sound, reply["tools"]))}

    async def _hear(self, message: Any) -> None:
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            self._changed.set()

    async def _subscribe(self, client: Any) -> None:
        """Ask to hear of changes to the tools, as the protocol requires since 2026-07-28."""
        with suppress(Exception):  # An older server refuses, but sends the changes anyway.
            if client.server_capabilities.tools.list_changed:
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._changed.set()

    def _failure_to_start(self, error: Exception, stderr: IO[str]) -> UsageError:
        cause, secrets = _innermost(error), self.server.secrets
        if isinstance(error, TimeoutError):
            cause = f"no answer in {self.server.startup_timeout_sec:g} s (startup_timeout_sec)"
        stderr.seek(0)
        lines = without_secrets(stderr.read(), secrets).strip().split("\n")
        errors = [line for line in lines if re.match(r"\S*(Error|Exception)\b", line)]
        said = (errors or lines)[-1][:300]
        cause = without_secrets(cause, secrets) + (f"; it said: {said}" if said else "")
        return UsageError(f"MCP server {self.name} did not start: {cause}")


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
