"""The file of MCP servers, as Claude Desktop, Cursor and VS Code write it."""

import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from hermes_core.errors import UsageError, describe_validation, require_extra
from hermes_core.files.reading import parse_json, read_text
from hermes_core.messages import JsonObject
from hermes_core.tools.secrets import named_arguments, names_a_secret, secrets_among, worth_masking

McpSource = Path | str | JsonObject
_WITH_VARIABLES = (
    "command",
    "args",
    "env",
    "envFile",
    "cwd",
    "url",
    "serverUrl",
    "httpUrl",
    "headers",
)
_SWITCH_ON = ("includeTools", "enabledTools", "enabled_tools", "tools")
_SWITCH_OFF = ("excludeTools", "disabledTools", "disabled_tools")
_EDITOR_FOLDERS = (".vscode", ".cursor")
_VARIABLE = re.compile(r"\$\{(?:(env|input|command|config):)?([\w./-]+?)(?::-([^}]*))?\}")
_STRING = r'("(?:[^"\\\n]|\\.)*+")'


class Server(BaseModel):
    """One server's entry. Unknown keys are allowed, since other programs add their own."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    type: str | None = None
    startup_timeout_sec: float = Field(30, gt=0)
    tool_timeout_sec: float | None = Field(None, gt=0)
    read_only_tools: list[str] = Field([], alias="readOnlyTools")  # for a server that marks none
    switches: dict[str, list[str]] = {}  # the lists of tools that are on or off, by their keys
    secrets: list[str] = Field([], repr=False)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        if self.url and urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError("url must look like http://localhost:8000/mcp")
        return self

    def offers(self, tool: str) -> bool:
        return all(
            (tool in names or "*" in names) == (key in _SWITCH_ON)
            for key, names in self.switches.items()
        )


def is_mcp_file(path: Path) -> bool:
    """Whether a file of tools lists MCP servers. Any other is Python."""
    has_its_suffix = path.suffix.lower() in (".json", ".jsonc")
    return has_its_suffix or read_text(path).lstrip().startswith(("{", "//", "/*"))


def read_servers(source: McpSource, on_fault: Callable[[str], object]) -> dict[str, Server]:
    """The servers that are switched on. A faulty entry is reported and skipped."""
    file = None if isinstance(source, dict) else Path(source)
    data: Any = parse_json(_without_comments(read_text(file)), file) if file else source
    match data:  # VS Code's settings and workspaces, and Zed's settings
        case (
            {"mcp": {"servers": _} as data}
            | {"settings": {"mcp": data}}
            | {"context_servers": data}
        ):
            pass
    listed = data.get("mcpServers", data.get("servers", data)) if isinstance(data, dict) else None
    if not (isinstance(listed, dict) and any(type(each) is dict for each in listed.values())):
        raise UsageError(f'{file or "mcp"} needs {{"mcpServers": {{"NAME": {{"command": ...}}}}}}')
    inputs = data["inputs"] if isinstance(data.get("inputs"), list) else []
    inputs, servers = [each for each in inputs if isinstance(each, dict)], {}
    for name, entry in listed.items():
        try:
            if isinstance(entry, dict) and entry and _is_on(entry):
                servers[name] = _server(entry, file, inputs)
        except (ValueError, UsageError) as error:
            cause = describe_validation(error) if isinstance(error, ValidationError) else error
            on_fault(f"{file or 'mcp'}, server {name}: {cause}".replace("Value error, ", ""))
    return servers


def _without_comments(text: str) -> str:
    """Remove comments and trailing commas, and keep the line numbers."""
    comment = rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)"
    text = re.sub(comment, lambda m: m[1] or "\n" * m[0].count("\n"), text, flags=re.S)
    return re.sub(rf"{_STRING}|,(?=\s*+[\]}}])", lambda m: m[1] or "", text)


def _is_on(entry: JsonObject) -> bool:
    return not entry.get("disabled") and entry.get("enabled") is not False


def _server(entry: JsonObject, file: Path | None, inputs: list[JsonObject]) -> Server:
    workspace = file.absolute().parent if file else Path.cwd()
    if workspace.name in _EDITOR_FOLDERS:  # One in the home folder serves every project.
        workspace = Path.cwd() if workspace.parent == Path.home() else workspace.parent
        entry = {"cwd": str(workspace)} | entry
    variables = _Variables(workspace, inputs)
    entry = entry | variables.filled({key: entry.get(key) for key in _WITH_VARIABLES})
    switches = {
        key: entry[key] for key in (*_SWITCH_ON, *_SWITCH_OFF) if entry.get(key) is not None
    }
    server = Server.model_validate(entry | {"switches": switches, "secrets": []})
    if entry.get("envFile"):
        server.env = _read_env_file(workspace / str(entry["envFile"])) | server.env
    arguments = named_arguments([server.url or "", *server.args])
    named = [*server.env.items(), *server.headers.items(), *arguments]
    server.secrets = worth_masking([*variables.secrets, *secrets_among(named)])
    return server


def _read_env_file(file: Path) -> dict[str, str]:
    require_extra("mcp", "dotenv")
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(read_text(file)))
    return {name: value for name, value in values.items() if value is not None}


class _Variables:
    """Fills in `${...}` and `~/` in a server's entry, and notes which values are secrets."""

    def __init__(self, workspace: Path, inputs: list[JsonObject]) -> None:
        self.secrets: list[str] = []
        self._inputs = {str(each.get("id")): each for each in inputs}
        self._predefined = {
            **dict.fromkeys(["workspaceFolder", "workspaceRoot"], str(workspace)),
            **dict.fromkeys(["pathSeparator", "/"], os.sep),
            "workspaceFolderBasename": workspace.name,
            "userHome": str(Path.home()),
            "cwd": str(Path.cwd()),
        }

    def filled(self, given: Any) -> Any:
        """Raises ValueError if a variable has no value."""
        if isinstance(given, dict):
            return {key: self.filled(value) for key, value in given.items() if value is not None}
        if isinstance(given, list):
            return list(map(self.filled, given))
        if isinstance(given, bool):
            return str(given).lower()
        if not isinstance(given, str):
            return given
        text = _VARIABLE.sub(self._value, given)
        return re.sub(r"^(--?[\w-]+=)?~(?=$|[/\\])", lambda m: f"{m[1] or ''}{Path.home()}", text)

    def _value(self, variable: re.Match[str]) -> str:
        kind, name, default = variable.groups()
        if not kind and name in self._predefined:
            return self._predefined[name]
        if kind in ("command", "config"):
            raise ValueError(f"only an editor can fill in {variable[0]}; write its value")
        asked = self._inputs.get(name, {}) if kind == "input" else {}
        if kind == "input":  # An editor asks for it, and keeps the answer where we cannot read it.
            name, default = re.sub(r"\W", "_", name).upper(), asked.get("default")
        if default is None and name not in os.environ:
            raise ValueError(f"set {name} in the environment, for {variable[0]}")
        value = os.environ.get(name) or str(default or "")
        if asked.get("password") or names_a_secret(name):
            self.secrets.append(value)
        return value
