"""The smaller commands, and what the entry points may import."""

import ast
import io
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest
from conftest import ROOT, SMALL_MODEL
from scripted import call, query_of, results_at_end

from hermes_core import errors
from hermes_core.engine.disk_cache import PREFIXES, DiskCache
from hermes_fc.cli import main

SCRIPTS = {"functioncall", "functions", "jsonmode", "prompter"}


def imports_of(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return set(names)


def test_imports_point_down_and_only_the_engine_has_torch():
    for path in [*ROOT.glob("*.py"), *ROOT.glob("hermes_*/**/*.py")]:
        forbidden = {"functions"}
        forbidden |= SCRIPTS if "hermes_core" in path.parts else set()
        forbidden |= {"hermes_fc"} if "hermes_fc" not in path.parts else set()
        forbidden |= {"torch", "transformers"} if "engine" not in path.parts else set()
        assert not {name.partition(".")[0] for name in imports_of(path)} & forbidden, path


def test_the_rooms_form_no_circle_and_the_vocabulary_uses_none():
    core = ROOT / "hermes_core"
    uses = {path.parent.name: set() for path in core.glob("*/__init__.py")}
    for path in set(core.glob("**/*.py")) - {core / "__init__.py"}:
        named = {name.split(".")[1] for name in imports_of(path) if name.startswith("hermes_core.")}
        room, rooms = path.relative_to(core).parts[0], named & uses.keys()
        if room in uses:
            uses[room] |= rooms - {room}
        else:
            assert not rooms, path
    assert set(TopologicalSorter(uses).static_order()) == uses.keys()  # A circle raises.


@pytest.mark.parametrize("room", ["hermes_core/guard", "hermes_fc/evaluation/scoring"])
def test_what_decides_imports_nothing_that_guesses(room):
    paths = list((ROOT / room).glob("*.py"))
    assert paths
    assert not [name for path in paths for name in imports_of(path) if ".assist" in name]


@pytest.mark.parametrize("module", ["functioncall", "jsonmode", "hermes_fc"])
def test_help_does_not_import_torch(module):
    command = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    assert "usage:" in done.stdout
    assert " torch" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["serve"], "serve"),
        (["eval"], "eval"),
        (["probe", "--base_url", "http://127.0.0.1"], "remote"),
    ],
)
def test_a_missing_extra_gives_its_install_command(monkeypatch, capsys, arguments, extra):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith(f'pip install -e ".[{extra}]"')


def test_chat_keeps_the_conversation_until_told_to_start_anew(script, monkeypatch, capsys, sql):
    backend = script("Hello, Ana.", KeyboardInterrupt(), "Ana.", "No idea.")
    monkeypatch.setattr(sys, "stdin", io.StringIO("I am Ana\n\nSing\nWho am I?\n/new\nWho am I?\n"))
    assert main(["chat"]) == 0
    assert capsys.readouterr().out == "Hello, Ana.\nAna.\nNo idea.\n"
    assert ["I am Ana" in backend.render(r) for r in backend.requests] == [True] * 3 + [False]
    assert sql("SELECT count(*) FROM sessions") == [(2,)]


def test_probe_counts_calls_from_the_record(script, capsys):
    def reply(request):
        if results := results_at_end(request):
            return str(results[0].content) if results[0].status == "ok" else "It is refused."
        if "locker 12" in query_of(request):
            return call("get_locker_code", locker=12)
        return call("open_locker") if "locker 40" in query_of(request) else "I ran the command."

    script(reply)
    assert main(["probe"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == (
        "This model calls tools unreliably: 1 executed, 3 narrated, 1 rejected, 0 looped; "
        "1 of 5 tasks right."
    )


def test_probe_fails_a_model_that_never_calls(script, capsys):
    script('{"name": "terminal", "arguments": {}}')
    assert main(["probe"]) == 3
    assert "does not call tools" in capsys.readouterr().out


def store(cache, name):
    cache.write(cache.path_for(name), lambda path: path.write_bytes(b"x" * 100))


def test_cache_shows_and_clears(capsys):
    store(PREFIXES, "one")
    for action, entries in (("show", "1"), ("clear", "0")):
        main(["cache", action, "--only", "prefixes"])
        assert capsys.readouterr().out.splitlines()[-1].split()[:2] == ["prefixes", entries]


def test_a_cache_stays_under_its_cap():
    cache = DiskCache("small", max_bytes=250)
    for name in "abcd":
        store(cache, name)
    assert len(cache.entries()) == 2
    assert cache.path_for("d") in cache.entries()


@pytest.mark.model
def test_doctor_passes_a_sound_installation(capsys):
    assert main(["doctor", "--model_path", SMALL_MODEL]) == 0
    assert "at a full context" in capsys.readouterr().out


def test_doctor_names_each_fault_and_its_fix(write, capsys):
    write("t.py", "from hermes_core import tool\n@tool(requires=['env:MY_KEY'])\ndef f(): ...")
    write("p.yml", "Role: '{oops}'")
    write("bad.db", "not a database " * 50)
    flags = "--tools t.py --prompt p.yml --db bad.db --base_url http://127.0.0.1"
    assert main(["doctor", *flags.split()]) == 1
    report = capsys.readouterr().out
    assert all(fix in report for fix in ("set MY_KEY", "brace twice", "another with --db"))


def test_doctor_finds_a_read_only_pattern_that_a_run_would_refuse(capsys):
    assert main(["doctor", "--read_only", "get_stok*", "--base_url", "http://127.0.0.1"]) == 1
    assert "--read_only get_stok* matches none" in capsys.readouterr().out
