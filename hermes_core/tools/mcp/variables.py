"""What `${...}` and `~/` stand for in an MCP file."""

import os
import re
from pathlib import Path
from typing import Any

from hermes_core.messages import JsonObject
from hermes_core.tools.secrets import names_a_secret

_VARIABLE = re.compile(r"\$\{(?:(env|input|command|config):)?([\w./-]+?)(?::-([^}]*))?\}")


class Variables:
    """Fills in one server's entry, and notes the values that were given as secrets."""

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
