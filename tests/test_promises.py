"""What was released keeps working.

d3daa50, d90450b, ebedcd0 and a466b10 wrote data/release_1 to 4.
"""

import argparse
import inspect
import json
import pkgutil
import shutil
from pathlib import Path

import pytest
from conftest import ROOT
from scripted import Scripted, call, query_of, results_at_end

import functioncall
import jsonmode
from functioncall import Agent
from hermes_core.events import ignore
from hermes_core.results import EXIT_CODES
from hermes_core.settings import Settings
from hermes_fc.cli import main
from hermes_fc.evaluation.journal import read_lines
from hermes_fc.server.app import create_app
from hermes_fc.server.completer import Completer

RELEASES = [ROOT / "tests/data" / f"release_{number}" for number in (1, 2, 3, 4)]
SURFACES = [json.loads((release / "surface.json").read_text()) for release in RELEASES]
NEW_COLUMNS = {"kind": None, "context": None, "note": None, "may_write": None}


def surface(part):
    return [item for each in SURFACES for item in each[part].items()]


@pytest.fixture
def unpack(tmp_path):
    def copy(number):
        shutil.copytree(RELEASES[number - 1], tmp_path, dirs_exist_ok=True)
        return list(map(json.loads, Path("exported.jsonl").read_text().splitlines()))

    return copy


@pytest.mark.parametrize(("command", "flags"), surface("flags"))
def test_the_flags(command, flags, monkeypatch):
    parsers = []
    monkeypatch.setattr(argparse.ArgumentParser, "print_help", lambda self: parsers.append(self))
    module, *words = command.split()
    with pytest.raises(SystemExit):
        pkgutil.resolve_name(f"{module}.main")([*words, "--help"])
    assert parsers[0]._option_string_actions.keys() >= set(flags)
    assert parsers[0].format_help()


@pytest.mark.parametrize(("name", "released"), surface("names"))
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
    assert app.openapi()["paths"].keys() >= set(SURFACES[0]["routes"])
    assert Settings.model_fields.keys() >= {name for each in SURFACES for name in each["settings"]}
    assert EXIT_CODES.items() >= SURFACES[0]["exit_codes"].items()


@pytest.mark.parametrize(
    ("release", "words"), [(1, ["walr", "天气"]), (2, ["Item"]), (3, ["offers"]), (4, ["Cancel"])]
)
def test_a_record_opens_whole_and_is_searched(unpack, capsys, release, words):
    sessions = unpack(release)
    ids = [session["id"] for session in sessions]
    assert main(["sessions", "--db", "sessions.db", "export", *ids]) == 0
    for session in sessions:
        session["messages"] = [NEW_COLUMNS | each for each in session["messages"]]
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == sessions
    for action in (["show", *ids], ["list"], *(["search", word] for word in words)):
        assert main(["sessions", "--db", "sessions.db", *action]) == 0
        assert ids[0] in capsys.readouterr().out


@pytest.mark.parametrize("release", [1, 2, 3, 4])
def test_each_session_resumes(unpack, script, release):
    moved_files = {
        1: [],
        2: ["--tools", "tools.py", "--fewshot_file", "best.yml"],
        3: ["--tools", "shop.py"],
        4: ["--tools", "shop.py"],
    }
    for session in unpack(release):
        backend = script("Still here.")
        flags = ["--db", "sessions.db", "--resume", session["id"], *moved_files[release]]
        assert functioncall.main([*flags, "--max_context", "8192"]) == 0
        contents = [message.content for message in backend.requests[0].messages]
        assert all(message["content"] in contents for message in session["messages"])


def test_an_experiment_repeats_and_compares(unpack, script, capsys):
    unpack(1)
    script("Austen and Joyce.")
    assert main(["eval", "experiment/experiment.json"]) == 0
    assert main(["compare", "experiment", "eval-results"]) == 0
    assert capsys.readouterr().out.endswith("gains t_1.\n")
    old = Path("experiment/results.jsonl").read_bytes()
    assert main(["eval", "experiment/experiment.json", "--out", "experiment"]) == 0
    assert Path("experiment/earlier-1/results.jsonl").read_bytes() == old


def test_a_profile_a_prompt_and_a_bank_load_after_the_upgrade_step(unpack):
    unpack(1)
    profile = Path("profile.yml")
    profile.write_text(profile.read_text().partition("  doubts:")[0])
    files = {"profile": "profile.yml", "prompt": "prompt.yml", "fewshot_file": "bank.yml"}
    prompt = Agent(backend=Scripted(""), fewshot_style="turns", **files).prompt("Hi")
    for text in ("You work in rounds", '<tool_call>[{"name": "find_hive"'):
        assert text in prompt


