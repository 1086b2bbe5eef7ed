"""Command-line flags, made from the fields of Settings."""

import argparse
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from hermes_core.settings import Settings

_OTHER_SPELLINGS = {"load_in_4bit": ["load_in4bit"]}
_FIRST_SCREEN = ("model_path", "load_in_4bit", "keep_alive", "num_fewshot", "max_depth")
# Each group of --help runs from this setting to the next group's.
_GROUPS = {
    "revision": "the local model",
    "base_url": "a remote model",
    "profile": "the prompt, its examples and its tools",
    "assist": "the loop, generation, limits and the record",
}


def add_flag(parser: argparse._ActionsContainer, name: str, **options: Any) -> None:
    """Add --some_name, and its spelling with hyphens, which --help leaves out."""
    options.setdefault("dest", name)
    parser.add_argument(f"--{name}", **options)
    names = [name, *_OTHER_SPELLINGS.get(name, [])]
    spellings = {f"--{n.replace('_', mark)}" for n in names for mark in "_-"} - {f"--{name}"}
    if spellings:
        options.update(help=argparse.SUPPRESS, default=argparse.SUPPRESS)
        parser.add_argument(*sorted(spellings), **options)


def add_tool_flags(parser: argparse.ArgumentParser) -> None:
    """Add --tools and --mcp. Both fill `tools`, as the file itself shows which kind it is."""
    each: dict[str, Any] = {"dest": "tools", "action": "append", "type": Path}
    add_flag(parser, "tools", **each, metavar="FILE.py", help="use these tools; may be repeated")
    add_flag(parser, "mcp", **each, metavar="FILE.json", help="use these MCP servers' tools")


def add_allow_flag(parser: argparse.ArgumentParser) -> None:
    about = "run this tool unasked; patterns such as '*' work"
    add_flag(parser, "allow", action="append", default=[], metavar="TOOL", help=about)


def add_settings(
    parser: argparse.ArgumentParser, leave_out: Collection[str] = (), *, several: bool = False
) -> None:
    """Add a flag for each setting. With `several`, each takes a list of values."""
    if "config" not in leave_out:
        about = "settings and examples, as hermes-fc tune writes them; flags win"
        options: dict[str, Any] = {"default": argparse.SUPPRESS, "nargs": "+" if several else None}
        add_flag(parser, "config", metavar="FILE", help=about, **options)
    parser.usage = "%(prog)s [options]"
    group: argparse._ActionsContainer = parser
    for name, field in Settings.model_fields.items():
        group = parser.add_argument_group(_GROUPS[name]) if name in _GROUPS else group
        if name in leave_out:
            continue
        is_switch = field.annotation in (bool, bool | None)
        description = field.description
        if field.default not in (None, ()) and not is_switch:
            description = f"{description} (default: {field.default})"
        options = {
            "default": argparse.SUPPRESS,
            "metavar": "true|false" if is_switch else _metavar(field),
            "help": description,
        }
        if name == "read_only":
            options |= {"nargs": "+", "action": "extend", "metavar": "TOOL"}
        elif several:
            options["nargs"] = "*" if is_switch else "+"
        elif is_switch or name == "assist":
            options |= {"nargs": "?", "const": is_switch or field.default}
        add_flag(parser if name in _FIRST_SCREEN else group, name, **options)
        if field.default is True:
            off = {"action": "store_const", "const": False, "default": argparse.SUPPRESS}
            add_flag(group, f"no_{name}", dest=name, help=f"the same as --{name} false", **off)


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only the settings that were typed, so that the rest can come from elsewhere."""
    names = {"config", *Settings.model_fields}
    return {name: value for name, value in vars(arguments).items() if name in names}


def positive_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def true_or_false(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return text.lower() == "true"


def _metavar(field: FieldInfo) -> str:
    kinds = [field.annotation, *get_args(field.annotation)]
    if date in kinds:
        return "YYYY-MM-DD"
    choices = next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())
    return "|".join(choices) or ("N" if int in kinds or float in kinds else "VALUE")
