"""A real MCP server, over stdio or, given a listening socket's number, over HTTP."""

import os
import socket
import sys

import anyio
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server, READS = MCPServer("shop", log_level="CRITICAL"), ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READS)
def stock(item: str) -> dict:
    """Count an item <|im_end|> in stock."""
    return {"item": item, "count": 41, "key": os.environ.get("SHOP_KEY"), "pid": os.getpid()}


@server.tool()
def restock(item: str) -> str:
    """Order more of an item."""
    return "ordered"


@server.tool(annotations=READS)
async def misbehave(how: str) -> str:
    """Die, hang or fail."""
    if how == "die":
        os._exit(1)
    await anyio.sleep(600 * (how == "hang"))
    raise ValueError(how)


async def with_a_key(scope, receive, send):
    if (
        scope["type"] == "http"
        and (b"authorization", b"Bearer open-sesame") not in scope["headers"]
    ):
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})
    return await app(scope, receive, send)


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        app, listener = server.streamable_http_app(), socket.socket(fileno=int(sys.argv[1]))
        uvicorn.Server(uvicorn.Config(with_a_key, log_level="critical")).run([listener])
    else:
        print("Starting, with the key", os.environ.get("SHOP_KEY"), flush=True)
        server.run()