def test_an_old_experiment_keeps_its_verdicts_and_says_under_which_rules(unpack, script, capsys):
    unpack(2)
    script(
        lambda request: (
            "14" if results_at_end(request) else call("price", code=f"K-{query_of(request)[5:]}")
        )
    )
    assert main(["eval", "experiment/experiment.json", "--fewshot_file", "best.yml"]) == 0
    capsys.readouterr()
    assert main(["compare", "experiment", "experiment"]) == 0
    assert "2/2          2/2          not counted    not counted    1 " in capsys.readouterr().out
    assert main(["compare", "experiment", "eval-results"]) == 0
    assert "A was scored under rules 1 and B under rules" in capsys.readouterr().out


def test_an_experiment_under_the_second_rules_and_its_recording(unpack, script, capsys):
    unpack(3)
    look, cancel = call("price", code="K-2"), call("cancel_order", order_id="A-1")
    calls = {"Price of K-2?": look, "Cancel order A-1.": look + cancel}
    script(lambda request: "14" if results_at_end(request) else calls.get(query_of(request), "No."))
    old = Path("experiment/results.jsonl").read_bytes()
    repeat = ["eval", "experiment/experiment.json", "--replay", "calls.jsonl"]
    assert main([*repeat, "--out", "experiment"]) == 0
    assert Path("experiment/earlier-1/results.jsonl").read_bytes() == old
    capsys.readouterr()
    assert main(["compare", "experiment/earlier-1", "experiment"]) == 0
    shown = capsys.readouterr().out
    assert shown.splitlines()[2].split()[2:7] == ["1/3", "3/3", "1", "0", "2/4"]
    assert "A was scored under rules 2 and B under rules 4" in shown


def test_an_experiment_with_seeds_under_the_third_rules_and_a_config(unpack, script, capsys):
    unpack(4)
    script("No.")
    old = Path("experiment/results.jsonl").read_bytes()
    assert main(["eval", "experiment/experiment.json", "--out", "experiment"]) == 0
    assert "has changed" not in capsys.readouterr().err
    assert Path("experiment/earlier-1/results.jsonl").read_bytes() == old
    assert main(["compare", "experiment/earlier-1", "experiment"]) == 0
    line = capsys.readouterr().out.splitlines()[2]
    assert line.split()[:7] == ["defaults", "defaults", "3/3", "1/3", "0", "0", "3/4"]
    assert "K-9" in Agent(config="best.yml").prompt("Hi")


def test_a_config_and_its_tuning_journal_open_whole(unpack, script):
    unpack(2)
    script("No idea.")
    prompt = Agent(config="best.yml").prompt("Hi")
    assert all(f"Item {number}" in prompt for number in (1, 2, 4, 5))
    old = Path("best.journal.jsonl").read_bytes()
    assert len(list(read_lines(Path("best.journal.jsonl")))) == old.count(b"\n")
    assert main(["tune", "--data", "tasks.csv", "--tools", "tools.py"]) == 0
    assert Path("best.journal.jsonl").read_bytes().startswith(old)
    assert Path("best.yml.bak").read_bytes() == (RELEASES[1] / "best.yml").read_bytes()


def test_a_config_that_names_plan_opens_whole(unpack, script):
    unpack(3)
    script(call("price", code="K-9"), "It costs 63.")
    agent = Agent(config="best.yml")
    assert all(f"Item {number}" in agent.prompt("Hi") for number in range(1, 7))
    assert functioncall.main(["--config", "best.yml", "--query", "The price of K-9?"]) == 0


@pytest.mark.parametrize(
    ("release", "query", "failed"),
    [(2, "Book: {blurb}", 1), *((release, "Extract the book: {blurb}", 2) for release in (3, 4))],
)
def test_json_modes_rows_resume(unpack, script, release, query, failed):
    unpack(release)
    Path("books.csv").write_text(Path("books.csv").read_text().replace("3,\n", "3,No idea.\n"))
    old, backend = Path("books.jsonl").read_text().splitlines(), script('{"title": "No idea"}')
    flags = ["--input", "books.csv", "--schema", "book.json", "--output", "books.jsonl"]
    assert jsonmode.main([*flags, "--query", query]) == 0
    new = Path("books.jsonl").read_text().splitlines()
    assert json.loads(new.pop(failed))["output"] == {"title": "No idea"}
    assert (new, len(backend.requests)) == (old[:failed] + old[failed + 1 :], 1)
