"""The tools that one task runs on, in the state of a new process."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.tools.affinity import sqlite_use
from hermes_core.tools.event_loop import resolve
from hermes_core.tools.loading import ToolSet, marked_tools
from hermes_core.tools.mcp.config import is_mcp_file
from hermes_fc.evaluation.running.private_modules import PrivateModules, importing

RESET_HOOK = "before_each_task"
_MOST_SERVER_COPIES = 16
_starting_servers = threading.Semaphore(4)  # More at once could overrun their time to start.


class Environment:
    """One instance of some tools. Whoever runs a tool that may write sets `is_spent`."""

    def __init__(self, files: Sequence[Path], objects: Callable[[], list[Any]] | None) -> None:
        python = [file for file in files if not is_mcp_file(file)]
        self.modules, self.is_spent, self.warnings = PrivateModules(), False, list[str]()
        with importing:
            modules = {file: self.modules.load(file) for file in python}
            self.hooks = {f: m for f, m in modules.items() if hasattr(m, RESET_HOOK)}
            with_tools = [f for f in python if f not in self.hooks or marked_tools(modules[f])]
            sources = [*with_tools, *(objects() if objects else [])]
            own = ToolSet(sources, (), self.warnings.append, self.modules.load).tools
        self.reset()  # before the servers start, which may open the files that it resets
        with _starting_servers:
            self._servers = ToolSet((), [f for f in files if f not in python], self.warnings.append)
        if self._servers.faults:  # Scores without a server's tools would mislead.
            self._servers.close()
            raise UsageError("; ".join(self._servers.faults))
        self.tools, self.close = [*own, *self._servers.tools], self._servers.close
        self._thread = threading.current_thread() if any(map(sqlite_use, own)) else None

    @property
    def works_here(self) -> bool:
        return self._thread in (None, threading.current_thread())

    def reset(self) -> None:
        for file, module in self.hooks.items():
            try:
                resolve(getattr(module, RESET_HOOK)())
            except Exception as error:
                raise UsageError(f"{file}: {RESET_HOOK} raised {error!r}") from error


class Environments:
    """Lends each task an instance that no tool has written to. `most` tasks may run at once."""

    def __init__(self, files: Sequence[Path], objects: Callable[[], list[Any]] | None) -> None:
        self._files, self._objects, self._lock = files, objects, threading.Lock()
        before = _modification_times(files)
        self.first = Environment(files, objects)
        self._idle = [self.first]
        self.most = _MOST_SERVER_COPIES if any(map(is_mcp_file, files)) else None
        # An import that fills a file would do so again under a task that is still running.
        if self.first.hooks or _modification_times(files) != before:
            self.most = 1
        if self.first.hooks:  # Another set of tools may use the same files before its turn comes.
            self.close()

    @contextmanager
    def fresh(self) -> Iterator[Environment]:
        with self._lock:
            if environment := next((each for each in self._idle if each.works_here), None):
                self._idle.remove(environment)
        environment = environment or Environment(self._files, self._objects)
        try:
            yield environment
        except BaseException:
            environment.close()
            raise
        if environment.is_spent or environment.hooks or any(map(is_mcp_file, self._files)):
            environment.close()
        else:
            with self._lock:
                self._idle.append(environment)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _modification_times(files: Sequence[Path]) -> dict[str, int]:
    """Of the data files beside these, and in the working folder."""
    times: dict[str, int] = {}
    for folder in {Path(), *(file.parent for file in files)}:
        with suppress(OSError):
            data = (e for e in os.scandir(folder) if e.is_file() and not e.name.endswith(".log"))
            times |= {entry.path: entry.stat().st_mtime_ns for entry in data}
    return times
