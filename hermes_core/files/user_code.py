"""Telling the user's own code from installed libraries, and finding what it refers to."""

import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType

_OUR_PACKAGES = ("hermes_core", "hermes_fc", "functioncall", "jsonmode", "prompter")


@cache
def is_users(module_name: str, file: str | None) -> bool:
    """A notebook's code has no file."""
    package = module_name.partition(".")[0]
    if package in _OUR_PACKAGES or (package in sys.stdlib_module_names and not file):
        return False
    is_installed = file and {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not (is_installed or (file or "").startswith(sysconfig.get_path("stdlib")))


def names_in(code: CodeType) -> Iterator[str]:
    """The globals, attributes and modules that the code names, with those of inner functions."""
    yield from code.co_names
    for inner in code.co_consts:
        yield from names_in(inner) if isinstance(inner, CodeType) else ()
