"""The `mcpServers` file, and the secrets in it."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, model_validator

from hermes_core.errors import UsageError
from hermes_core.files.reading import parse_json, read_text
from hermes_core.files.rows import validated
from hermes_core.messages import JsonObject

McpSource = Path | str | JsonObject
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SOUNDS_SECRET = re.compile("key|token(?!s)|secret|pass|auth|credential|cookie", re.I)
_SOUNDS_PLAIN = re.compile("(^|[-_])(tz|timezone|lang|locale|region|repo|model|name|type)$", re.I)
_SECRET_FLAG = re.compile(r"--[\w-]*(key|token|secret|password)[ =]([^\s-]\S{7,})", re.I)
_SCHEME = re.compile("^(bearer|basic|token) +", re.I)
_SHORTEST_SECRET, _SHORTEST_UNNAMED_SECRET = 4, 12


def _expanded(text: str) -> str:
    def value(variable: re.Match[str]) -> str:
        name, default = variable.groups()
        if default is None and name not in os.environ:
            raise ValueError(f"set {name} in the environment")
        return os.environ.get(name) or default or ""

    return _VARIABLE.sub(value, text)


Text = Annotated[str, AfterValidator(_expanded)]


class Server(BaseModel):
    """Other programs keep keys of their own in the file, so unknown ones pass."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    command: Text | None = None
    args: list[Text] = []
    env: dict[str, Text] = {}
    cwd: Text | None = None
    url: Text | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, Text] = {}
    type: str | None = None
    startup_timeout_sec: float = Field(30, gt=0)
    tool_timeout_sec: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        if self.url and urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError("url must look like http://localhost:8000/mcp")
        return self

    def without_secrets(self, value: Any) -> Any:
        """A server may quote its key, in an error or anywhere else."""
        if isinstance(value, dict):
            return {self.without_secrets(k): self.without_secrets(v) for k, v in value.items()}
        if isinstance(value, list):
            return list(map(self.without_secrets, value))
        if type(value) is int and str(value) in self._secrets:
            return "[secret]"
        for secret in self._secrets if isinstance(value, str) else ():
            value = value.replace(secret, "[secret]")
        return value

    @cached_property
    def _secrets(self) -> list[str]:
        url = urlsplit(self.url or "")
        as_typed = [pair.partition("=")[::2] for pair in url.query.split("&")]
        in_url = [*parse_qsl(url.query), *as_typed, ("password", url.password or "")]
        flags = _SECRET_FLAG.findall(" ".join(self.args))
        named = [*self.env.items(), *self.headers.items(), *in_url, *flags]
        tokens = [(name, _SCHEME.sub("", value).strip()) for name, value in named]
        found = {token for name, token in tokens if _is_secret(name, token)}
        return sorted(found, key=len, reverse=True)


def _is_secret(name: str, value: str) -> bool:
    # A tool's answers are no use without the folder that it was given.
    is_a_path = os.path.isabs(value) and os.path.exists(value)  # noqa: PTH110, PTH117
    if is_a_path or value.lower() in ("true", "false", "none"):
        return False
    if _SOUNDS_SECRET.search(name):
        return len(value) >= _SHORTEST_SECRET
    return len(value) >= _SHORTEST_UNNAMED_SECRET and not _SOUNDS_PLAIN.search(name)


def is_mcp_file(path: Path) -> bool:
    """A file of tools is either Python or this."""
    return path.suffix.lower() == ".json" or read_text(path).lstrip().startswith("{")


def read_servers(source: McpSource) -> dict[str, Server]:
    """Those that are not disabled."""
    place = "mcp" if isinstance(source, dict) else source
    data = source if isinstance(source, dict) else parse_json(read_text(Path(source)), source)
    listed = data.get("mcpServers", data.get("servers", data)) if isinstance(data, dict) else None
    if not (listed and isinstance(listed, dict) and all(type(v) is dict for v in listed.values())):
        raise UsageError(f'{place} needs {{"mcpServers": {{"NAME": {{"command": ...}}}}}}')
    wanted = {name: each for name, each in listed.items() if each and _is_on(each)}
    return dict(zip(wanted, validated(f"{place}, server", wanted, Server), strict=True))


def _is_on(server: JsonObject) -> bool:
    return not server.get("disabled") and server.get("enabled") is not False
