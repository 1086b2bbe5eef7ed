"""The examples and the manual's code run, and its links lead somewhere."""

import argparse
import json
import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from scripted import call, query_of, results_at_end

import functioncall
import jsonmode
from hermes_core import limits
from hermes_core.settings import Settings
from hermes_core.tools.builtin import sandbox, shell
from hermes_fc import cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A block that follows a line ending in `name`: is that file's content.
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.S)
COMMANDS = {
    "python functioncall.py": functioncall.main,
    "python jsonmode.py": jsonmode.main,
    "hermes-fc eval": lambda flags: cli.main(["eval", *flags]),
    "hermes-fc tune": lambda flags: cli.main(["tune", *flags]),
    "hermes-fc compare": lambda flags: cli.main(["compare", *flags]),
    "hermes-fc sessions list": lambda flags: cli.main(["sessions", "list", *flags]),
    "hermes-fc probe": lambda flags: cli.main(["probe", *flags]),
}


def sample(schema, text="pwd"):
    values = {"string": text, "integer": 2, "number": 2, "boolean": True, "array": []}
    properties = schema.get("properties", {})
    return {name: values.get(properties[name].get("type")) for name in schema.get("required", ())}


def obliging(request):
    """Calls the first tool and then answers, or fills in the schema."""
    if schema := request.constraint.json_schema:
        return json.dumps(query_of(request) if schema.get("type") == "string" else sample(schema))
    if results_at_end(request) or not request.tools:
        return "That is done."
    function = request.tools[0]["function"]
    # The guard lets a write run only with the user's words. A shell gets a harmless command.
    last_word = re.findall(r"\w+", query_of(request))[-1]
    text = "pwd" if "command" in function["parameters"].get("properties", {}) else last_word
    return call(function["name"], **sample(function["parameters"], text))


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("own_tool", "count_letters {'word': 'strawberry'} ok 10\nThat is done.\n"),
        ("approval", "['ok'] That is done.\n"),
        ("extract", "Person(name='pwd', age=2)\n"),
    ],
)
def test_an_example_runs(script, capsys, name, printed):
    script(obliging)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, script, write, yahoo, monkeypatch, capsys):
    backend = script(obliging)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(ROOT / "examples", "examples")
    for name, language, code in BLOCK.findall(page.read_text("utf-8")):
        if name:
            write(name, code)
        elif language == "python":
            backend.requests = []
            exec(code, {"__name__": "__main__"})
            assert backend.requests, code
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                for start in filter(line.startswith, COMMANDS):
                    capsys.readouterr()
                    flags = shlex.split(line.removeprefix(start), comments=True)
                    assert COMMANDS[start](flags) == 0, line
                    out, err = capsys.readouterr()
                    assert out or "--output" in flags, line
                    if start == "python functioncall.py" and {"--tools", "--mcp"} & set(flags):
                        assert "done: 1 call ran" in err, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings]


def test_every_flag_in_the_manual_exists(monkeypatch):
    known, add = {"--attn_implementation"}, argparse._ActionsContainer.add_argument
    monkeypatch.setattr(
        argparse._ActionsContainer,
        "add_argument",
        lambda self, *names, **options: known.update(names) or add(self, *names, **options),
    )
    for main in (functioncall.main, jsonmode.main, cli.main):
        with pytest.raises(SystemExit):
            main(["--help"])
    inline = re.findall(r"`(--\w+)", "".join(page.read_text("utf-8") for page in PAGES))
    assert set(inline) <= known


def test_the_reference_is_what_the_code_generates():
    generated = runpy.run_path(str(ROOT / "docs/reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == generated


def test_every_setting_is_explained_outside_the_generated_reference():
    written = "".join(page.read_text("utf-8") for page in PAGES if page.name != "reference.md")
    named = set(re.findall(r"--(?:no_)?(\w+)", written))
    assert Settings.model_fields.keys() - named == set()


# Each limit's row in limits.md, and the words around its value there.
LIMIT_ROWS = {
    "MAX_QUERY_CHARS": ("A query", "{} characters"),
    "MAX_FILE_BYTES": ("A file", "{MB} MB; YAML"),
    "MAX_YAML_BYTES": ("A file", "YAML {MB} MB"),
    "MAX_YAML_NODES": ("A file", "{} values"),
    "MAX_NESTING": ("Nesting", "{} levels"),
    "MAX_TOOLS": ("Tools", "{} |"),
    "MAX_CALLS_PER_ROUND": ("Calls in one round", "{} |"),
    "MAX_OPENING_CHARS": ("Results of opening calls", "{} characters"),
    "MAX_SANDBOX_BYTES": ("A sandbox", "{MB} MB"),
    "MAX_SANDBOX_FILES": ("A sandbox", "{} files"),
    "MAX_AWAITED_TURNS": ("Awaited turns", "{} |"),
    "MAX_BODY_BYTES": ("A request", "{MB} MB"),
    "MAX_OPEN_REQUESTS": ("A request", "{} open"),
    "MAX_UPLOAD_SECONDS": ("A request", "{} s"),
    "MAX_ERRORS_IN_A_ROW": ("Failures of a server", "{} |"),
    "MAX_SECONDS": ("`code_interpreter`", "{} s"),
    "MAX_MEMORY_BYTES": ("`code_interpreter`", "{MiB} MiB"),
    "MAX_VALUE_SIZE": ("`code_interpreter`", "{} items"),
    "MAX_OUTPUT_CHARS": ("`terminal`", "{} characters"),
}


def test_every_limit_has_its_value_in_its_own_row():
    names = vars(limits) | vars(sandbox) | vars(shell)
    values = {name: value for name, value in names.items() if name.startswith("MAX_")}
    assert values.keys() == LIMIT_ROWS.keys()
    lines = (ROOT / "docs/limits.md").read_text("utf-8").splitlines()
    for name, (label, words) in LIMIT_ROWS.items():
        (row,) = (line for line in lines if line.startswith(f"| {label}"))
        value = values[name]
        stated = words.format(f"{value:,.0f}", MB=f"{value / 10**6:g}", MiB=f"{value / 2**20:g}")
        assert f" {stated}" in row, name
