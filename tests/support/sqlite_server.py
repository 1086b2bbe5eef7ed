"""An MCP server over the SQLite file that its argument, or else $DB, or else shop.db names."""

import os
import sqlite3
import sys
from pathlib import Path

from mcp.server import MCPServer

FILE = Path([*sys.argv[1:], os.environ.get("DB", "shop.db")][0].removeprefix("--db=")).absolute()
server = MCPServer("shop")


@server.tool()
def select(sql: str) -> str:
    return f"{FILE}: {sqlite3.connect(FILE).execute(sql).fetchall()}"


@server.tool()
def change(sql: str) -> int:
    with sqlite3.connect(FILE) as database:
        return database.execute(sql).rowcount


server.run()
