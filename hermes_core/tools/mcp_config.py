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
_SOUNDS_SECRET = re.compile("key|token|secret|pass|auth|credential|cookie", re.I)
_SHORTEST_SECRET, _SHORTEST_UNNAMED_SECRET = 4, 12


def _expanded(text: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if (found := os.environ.get(variable[1], variable[2])) is None:
            raise ValueError(f"set {variable[1]} in the environment")
        return found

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
        for secret in self._secrets if isinstance(value, str) else ():
            value = value.replace(secret, "[secret]")
        return value

    @cached_property
    def _secrets(self) -> list[str]:
        url, found = urlsplit(self.url or ""), set()
        in_url = [*parse_qsl(url.query), ("password", url.password or "")]
        for name, value in [*self.env.items(), *self.headers.items(), *in_url]:
            least = _SHORTEST_SECRET if _SOUNDS_SECRET.search(name) else _SHORTEST_UNNAMED_SECRET
            # A tool's answers are no use without the folder that it was given.
            if not (os.path.isabs(value) and os.path.exists(value)):  # noqa: PTH110, PTH117
                token = re.sub(r"(?i)^(bearer|basic|token) +", "", value).strip()
                found |= {token} if len(token) >= least else set()
        return sorted(found, key=len, reverse=True)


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
    wanted = {name: each for name, each in listed.items() if each and not each.get("disabled")}
    return dict(zip(wanted, validated(f"{place}, server", wanted, Server), strict=True))
