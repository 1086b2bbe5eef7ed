"""Check this installation, and name the fix for each fault."""

import argparse
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib import metadata
from itertools import groupby
from typing import Literal

from packaging.requirements import Requirement

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import RunError, UsageError
from hermes_core.files.config import config_tools, with_config
from hermes_core.record.database import Database
from hermes_core.settings import Settings
from hermes_core.terminal.console import print_answer
from hermes_core.terminal.flags import add_settings, add_tool_flags, given_settings
from hermes_core.tools.loading import ToolSet, select_tools
from prompter import Prompter, template_file

Diagnosis = tuple[Literal["ok", "warning", "FAULT"], str]
_REQUIREMENT_FIXES = {"env": "set {}", "program": "put {} on the PATH", "": "pip install {}"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_tool_flags(parser)
    add_settings(parser)


def run(flags: argparse.Namespace) -> int:
    settings = Settings.of(with_config(given_settings(flags)))
    checks: dict[str, Callable[[], Iterator[Diagnosis]]] = {
        "versions": _versions,
        "model": partial(_model, settings),
        "tools": partial(_tools, flags, settings),
        "prompts": partial(_prompts, settings),
        "database": partial(_database, settings),
    }
    levels = set()
    for name, check in checks.items():
        for level, text in _diagnoses(check):
            levels.add(level)
            print_answer(f"{level:8}{name:10}{text}")
    return int("FAULT" in levels)


def _diagnoses(check: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    try:
        yield from check()
    except (UsageError, RunError) as error:
        yield "FAULT", str(error)
    except ImportError as error:
        yield "FAULT", f"{error}: in the hermes-fc checkout, run pip install ."


def _versions() -> Iterator[Diagnosis]:
    found = [f"Python {platform.python_version()}"]
    for needed in map(Requirement, metadata.requires("hermes-fc") or []):
        if needed.marker:  # An extra is reported as missing when it is first needed.
            continue
        version = next((d.version for d in metadata.distributions(name=needed.name)), None)
        if not (version and needed.specifier.contains(version, prereleases=True)):
            yield "FAULT", f'{needed.name} is {version or "missing"}: pip install "{needed}"'
        elif needed.name in ("torch", "transformers", "bitsandbytes", "llguidance"):
            found.append(f"{needed.name} {version}")
    yield "ok", ", ".join(found)


def _model(settings: Settings) -> Iterator[Diagnosis]:
    if settings.base_url:
        yield "ok", f"remote; try it with hermes-fc probe --base_url {settings.base_url}"
        return
    from hermes_core.engine import hardware
    from hermes_core.engine.tokenizer import Tokenizer
    from hermes_core.engine.weights.checkpoint import Checkpoint
    from hermes_core.engine.weights.loading import try_placement

    placement = hardware.choose_placement(settings)
    if warning := hardware.unusable_card():
        yield "warning" if platform.system() == "Darwin" else "FAULT", warning
    checkpoint = Checkpoint.named(
        placement.model_name, settings.trust_remote_code, settings.revision
    )
    placement = checkpoint.adapt(placement)
    Tokenizer(checkpoint, None)
    try_placement(placement)
    checkpoint.refuse_if_unfit(placement)
    yield "ok", f"{placement}, {checkpoint.architecture}"
    needed = checkpoint.bytes_needed(placement, settings.max_context)
    free = hardware.bytes_free(placement.device)
    sizes = f"about {needed / 1e9:.1f} GB of memory at a full context; {free / 1e9:.1f} GB is free"
    if needed <= free:
        yield "ok", sizes
    else:
        yield "FAULT", f"{sizes}: use a lower --max_context, or {placement.smaller}"


def _tools(flags: argparse.Namespace, settings: Settings) -> Iterator[Diagnosis]:
    files, faults = flags.tools or config_tools(vars(flags).get("config")), list[str]()
    with closing(ToolSet(files or [DEFAULT_TOOLS], (), faults.append)) as found:
        tools = found.tools
    yield from (("FAULT", fault) for fault in faults)
    for server, served in groupby((tool for tool in tools if tool.server), lambda t: t.server):
        names = [f"{t.name} (needs approval)" if t.needs_approval else t.name for t in served]
        yield "ok", f"MCP server {server}: {', '.join(names)}"
    for tool in tools:
        if missing := [need.rpartition(":") for need in tool.missing_requirements()]:
            fixes = "; ".join(_REQUIREMENT_FIXES[kind].format(name) for kind, _, name in missing)
            yield "warning", f"{tool.name} is not shown to the model: {fixes}"
    available = select_tools(tools, settings.only_tools, settings.read_only)
    yield "ok", f"{len(available)} of {len(tools)} are available"


def _prompts(settings: Settings) -> Iterator[Diagnosis]:
    template_file(settings.chat_template)
    Prompter(settings)
    yield "ok", "the profile, the prompt and the examples load"


def _database(settings: Settings) -> Iterator[Diagnosis]:
    with closing(Database(settings.db)) as database, database.transaction() as db:
        (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        yield "FAULT", f"{database.path} is damaged: move it aside, or try sqlite3's .recover"
    elif os.name == "posix" and database.path.is_file() and database.path.stat().st_mode & 0o077:
        yield "warning", f"others can read {database.path}: chmod 600 it"
    else:
        yield "ok", str(database.path)
