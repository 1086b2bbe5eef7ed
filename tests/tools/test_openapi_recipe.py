"""The manual's recipe for a REST API, run against one on loopback."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from conftest import ROOT
from scripted import Scripted, call
from test_manual import BLOCK

from functioncall import Agent

TOKEN = "tok-51c9e07a"
BOAT = {"name": "Tern", "berth": "B7"}
BOAT_SCHEMA = {
    "type": "object",
    "properties": {"berth": {"type": "string", "nullable": True}},
    "required": ["berth"],
}
BODY = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Boat"}}}}
REPLIES = {"responses": {"200": {"description": "The boat.", **BODY}}}
NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "Marina", "version": "1"},
    "paths": {
        "/boats/{name}": {
            "parameters": [NAME],
            "get": {"operationId": "get_boat", "summary": "Get a boat and its berth.", **REPLIES},
            "patch": {"operationId": "move_boat", "requestBody": BODY, **REPLIES},
            "delete": {"operationId": "delete_boat", **REPLIES},
        }
    },
    "components": {"schemas": {"Boat": BOAT_SCHEMA}},
}


def marina(received):
    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            received.append((self.command, self.path, json.loads(body or "null")))
            key = self.headers["authorization"]
            is_found = (self.path, key) == ("/v1/boats/Tern", f"Bearer {TOKEN}")
            data = BOAT if self.command == "GET" else {"moved": True}  # The file says otherwise.
            self.send_response(200 if is_found else 404)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(data if is_found else {"unknown to": key}).encode())

        do_GET = do_PATCH = do_DELETE = reply

    return Handler


@pytest.fixture
def received(serve_http, write, monkeypatch):
    """Sets the recipe up, and lists the requests that the API gets."""
    requests = []
    url = serve_http(marina(requests))
    page = (ROOT / "docs/tool-sources.md").read_text("utf-8")
    files = {name: code for name, _, code in BLOCK.findall(page)}
    write("rest.py", files["rest.py"])
    write("rest.json", files["rest.json"].replace("https://api.example.com", f"{url}/v1"))
    write("openapi.json", json.dumps(SPEC))
    monkeypatch.setenv("API_TOKEN", TOKEN)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return requests


def test_gets_run_unasked_and_other_methods_only_if_allowed(received):
    calls = [
        call("get_boat", name="Tern"),
        call("get_boat", name="Gull"),
        call("delete_boat", name="Tern"),
        call("move_boat", name="Tern", berth=None),
    ]
    backend = Scripted(*(reply for each in calls for reply in (each, "Done.")))
    with Agent(mcp="rest.json", backend=backend, allow=["move_boat"], assist="none") as agent:
        assert [tool.name for tool in agent.tools if tool.options.read_only] == ["get_boat"]
        found, missing, deleted, moved = (agent.run("Tern or Gull.").calls[0] for _ in calls)
    assert (found.status, found.result) == ("ok", BOAT)
    assert (missing.status, "404" in missing.result) == ("error", True)
    assert "Bearer [secret]" in missing.result
    assert (deleted.status, moved.status) == ("denied", "ok")
    assert received == [
        ("GET", "/v1/boats/Tern", None),
        ("GET", "/v1/boats/Gull", None),
        ("PATCH", "/v1/boats/Tern", {"berth": None}),
    ]
