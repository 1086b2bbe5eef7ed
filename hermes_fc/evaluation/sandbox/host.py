"""The host: what loads and runs one task's tools, in a process of their own.

`process.py` is the other end: it sends the name of a method of `Host`, and its arguments.
"""

import asyncio
import atexit
import gc
import io
import json
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import psutil

from hermes_core.errors import ToolError, UsageError
from hermes_core.files.reading import import_file, split_model_name
from hermes_core.messages import JsonObject
from hermes_core.results import Result
from hermes_core.tools.definition import Tool
from hermes_core.tools.execution import awaited, end_process_trees, error_text
from hermes_core.tools.loading import as_list, marked_tools, tools_in_module
from hermes_core.tools.schemas import valid_schemas
from hermes_core.tools.sources import as_tool, as_tools
from hermes_core.tools.values import as_json_data
from hermes_fc.evaluation.sandbox.mirror import Mirror
from hermes_fc.evaluation.sandbox.watch import Watch

RESET_HOOK = "before_each_task"
OUR_PACKAGES = ("hermes_core", "hermes_fc", "functioncall", "jsonmode", "prompter")
Place = str | int  # how a host finds a tool: by a variable's name, or by its number


@dataclass(frozen=True)
class Loading:
    """What a host is to load, and whether it may change real things."""

    files: Sequence[Path]
    objects: bytes
    in_place: bool
    runs_hook: bool
    valid_schemas: set[bytes]  # those that the first host checked, so that later ones need not


