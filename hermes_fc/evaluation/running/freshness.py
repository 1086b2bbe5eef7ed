"""Keys for saved items, which change with all that could change an item."""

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
from hermes_core.settings import Settings
from hermes_core.tools.mcp.config import is_mcp_file, read_servers
from hermes_fc.evaluation.running.toolbox import Toolbox
from hermes_fc.evaluation.tasks.task import Task

_ROOT = Path(__file__).parents[3]
_OWN_CODE = ("functioncall.py", "jsonmode.py", "prompter.py", "hermes_core/**/*.py")
# A server's other arguments may be its data, such as a database, which every run changes.
_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")


class Keys:
    def __init__(self, toolbox: Toolbox) -> None:
        own = [path for pattern in _OWN_CODE for path in sorted(_ROOT.glob(pattern))]
        own += sorted(Path(__file__).parents[1].glob("*/*.py"))
        recording = toolbox.recording and toolbox.recording.identity
        self._run = digest([[path.read_text("utf-8") for path in own], toolbox.allowed, recording])
        self._file = cache(lambda path: digest(list(map(_contents, _with_imports(path)))))
        self._servers = cache(lambda files: self._of_servers(toolbox, files))

    def of_cell(self, backend: Backend, settings: Settings, setup: JsonObject) -> str:
        folders = [
            Path(name).expanduser() for name in (settings.model_path, settings.adapter) if name
        ]
        files = [
            file for folder in folders if folder.is_dir() for file in sorted(folder.glob("*.*"))
        ]
        weights = [(file.name, file.stat().st_mtime_ns) for file in files if file.is_file()]
        return digest([self._run, setup, backend.template and backend.template.source, weights])

    def of_item(self, cell_key: str, task: Task) -> str:
        files = [*map(self._file, task.files), self._servers(task.tool_files)]
        return digest([cell_key, task.model_dump(mode="json"), *files])

    def _of_servers(self, toolbox: Toolbox, files: tuple[Path, ...]) -> str:
        """What can be seen of MCP servers: their tools, and the scripts that they are run from."""
        servers = [s for file in filter(is_mcp_file, files) for s in read_servers(file).values()]
        named = [Path(s.cwd or "", word) for s in servers for word in (s.command or "", *s.args)]
        scripts = [path for path in named if path.suffix in _SCRIPTS and path.is_file()]
        schemas = [tool.schema for tool in toolbox.tools(files) if tool.server]
        return digest([schemas, *map(self._file, scripts)])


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
