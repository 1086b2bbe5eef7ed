"""Show or clear the prompt prefixes and quantised weights that are kept on disk."""

import argparse

from hermes_core.engine.disk_cache import PREFIXES, VERDICTS, WEIGHTS
from hermes_core.terminal.console import print_table


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    names = [PREFIXES.name, WEIGHTS.name, VERDICTS.name]
    parser.add_argument("--only", choices=names, help="just this cache")


def run(flags: argparse.Namespace) -> int:
    lines = []
    if flags.action == "clear" and flags.only in (None, VERDICTS.name):
        VERDICTS.clear()
    for cache in (PREFIXES, WEIGHTS):
        if flags.only not in (None, cache.name):
            continue
        if flags.action == "clear":
            cache.clear()
        sizes = [stat.st_size for stat in cache.entries().values()]
        lines.append(
            {
                "cache": cache.name,
                "entries": len(sizes),
                "size": f"{sum(sizes) / 1e6:,.0f} MB of {cache.max_bytes / 1e6:,.0f}",
                "folder": cache.folder,
            }
        )
    if lines:
        print_table(lines)
    return 0
