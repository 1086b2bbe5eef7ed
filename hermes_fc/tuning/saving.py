"""The files that `tune` and `chat` write: a config, and the tasks beside it."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.files import config
from hermes_core.files.yaml_files import to_yaml
from hermes_core.messages import JsonObject
from hermes_fc.evaluation.experiment import Cell

REAL_RESULTS = "It holds real results of your tools. Read it before you commit or share it."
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
    values |= {key: seen_from(path, names) for key, names in files.items()}
    for key in config.FILE_SETTINGS:
        if values.get(key) and Path(values[key]).exists():
            values[key] = seen_from(path, [values[key]])
    has_results = any(example.get("rounds") for example in examples)
    heading = as_comments([*remarks, *[REAL_RESULTS] * has_results])
    return heading + to_yaml({"format": config.FORMAT, **values, "examples": examples})


def seen_from(path: Path, files: Sequence[Path | str]) -> str | list[str]:
    names = [os.path.relpath(name, path.parent) for name in files]
    return names if len(names) > 1 else names[0]


def as_comments(lines: Sequence[str]) -> str:
    return "".join(f"# {line}\n" for line in lines)


def replace_file(path: Path, text: str, *, keep_old: bool = True) -> None:
    """The old one may have been edited, so it is kept beside the new."""
    (new := Path(f"{path}.new")).write_bytes(text.encode())
    if keep_old and path.exists() and path.read_bytes() != text.encode():
        copies = (Path(f"{path}.bak{number or ''}") for number in count())
        path.replace(next(copy for copy in copies if not copy.exists()))
    new.replace(path)