class Host:
    """Holds a task's tools. They run on the main thread, so may use what their import opened."""

    def __init__(self) -> None:
        self._inherited = set(sys.modules)
        self._files: dict[Path, ModuleType] = {}
        self._objects: list[Any] = []
        self._hooks: dict[Path, Callable[[], object]] = {}
        self._tool = cache(self._tool_at)
        self.mirror = Mirror(Path())

    def enter(self, folder: str, path: list[str], environment: dict[str, str]) -> None:
        """Adopt the calling program's working folder, import path and environment."""
        os.chdir(folder)
        sys.path[:] = path
        if os.environ != environment:
            os.environ.clear()
            os.environ.update(environment)

    def load(self, loading: Loading, folder: Path, mirror: Mirror) -> None:
        mirrored = {file: mirror.of(file) for file in loading.files}
        valid_schemas.update(loading.valid_schemas)
        self._move_into(folder, mirror)
        self._watch = Watch(folder, mirror, in_place=loading.in_place)
        for file in loading.files:
            with self._watch.during("import", f"importing {file}"):
                self._files[file] = self._import(mirrored[file])
            if hook := getattr(self._files[file], RESET_HOOK, None):
                self._hooks[file] = hook
        with self._watch.during("import", "making the tools"):
            self._objects = _unpacked(loading.objects)
        for file, hook in self._hooks.items() if loading.runs_hook else ():
            try:
                with self._watch.during("trusted"):
                    self._resolve(hook())
            except Exception as error:
                raise UsageError(f"{file}: {RESET_HOOK} raised {error!r}") from error
        _flush_open_files()

    def describe(self) -> JsonObject:
        """What the tools are, and what loading them imported."""
        modules = self._users_modules() if self._objects else {}
        return {
            "tools": [
                (self._place_of(n, t), self._described(t)) for n, t in enumerate(self._tools)
            ],
            "valid_schemas": valid_schemas,
            "modules": [name for name in sys.modules if name not in self._inherited],
            "variables": self.mirror.for_model({n: variables_of(m) for n, m in modules.items()}),
        }

    def validate(self, place: Place, arguments: JsonObject) -> Any:
        try:
            keywords = self._tool(place).validate(self.mirror.for_tool(arguments))
            return self.mirror.for_model(as_json_data(keywords))
        except Exception as error:
            raise ValueError(str(error) if isinstance(error, ValueError) else repr(error)) from None

    def are_same(self, place: Place, one: JsonObject, other: JsonObject) -> bool:
        with suppress(Exception):  # Invalid arguments match nothing.
            return self._tool(place).received(one) == self._tool(place).received(other)
        return False

    def call(self, place: Place, arguments: JsonObject, session_id: str, may_write: bool) -> Any:
        tool = self._tool(place)
        with self._watch.during("write" if may_write else "trusted", tool.name):
            try:
                returned = tool.handler(**tool.bind(self.mirror.for_tool(arguments), session_id))
                return self.mirror.for_model(as_json_data(self._resolve(returned)))
            except BaseException as error:  # A tool that calls sys.exit still owes a result.
                raise ToolError(error_text(error)) from None
            finally:
                if may_write:
                    _flush_open_files()

    def find_scorer(self, source: str) -> None:
        file, name = split_model_name(source)
        with self._watch.during("trusted"):
            self._scorer: Any = getattr(self._import(file), name or "score", None)
        if not callable(self._scorer):
            raise UsageError(f"{file} has no function {name or 'score'}(task, result)")

    def score(self, source: str | bytes, task: JsonObject, result: Result) -> bool:
        """`source` is the scorer's file, or the function itself, packed."""
        if isinstance(source, str):
            self.find_scorer(source)
        with self._watch.during("trusted"):
            if isinstance(source, bytes):
                self._scorer = _Unpickler(io.BytesIO(source)).load()
            return ask_scorer(lambda: self._resolve(self._scorer(task, result)))

    def close(self) -> list[str]:
        """Clean up as at an exit. Returns the files of the user's code that was imported."""
        files = [str(module.__file__) for module in self._users_modules().values()]
        try:
            with self._watch.during("import", "the tools' exit handler"):
                atexit._run_exitfuncs()
        finally:
            _flush_open_files()
            if self._watch.has_started_processes:
                end_process_trees(psutil.Process().children())
        return list(self.mirror.for_model(files))

    def _move_into(self, folder: Path, mirror: Mirror) -> None:
        self.mirror = mirror
        (temporary := folder / "tmp").mkdir()
        os.environ["TMPDIR"] = tempfile.tempdir = str(temporary)
        sys.dont_write_bytecode = True
        if mirror.sandboxed:
            for number, moved in enumerate(map(mirror.of, sys.path)):
                if moved.is_dir() and moved.resolve() == moved:  # a copy, and not a link
                    sys.path[number] = str(moved)
            os.chdir(mirror.of(Path.cwd()))
            os.environ["PWD"] = str(Path.cwd())

    def _described(self, tool: Tool) -> Tool:
        """The tool without its code, so that it can be sent to the calling program."""
        return replace(
            tool,
            description=self.mirror.for_model(tool.description),
            parameters=self.mirror.for_model(tool.parameters),
            handler=dict,
            validate=dict,
            replaces=(),
            options=replace(tool.options, requires=tool.missing_requirements()),
        )

    @cached_property
    def _tools(self) -> list[Tool]:
        tools = []
        for file, module in self._files.items():  # A file may hold nothing but the hook.
            tools += marked_tools(module) if file in self._hooks else tools_in_module(module, file)
        return [*tools, *(tool for each in self._objects for tool in as_tools(each))]

    @cached_property
    def _values(self) -> dict[str, Any]:
        found = {f"{f}:{k}": v for f, each in self._files.items() for k, v in vars(each).items()}
        return found | {f"object {number}": each for number, each in enumerate(self._objects)}

    def _place_of(self, number: int, tool: Tool) -> Place:
        """The name of the function from which the tool can be made again, or else its number."""
        for name, value in self._values.items():
            with suppress(UsageError):  # It is only the handler of a tool that has a schema.
                if value is tool.handler and as_tool(value).options == tool.options:
                    return name
        return number

    def _tool_at(self, place: Place) -> Tool:
        """Make just this tool. Making them all would take most of a task's time."""
        return self._tools[place] if isinstance(place, int) else as_tool(self._values[place])

    def _import(self, file: Path) -> ModuleType:
        """One module for the file, whether we load it or a neighbour imports it by name."""
        module = sys.modules.get(file.stem)
        if getattr(module, "__file__", None) != str(file.resolve()):
            module = import_file(file)
            if file.stem not in sys.stdlib_module_names:
                sys.modules.setdefault(file.stem, module)
        assert module
        return module

    def _users_modules(self) -> dict[str, ModuleType]:
        new = sys.modules.keys() - self._inherited
        return {name: sys.modules[name] for name in new if is_users_module(sys.modules[name])}

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.new_event_loop()

    def _resolve(self, value: Any) -> Any:
        is_pending = hasattr(type(value), "__await__") or hasattr(type(value), "__aiter__")
        return self._loop.run_until_complete(awaited(value)) if is_pending else value


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: tuple[str, str]) -> Any:
        """A module's variable, which stays the one object that the module's own functions use."""
        return getattr(import_module(place[0]), place[1])


