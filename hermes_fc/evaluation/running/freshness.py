"""Keys for saved runs and replies, which change with all that we can see could change them."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate, product
from pathlib import Path

from hermes_core.messages import JsonObject
from hermes_core.protocol import Backend
from hermes_core.tools.mcp.config import is_mcp_file, read_servers
from hermes_fc.evaluation.running.toolbox import Toolbox
from hermes_fc.evaluation.tasks.task import Task

_ROOT = Path(__file__).parents[3]
_OWN_CODE = (
    "functioncall.py",
    "jsonmode.py",
    "prompter.py",
    "hermes_core/**/*.py",
    "hermes_fc/evaluation/**/*.py",
)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
# A server's other arguments may be its data, such as a database, which every run changes.
_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")


class Keys:
    def __init__(self, toolbox: Toolbox) -> None:
        recording = toolbox.recording and toolbox.recording.identity
        self._run = digest([code_digest(*_OWN_CODE), toolbox.allowed, recording])
        self._toolbox = toolbox
        self._file = cache(lambda path: digest(list(map(_contents, _with_imports(path)))))
        self._scripts = cache(_scripts_of_servers)

    def of_cell(self, backend: Backend, setup: JsonObject) -> str:
        return digest(
            [self._run, setup, backend.template and backend.template.source, backend.identity]
        )

    def of_item(self, cell_key: str, task: Task) -> str:
        files = map(self._file, [*task.files, *self._scripts(task.tool_files)])
        return digest([cell_key, task.model_dump(mode="json"), self._toolbox.schemas(task), *files])


@cache
def code_digest(*patterns: str) -> str:
    """Of our own code, without its comments and docstrings."""
    files = sorted(path for pattern in patterns for path in _ROOT.glob(pattern))
    return digest([without_prose(path.read_text("utf-8")) for path in files])


def without_prose(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree)


def _scripts_of_servers(files: tuple[Path, ...]) -> list[Path]:
    listed = (read_servers(file, lambda fault: None) for file in filter(is_mcp_file, files))
    servers = [server for each in listed for server in each.values()]
    named = [Path(s.cwd or "", word) for s in servers for word in (s.command or "", *s.args)]
    return [path for path in named if path.suffix in _SCRIPTS and path.is_file()]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _contents(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _with_imports(path: Path) -> list[Path]:
    """The file, and all that it may import from anywhere but the installed libraries."""
    libraries = (sys.prefix, sys.base_prefix)
    folders = [path.parent, *(Path(each) for each in sys.path if not each.startswith(libraries))]
    found = [path.resolve()]
    for file in found:  # It grows as we go.
        named = {each.resolve() for each in _modules_named(file, folders) if each.is_file()}
        found += sorted(named - set(found))
    return found


def _modules_named(file: Path, folders: list[Path]) -> Iterator[Path]:
    nodes: list[ast.AST] = []
    with suppress(SyntaxError, ValueError):  # A schema, or a module that will fail by itself.
        nodes += ast.walk(ast.parse(file.read_bytes()))
    for node in (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)):
        package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
        starts = file.parents[level - 1 : level] if level else folders
        for start, alias in product(starts, node.names):
            parts = f"{package}.{alias.name}".strip(".").split(".")
            for module in accumulate(parts, Path.joinpath, initial=start):
                if "hermes_core" not in parts:
                    yield from (Path(f"{module}.py"), module / "__init__.py")
