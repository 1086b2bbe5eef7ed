"""The files that `tune` and `chat` write: a config, and the tasks beside it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from hermes_core.errors import UsageError
from hermes_core.files import config
from hermes_core.files.reading import read_text
from hermes_core.files.yaml_files import YamlFile, to_yaml
from hermes_core.messages import JsonObject
from hermes_fc.evaluation.experiment import Cell

_REAL_RESULTS = "It holds real results of your tools. Read it before you commit or share it."
Files = dict[str, tuple[Path | str, ...]]  # by the config's key


def check_out(out: Path, data: Sequence[Path | str]) -> None:
    is_taken = out.is_dir() or out.resolve() in [Path(name).resolve() for name in data]
    if is_taken or out.suffix.lower() not in (".yml", ".yaml"):
        raise UsageError(f"--out {out} must name a YAML file of its own, such as best.yml")


def tasks_beside(config_file: Path) -> Path:
    return config_file.with_suffix(".tasks.yml")


def config_text(
    path: Path, settings: JsonObject, files: Files, examples: list[JsonObject], remarks: list[str]
) -> str:
    values = Cell.of(settings, []).settings.model_dump(mode="json", include=set(settings))
    values.pop("keep_alive", None)
    values |= {key: _relative_names(path, names) for key, names in files.items()}
    for key in config.FILE_SETTINGS:
        if values.get(key) and Path(values[key]).exists():
            values[key] = _relative_names(path, [values[key]])
    if any(example.get("rounds") for example in examples):
        remarks = [*remarks, _REAL_RESULTS]
    return _as_comments(remarks) + to_yaml(
        {"format": config.FORMAT, **values, "examples": examples}
    )


def _relative_names(path: Path, files: Sequence[Path | str]) -> str | list[str]:
    """The files' names, relative to the file that will hold them."""
    names = [os.path.relpath(name, path.parent) for name in files]
    return names if len(names) > 1 else names[0]


def _as_comments(lines: Sequence[str]) -> str:
    return "".join(f"# {line}\n" for line in lines)


def add_rows(path: Path, rows: list[JsonObject]) -> None:
    """Add to a file's list, or to a config's examples."""
    if not path.exists():
        replace_file(path, _as_comments([_REAL_RESULTS]) + to_yaml(rows))
        return
    old: Any = YamlFile(path, object).value or []
    if isinstance(old, dict):
        new: Any = old | {"examples": [*(old.get("examples") or []), *rows]}
    else:
        new = [*old, *rows]
    # Where adding text at the end gives the same data, that keeps the user's comments.
    longer = read_text(path).rstrip().removesuffix(" []") + "\n" + to_yaml(rows)
    with suppress(yaml.YAMLError):
        if yaml.safe_load(longer) == new:
            replace_file(path, longer, keep_old=False)
            return
    replace_file(path, to_yaml(new))


def replace_file(path: Path, text: str, *, keep_old: bool = True) -> None:
    """Write the file in one step. The old one may have been edited, so it is kept as a .bak."""
    (new := Path(f"{path}.new")).write_bytes(text.encode())
    if keep_old and path.exists() and path.read_bytes() != text.encode():
        copies = (Path(f"{path}.bak{number or ''}") for number in count())
        path.replace(next(copy for copy in copies if not copy.exists()))
    new.replace(path)
