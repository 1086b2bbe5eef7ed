"""What d3daa50 released keeps working. Its own code wrote the files in data/release_1."""

import argparse
import inspect
import json
import pkgutil
import shutil
from pathlib import Path

import pytest
from conftest import ROOT
from scripted import Scripted

import functioncall
from functioncall import Agent
from hermes_core.events import ignore
from hermes_core.results import EXIT_CODES
from hermes_core.settings import Settings
from hermes_fc.cli import main
from hermes_fc.server.app import create_app
from hermes_fc.server.completer import Completer

RELEASE = ROOT / "tests/data/release_1"
SURFACE = json.loads((RELEASE / "surface.json").read_text())
SESSIONS = list(map(json.loads, (RELEASE / "exported.jsonl").read_text().splitlines()))


@pytest.fixture(autouse=True)
def copy(tmp_path):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_the_flags(command, monkeypatch):
    parsers = []
    monkeypatch.setattr(argparse.ArgumentParser, "print_help", lambda self: parsers.append(self))
    module, *words = command.split()
    with pytest.raises(SystemExit):
        pkgutil.resolve_name(f"{module}.main")([*words, "--help"])
    assert parsers[0]._option_string_actions.keys() >= set(SURFACE["flags"][command])
    assert parsers[0].format_help()


@pytest.mark.parametrize(("name", "released"), SURFACE["names"].items())
def test_the_imports_with_their_arguments_and_fields(name, released):
    found = pkgutil.resolve_name(name)
    if released is None:
        assert issubclass(found, Exception)
        return
    now = inspect.signature(found).parameters
    assert [each for each in now if each in released] == released
    for each in (now[name] for name in now.keys() - set(released)):
        assert each.default is not each.empty or each.kind == each.VAR_KEYWORD
    positional = [name for name in now if now[name].kind < inspect.Parameter.KEYWORD_ONLY]
    assert all(new == old for new, old in zip(positional, released, strict=False))


def test_the_settings_routes_and_exit_codes():
    app = create_app(Completer(Settings(), ignore, Scripted("")), None)
    assert app.openapi()["paths"].keys() >= set(SURFACE["routes"])
    assert Settings.model_fields.keys() >= set(SURFACE["settings"])
    assert EXIT_CODES.items() >= SURFACE["exit_codes"].items()


def test_a_record_opens_whole_and_is_searched(capsys):
    ids = [session["id"] for session in SESSIONS]
    assert main(["sessions", "--db", "sessions.db", "export", *ids]) == 0
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == SESSIONS
    for words in (["show", *ids], ["list"], ["search", "walr"], ["search", "天气"]):
        assert main(["sessions", "--db", "sessions.db", *words]) == 0
        assert ids[0] in capsys.readouterr().out


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session["messages"][0]["content"])
def test_each_session_resumes(script, session):
    backend = script("Still here.")
    assert functioncall.main(["--db", "sessions.db", "--resume", session["id"]]) == 0
    contents = [message.content for message in backend.requests[0].messages]
    assert all(message["content"] in contents for message in session["messages"])


def test_an_experiment_repeats_and_compares(script, capsys):
    script("Austen and Joyce.")
    assert main(["eval", "experiment/experiment.json"]) == 0
    assert main(["compare", "experiment", "eval-results"]) == 0
    assert capsys.readouterr().out.endswith("gains t_1.\n")
    old = Path("experiment/results.jsonl").read_bytes()
    assert main(["eval", "experiment/experiment.json", "--out", "experiment"]) == 0
    assert Path("experiment/earlier-1/results.jsonl").read_bytes() == old


def test_a_profile_a_prompt_and_a_bank_load_after_the_upgrade_step():
    profile = Path("profile.yml")
    profile.write_text(profile.read_text().partition("  doubts:")[0])
    files = {"profile": "profile.yml", "prompt": "prompt.yml", "fewshot_file": "bank.yml"}
    prompt = Agent(backend=Scripted(""), **files).prompt("Hi")
    for text in ("You work in rounds", '<tool_call>[{"name": "find_hive"', "as a sentence."):
        assert text in prompt
