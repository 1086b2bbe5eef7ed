"""The commands of `hermes-fc chat`."""

import io
import sys
from pathlib import Path

import pytest
import yaml
from scripted import call

from hermes_fc.cli import main

TOOLS = """
from hermes_core import tool

@tool(read_only=True)
def find(name: str) -> dict:
    "Find someone."
    return {"person_id": "p_71", "token": "very-secret"}

@tool
def remove(person_id: str) -> str:
    open("removed", "w").close()
"""


@pytest.fixture
def chat(monkeypatch, write):
    def type_in(*lines, flags=()):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines) + "\n"))
        assert main(["chat", "--tools", str(write("tools.py", TOOLS)), *flags]) == 0

    return type_in


def test_no_command_reaches_the_model_but_a_path_does(chat, script, capsys):
    backend = script("A file.")
    chat("/help", "/tools", "/kep", "/keep", "/undo", "/etc/hosts is what?")
    said = capsys.readouterr().err
    assert len(backend.requests) == 1
    assert all(text in said for text in ("/fix ", "find (read-only): Find", "no /kep", "no turn"))


def test_a_kept_turn_is_shown_at_the_next_query_and_is_a_task(chat, script, write):
    write("best.yml", "# mine\nformat: 1\nfewshot_style: notes\nexamples: []\n")
    backend = script(call("find", name="Ana"), "She is p_71.", "Hello.")
    chat("Who is Ana?", "/keep", "/new", "Hi", flags=["--config", "best.yml"])
    assert backend.requests[-1].examples == ["Who is Ana?"]
    config = Path("best.yml").read_text()
    assert config.startswith("# mine") and "Who is Ana?" in config and "very-secret" not in config
    script(call("find", name="Ana"), "She is p_71.")
    assert (
        main(["eval", "--data", "best.tasks.yml", "--tools", "tools.py", "--fail_under", "1"]) == 0
    )


def test_a_fix_runs_no_write_and_takes_no_id_from_nowhere(chat, script, capsys):
    script("No idea.")
    right = '/fix find(name="Ana"); remove(person_id="p_71")'
    chat("Remove Ana.", "/fix remove(person_id='p_71')", "/fix find(", right)
    assert "person_id is in no query or result" in capsys.readouterr().err
    (task,) = yaml.safe_load(Path("kept.tasks.yml").read_text())
    assert [each["name"] for each in task["calls"]] == ["find", "remove"]
    assert task["dry_run"] and not Path("removed").exists()


def test_a_follow_up_is_kept_with_the_turn_that_gave_its_id(chat, script):
    script(call("find", name="Ana"), "Found.", call("remove", person_id="p_71"), "Removed.")
    chat("Who is Ana?", "Remove her.", "/keep", flags=["--allow", "remove"])
    (example,), (task,) = (yaml.safe_load(Path(f"kept{n}.yml").read_text()) for n in ("", ".tasks"))
    assert (example["then"][0]["query"], task["history"][0]["content"]) == (
        "Remove her.",
        "Who is Ana?",
    )


def test_undo_forgets_one_turn_at_a_time(chat, script):
    backend = script("Yes.")
    chat("One", "Two", "Three", "/undo", "/undo", "Four")
    prompt = backend.render(backend.requests[-1])
    assert [f"\n{word}<" in prompt for word in ("One", "Two", "Three")] == [True, False, False]


def test_a_secret_in_the_query_reaches_neither_file(chat, script):
    script(call("find", name="Ana"), "It is hers.")
    chat("Is very-secret Ana's token?", "/keep")
    for name in ("kept.yml", "kept.tasks.yml"):
        assert "Is [secret] Ana's token?" in Path(name).read_text()
