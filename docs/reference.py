"""Write reference.md from the commands' own flags."""

import argparse
from importlib import import_module
from pathlib import Path

import functioncall
import jsonmode
from hermes_core.terminal.flags import add_settings
from hermes_fc.cli import COMMANDS


def lines_of(add_flags):
    add_flags(parser := argparse.ArgumentParser(add_help=False))
    shown = [
        a for a in parser._actions if a.option_strings and a.help not in (None, argparse.SUPPRESS)
    ]
    return {
        a.option_strings[0]: f"- `{a.option_strings[0]}`{choices_of(a)}: {a.help % vars(a)}"
        for a in shown
        if not a.option_strings[0].startswith("--no_")
    }


def choices_of(action):
    choices = "|".join(action.choices or ()) or str(action.metavar)
    return f" `{choices}`" if "|" in choices and choices != "true|false" else ""


def reference():
    commands = {name: import_module(f"hermes_fc.commands.{name}").add_flags for name in COMMANDS}
    scripts = {"functioncall.py": functioncall.add_flags, "jsonmode.py": jsonmode.add_flags}
    parts = [
        "# Reference",
        "This page is generated, and lists each flag once. A command's `--help` lists all that it "
        "takes.\nA switch takes `true` or `false`; those that are on also have a form like "
        "`--no_grammar`.",
    ]
    seen = set()
    for title, add_flags in {"Settings": add_settings, **scripts, **commands}.items():
        found = lines_of(add_flags)
        if new := [line for line in found.values() if line not in seen]:
            parts += [f"## {title}", "\n".join(new)]
        seen.update(found.values())
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), "utf-8")
