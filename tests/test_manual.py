"""The examples and the manual's code run, and its links lead somewhere."""

import json
import re
import runpy
import shlex
import shutil

import pytest
from conftest import ROOT
from scripted import call, results_at_end

import functioncall
import jsonmode
from hermes_core import limits
from hermes_core.settings import Settings
from hermes_fc import cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A block that follows a line ending in `name`: is that file's content.
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.S)
SUITE = "hermes_fc/evaluation/suite"
COMMANDS = {
    "python functioncall.py": functioncall.main,
    "python jsonmode.py": jsonmode.main,
    "hermes-fc eval": lambda flags: cli.main(["eval", *flags]),
    "hermes-fc tune": lambda flags: cli.main(["tune", *flags]),
    "hermes-fc compare": lambda flags: cli.main(["compare", *flags]),
    "hermes-fc sessions list": lambda flags: cli.main(["sessions", "list", *flags]),
    "hermes-fc probe": lambda flags: cli.main(["probe", *flags]),
}


def sample(schema):
    values = {"string": "pwd", "integer": 2, "number": 2, "boolean": True, "array": []}
    properties = schema["properties"]
    return {name: values.get(properties[name].get("type")) for name in schema.get("required", ())}


def obliging(request):
    """Calls the first tool and then answers, or fills in the schema."""
    if schema := request.constraint.json_schema:
        return json.dumps(sample(schema))
    if results_at_end(request) or not request.tools:
        return "That is done."
    function = request.tools[0]["function"]
    return call(function["name"], **sample(function["parameters"]))


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("own_tool", "count_letters {'word': 'pwd'} ok 3\nThat is done.\n"),
        ("approval", "['ok'] That is done.\n"),
        ("extract", "Person(name='pwd', age=2)\n"),
    ],
)
def test_an_example_runs(script, capsys, name, printed):
    script(obliging)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_hold(page, script, write, yahoo):
    script(obliging)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / SUITE, SUITE)
    text = page.read_text("utf-8")
    for name, language, code in BLOCK.findall(text):
        if name:
            write(name, code)
        elif language == "python":
            exec(code, {"__name__": "__main__"})
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                for start in filter(line.startswith, COMMANDS):
                    flags = shlex.split(line.removeprefix(start), comments=True)
                    assert COMMANDS[start](flags) == 0, line
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_every_setting_and_limit_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for name in Settings.model_fields:
        assert re.search(f"--(no_)?{name}", manual), name
    stated = (ROOT / "docs/limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert (f"{value // 10**6} MB" if "BYTES" in name else f"{value:,}") in stated, name
