"""experiment.json: what it takes to repeat an experiment, in a form that can be published.

Its paths are relative, and of the user's code it holds only hashes, as code may hold keys.
"""

import os
import platform
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import Self

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import UsageError
from hermes_core.events import Listener, Notice
from hermes_core.files.config import FILE_SETTINGS
from hermes_core.files.reading import read_text
from hermes_core.files.rows import validated
from hermes_core.files.sheets import WORKBOOKS, workbook_sheets
from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.mcp.config import is_mcp_file
from hermes_fc.evaluation.journal import digest
from hermes_fc.evaluation.scoring.verdicts import RULES
from hermes_fc.evaluation.tasks import SUITE, Task

FORMAT = 2
_INSTALLED = "{hermes-fc}"  # stands for the folder in which this package is installed
_PACKAGES = ("hermes-fc", "torch", "transformers", "bitsandbytes", "llguidance", "pydantic")


@dataclass(frozen=True)
class Manifest:
    """An experiment's tasks and cells. A cell has `settings`, `varied`, a model and a prompt."""

    cells: Sequence[JsonObject]
    tasks: list[Task]

    @classmethod
    def read(cls, path: Path, stored: JsonObject, emit: Listener) -> Self:
        """Read the stored JSON, and warn of each file that has changed since the run."""
        if stored["format"] == 1 and "files" in stored:  # It held the files' texts.
            hashes = {name: digest(text) for name, text in stored["files"].items()}
            stored = stored | {"format": FORMAT, "hashes": hashes}
        if stored["format"] != FORMAT or not stored.keys() >= {"cells", "tasks", "hashes"}:
            raise UsageError(f"{path} is not an experiment.json of format {FORMAT} or earlier")
        tasks = validated(f"{path}, task", dict(enumerate(stored["tasks"])), Task)
        are_here = all(_located(Path(), Path(name)).exists() for name in stored["hashes"])
        are_here &= all(_located(Path(), file).exists() for task in tasks for file in task.files)
        folder = Path() if are_here else path.parent / stored.get("folder", "")
        for name, old_hash in stored["hashes"].items():
            if _hash(_located(folder, Path(name))) != old_hash:
                emit(Notice(f"{name} has changed since the run of {path}", is_warning=True))
        return cls(stored["cells"], tasks)._renamed(partial(_located, folder))

    def to_json(self, folder: Path) -> JsonObject:
        """The content of an experiment.json that is to be written in this folder."""
        files = {path for task in self.tasks for path in task.files}
        files -= {path for task in self.tasks for path in task.tool_files if is_mcp_file(path)}
        named = [cell["settings"][key] for cell in self.cells for key in ("prompt", "fewshot_file")]
        files |= set(map(Path, filter(None, named)))
        versions = {each.name: each.version for n in _PACKAGES for each in distributions(name=n)}
        moved = self._renamed(portable)
        return {
            "format": FORMAT,
            "rules": RULES,
            "versions": {"python": platform.python_version(), **versions},
            "folder": os.path.relpath(Path.cwd(), folder.resolve()),  # where the paths start
            "cells": moved.cells,
            "tasks": [task.as_json() for task in moved.tasks],
            "hashes": {str(portable(path)): _hash(path) for path in sorted(files)},
        }

    def _renamed(self, rename: Callable[[Path], Path]) -> Self:
        copy = deepcopy(self)
        for task in copy.tasks:
            task.rename_files(rename)
        for settings in (cell["settings"] for cell in copy.cells):
            for name in (name for name in FILE_SETTINGS if settings.get(name)):
                # Some of these may name a hub model or a shipped profile, and no file.
                old, new = Path(settings[name]), rename(Path(settings[name]))
                if old.exists() or new.exists():
                    settings[name] = new.as_posix()
        return copy


def portable(path: Path) -> Path:
    """The path from the working folder or, for a file that we ship, from the installation."""
    if path == DEFAULT_TOOLS or path.is_relative_to(SUITE):
        return _INSTALLED / path.relative_to(DEFAULT_TOOLS.parent)
    return Path(os.path.relpath(path))


def _located(folder: Path, path: Path) -> Path:
    if path.is_relative_to(_INSTALLED):
        return DEFAULT_TOOLS.parent / path.relative_to(_INSTALLED)
    return folder / path


def _hash(path: Path) -> str:
    is_workbook = path.suffix.lower() in WORKBOOKS
    return digest(to_json(workbook_sheets(path)) if is_workbook else read_text(path))
