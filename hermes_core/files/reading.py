"""Reading the user's text, JSON and Python files, with errors that name the file and line."""

import hashlib
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import platformdirs

from hermes_core.errors import UsageError
from hermes_core.limits import MAX_FILE_BYTES, MAX_NESTING

# What another code page, or damaged UTF-8, looks like when it is read as Windows-1252.
_NOT_WESTERN_TEXT = "\0|[^\0-\x7f]{4}|\xc3[\xa0-\xbf]|[a-z][\xb3\xb9\xbf\u0178][a-z]"


class RepeatedKeyError(ValueError):
    def __init__(self, key: str) -> None:
        super().__init__(f'the key "{key}" is given twice')
        self.key = key


def data_dir() -> Path:
    return Path(os.environ.get("HERMES_FC_HOME") or platformdirs.user_data_dir("hermes-fc"))


def cache_dir() -> Path:
    home = os.environ.get("HERMES_FC_HOME")
    return Path(home, "cache") if home else platformdirs.user_cache_path("hermes-fc")


def read_bytes(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise UsageError(f"{path} is over the limit of {max_bytes // 1_000_000} MB")
    return data


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """UTF-8, UTF-16 or Windows-1252, which is what Excel and Notepad save."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(read_bytes(path, max_bytes), user_encodings=["utf-8", "cp1252"])
    text = re.sub("\r\n?", "\n", decoded.unicode_markup or "")
    is_unicode = str(decoded.original_encoding).startswith("utf")
    if garbled := re.search("\0" if is_unicode else _NOT_WESTERN_TEXT, text):
        line = text.count("\n", 0, garbled.start()) + 1
        raise UsageError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8")
    return text


def parse_json(text: str, source: Path | str, first_line: int = 1) -> Any:
    too_deep = f"{source}, line {first_line}: nested more than {MAX_NESTING} deep"
    try:
        value = json.loads(text, object_pairs_hook=without_conflicts)
        json.dumps(
            value, allow_nan=False, ensure_ascii=False
        ).encode()  # fails on NaN or a surrogate
    except json.JSONDecodeError as error:
        raise UsageError(f"{source}, line {first_line + error.lineno - 1}: {error.msg}") from error
    except ValueError as error:
        raise UsageError(f"{source}, from line {first_line}: {error}") from error
    except RecursionError as error:
        raise UsageError(too_deep) from error
    if _is_too_deep(value):
        raise UsageError(too_deep)
    return value


def without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object from its pairs. A key may repeat only with the same value."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result and repr(result[key]) != repr(value):
            raise RepeatedKeyError(key)
        result[key] = value
    return result


def read_json_lines(path: Path) -> dict[int, Any]:
    """The value on each line that is not blank, by line number."""
    lines = enumerate(read_text(path).split("\n"), start=1)
    return {number: parse_json(line, path, number) for number, line in lines if line.strip()}


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        holders = [item for item in level if isinstance(item, dict | list)]
        if not holders:
            return False
        level = [v for item in holders for v in (item.values() if isinstance(item, dict) else item)]
    return True


def import_file(path: Path) -> ModuleType:
    """Run a Python file as a module, under a name that shadows nothing."""
    source = read_text(path)
    name = f"hermes_fc_file_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    module.__file__ = str(path.resolve())
    sys.modules[name] = module  # Pydantic and dataclasses resolve annotations through this.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # The file may import its neighbours.
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
    except SyntaxError as error:
        place = f"{path}, line {error.lineno}" if error.lineno else path
        raise UsageError(f"{place}: {error.msg}") from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = [frame.lineno for frame in frames if frame.filename == module.__file__][-1]
        raise UsageError(f"{path}, line {line}: {type(error).__name__}: {error}") from error
    return module


def split_model_name(source: str) -> tuple[Path, str | None]:
    """FILE.py:Model as its two parts. Any other source is a path, colons and all."""
    file, _, name = source.rpartition(":")
    return (Path(file), name) if file.lower().endswith(".py") else (Path(source), None)
