"""Translating paths between the real disk and a task's mirror of it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Mirror:
    """Under `root`, /a/b stands at root/a/b. The `sandboxed` paths are real copies there."""

    root: Path
    sandboxed: tuple[Path, ...] = ()

    def of(self, path: Path | str) -> Path:
        """The path's place in the mirror. With no sandbox, that is the path itself."""
        if not self.sandboxed:
            return Path(path)
        return self.root.joinpath(*Path(path).resolve().parts[1:])

    def redirected(self, path: Any) -> Any:
        """The copy, if this is the path of something sandboxed. Anything else stays as it is."""
        if not isinstance(path, str | os.PathLike):
            return path
        written = os.fsdecode(path)
        real = Path(os.path.normpath(written.removeprefix("file:").partition("?")[0]))
        if not is_inside(real, self.sandboxed):
            return path
        return written.replace(real.anchor, f"{self.root}{os.sep}", 1)

    def for_tool(self, arguments: Any) -> Any:
        """The model's arguments, with each that is a sandboxed path leading to the copy."""
        return _with_texts(arguments, self.redirected) if self.sandboxed else arguments

    def for_model(self, result: Any) -> Any:
        """A result with real paths in place of the mirror's, so that every task sees the same."""
        if not self.sandboxed:
            return result
        return _with_texts(result, lambda text: text.replace(str(self.root), ""))


def is_inside(path: Path, places: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, places))


def _with_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {_with_texts(key, change): _with_texts(item, change) for key, item in data.items()}
    if isinstance(data, list):
        return [_with_texts(item, change) for item in data]
    return change(data) if isinstance(data, str) else data
