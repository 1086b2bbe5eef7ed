"""Pointing MCP servers at a task's copy of the data."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hermes_core.tools.mcp.config import Server
from hermes_fc.evaluation.sandbox.mirror import Mirror, is_inside

_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")
# As in --db=PATH or sqlite:///PATH.
_BEFORE_A_PATH = re.compile(r"(?:-[\w-]+=)?(?:[\w+]+:///(?=/)|file://|sqlite:///)?")


def working_folder(server: Server) -> Path:
    return Path(server.cwd or "").resolve()


def scripts(server: Server) -> list[Path]:
    """The files of code that the server's command names."""
    named = [working_folder(server) / word for word in (server.command or "", *server.args)]
    return [path for path in named if path.suffix in _SCRIPTS and path.is_file()]


def is_sandboxed(server: Server, sandboxed: Sequence[Path]) -> bool:
    """Whether the server gets a sandboxed path, or works in or above a sandboxed folder."""
    if server.url:
        return False
    folder = working_folder(server)
    holds_one = server.cwd and any(path.is_relative_to(folder) for path in sandboxed)
    if holds_one and not unsandboxed_paths(server, sandboxed):
        return True
    return any(is_inside(path, sandboxed) for path in [folder, *_named(server)])


def unsandboxed_paths(server: Server, sandboxed: Sequence[Path]) -> list[Path]:
    """The real files and folders that the server still gets, other than its code."""
    named = {path for path in _named(server) if path.suffix not in _SCRIPTS}
    return sorted(path for path in named if not is_inside(path, sandboxed))


def in_mirror(server: Server, mirror: Mirror) -> Server:
    if server.url or not mirror.sandboxed:
        return server

    def moved(word: str) -> str:
        start, path = _split(word)
        is_mirrored = is_inside(Path(path).resolve(), [*mirror.sandboxed, *code])
        return f"{start}{mirror.of(path)}" if Path(path).is_absolute() and is_mirrored else word

    code = [script.resolve() for script in scripts(server)]
    places = {
        "args": list(map(moved, server.args)),
        "env": {name: moved(value) for name, value in server.env.items()},
        "cwd": str(mirror.of(working_folder(server))),
    }
    return server.model_copy(update=places)


def _named(server: Server) -> Iterator[Path]:
    for word in (*server.args, *server.env.values()):
        if (path := _split(word)[1]) and len(path) < 256:  # A longer word is no file's name.
            named = (working_folder(server) / path).resolve()
            if named.exists() or (named.suffix and named.parent.is_dir() and "/" in path):
                yield named


def _split(word: str) -> tuple[str, str]:
    path = _BEFORE_A_PATH.sub("", word, count=1)
    return word.removesuffix(path), path