def _unpacked(objects: bytes) -> list[Any]:
    try:
        given, factories = _Unpickler(io.BytesIO(objects)).load() if objects else ([], [])
        return [*given, *(each for make in factories for each in as_list(make()))]
    except Exception as error:
        raise UsageError(f"cannot make the tools in a task's process: {error!r}") from error


def _flush_open_files() -> None:
    """Flush every open file, so that what a tool wrote can be scored and outlasts a kill."""
    for each in gc.get_objects():
        if issubclass(type(each), io.IOBase):
            with suppress(OSError, ValueError):
                each.flush()


def defines_a_hook(code: str) -> bool:
    """Whether the code names the reset hook. This must be known before it is imported."""
    with suppress(SyntaxError, ValueError):  # The import will report it.
        return RESET_HOOK in compile(code, "tools", "exec").co_names
    return False


def is_users_module(module: ModuleType) -> bool:
    """Whether the module is a file of the user's own, and not an installed library."""
    names = getattr(module, "__dict__", {})
    file, package = names.get("__file__"), str(names.get("__name__")).partition(".")[0]
    if not isinstance(file, str) or package in (*OUR_PACKAGES, *sys.stdlib_module_names):
        return False
    return not ("site-packages" in file or "dist-packages" in file) and Path(file).exists()


def variables_of(module: ModuleType) -> dict[str, str]:
    """A module's data as text, to compare between processes. Of an object, only the type shows."""

    def shown(value: Any) -> str:
        return str(value) if isinstance(value, os.PathLike) else type(value).__name__

    variables = {}
    for name, value in vars(module).items():
        if not (name.startswith("__") or callable(value) or isinstance(value, ModuleType)):
            with suppress(ValueError):  # a circular reference
                variables[name] = json.dumps(value, default=shown, skipkeys=True)
    return variables


def ask_scorer(scorer: Callable[[], object]) -> bool:
    """Whether the scorer passes a run. Raises ValueError if it gives no verdict."""
    try:
        passes = scorer()
    except Exception as error:
        raise ValueError(f"raised {error!r}") from None
    # Python would take (False, "why") or a mark of 0.05 as true.
    if isinstance(passes, re.Match | None) or as_json_data(passes) in (True, False):
        return bool(passes)
    raise ValueError(f"must return true or false, not {passes!r}")


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Answer each request with a value or an exception, until `close` or the end of the stream."""
    host, method = Host(), ""
    reply: object = os.getpid()
    with suppress(EOFError, OSError):
        while True:
            pickle.dump(reply, replies)
            replies.flush()
            if method == "close":
                return
            method, arguments = pickle.load(requests)
            try:
                reply = getattr(host, method)(*arguments)
            except (UsageError, ToolError, ValueError) as error:
                reply = error
                reply.args = tuple(host.mirror.for_model([*error.args]))
            except (Exception, SystemExit) as error:
                reply = UsageError(f"the tools raised {error!r}")
