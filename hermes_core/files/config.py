"""A config: settings, examples and the tools that they are for, in one YAML file."""

import re
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.files.reading import read_text, split_model_name
from hermes_core.files.tables import is_table
from hermes_core.files.yaml_files import YamlFile
from hermes_core.messages import JsonObject
from hermes_core.settings import RETIRED, Settings

FORMAT = 1
FILE_SETTINGS = ("prompt", "fewshot_file", "profile", "chat_template", "model_path", "adapter")
_OWN_KEYS = ("format", "examples", "tools", "schema", "sandbox")


def with_config(given: JsonObject) -> JsonObject:
    """The given settings, on top of those of their `config`."""
    given = dict(given)
    if not (name := given.pop("config", None)):
        return given
    path = Path(name)
    config = _read(path)
    stored = {key: value for key, value in config.items() if key not in _OWN_KEYS}
    stored |= {key: beside(path, stored[key]) for key in FILE_SETTINGS if key in stored}
    if config.get("examples"):
        stored["fewshot_file"] = str(path)
        if "format" in config:  # `tune` wrote it, and leaves out the style only if it is turns.
            stored.setdefault("fewshot_style", "turns")
    if "fewshot_file" in given:  # The count was for other examples.
        stored.pop("num_fewshot", None)
    return Settings.overridden(stored, given)


def config_tools(config: Path | str | None) -> list[Path]:
    if not (config and (named := _read(Path(config)).get("tools"))):
        return []
    names = named if isinstance(named, list) else [named]
    return [Path(_found(Path(config), "tools", name)) for name in names]


def config_sandbox(config: Path | str) -> list[Path]:
    named = _read(Path(config)).get("sandbox") or []
    return [Path(config).parent / str(n) for n in (named if isinstance(named, list) else [named])]


def config_schema(config: Path | str | None) -> str | None:
    name = _read(Path(config)).get("schema") if config else None
    return _found(Path(config), "schema", name) if config and name else None


def _found(config: Path, key: str, name: object) -> str:
    file, model = split_model_name(str(name))
    if not Path(found := str(config.parent / file)).is_file():
        raise UsageError(f"{config} needs {file}: put that beside it, or give --{key}")
    return f"{found}:{model}" if model else found


def config_examples(path: Path) -> list[Any] | None:
    """A config's examples, or None if the file is not a config."""
    is_config = not is_table(path) and re.search("^examples:", read_text(path), re.M)
    return _read(path)["examples"] if is_config else None


def beside(file: Path, name: Any) -> Any:
    """Resolve a name against the file's folder, if something of that name is there."""
    is_there = isinstance(name, str) and (file.parent / name).exists()
    return str(file.parent / name) if is_there else name


def _read(path: Path) -> JsonObject:
    file = YamlFile(path, dict[str, Any])
    if file.value.get("format", FORMAT) != FORMAT:
        raise file.error(["format"], f"not in format {FORMAT}; upgrade hermes-fc")
    if unknown := sorted(file.value.keys() - {*_OWN_KEYS, *RETIRED, *Settings.model_fields}):
        raise file.error(unknown[:1], f"there is no setting {unknown[0]}")
    if not isinstance(examples := file.value.get("examples") or [], list):
        raise file.error(["examples"], "examples must be a list")
    if examples and file.value.get("fewshot_file"):
        raise file.error(["fewshot_file"], "give either examples or a fewshot_file")
    return file.value | {"examples": examples}
