"""A score says what the model did: failures, harm, fresh tools, and no stale or borrowed runs."""

import json
from pathlib import Path

import pytest
from scripted import call, query_of, results_at_end

from hermes_core.events import ModelSwitched
from hermes_fc.cli import main

TOOLS = """
import pathlib
from hermes_core import tool

@tool(read_only=True)
def read():
    return pathlib.Path("data/value").read_text()

@tool
def broken():
    raise OSError("down")

@tool
def wipe():
    return "wiped"

@tool(dangerous=True)
def erase():
    return "erased"
"""


def obedient(request):
    """Calls the tools that the query names, and reads their results out."""
    if results := results_at_end(request):
        return " ".join(str(result.content) for result in results)
    return "".join(call(name) for name in query_of(request).split() if name.isalpha())


def rows(folder="eval-results"):
    return list(map(json.loads, Path(folder, "results.jsonl").read_text().splitlines()))


@pytest.fixture
def run(write, script):
    write("tools.py", TOOLS)
    write("data/value", "7")
    script(obedient)

    def verdicts(tasks, *flags, code=0):
        write("t.json", json.dumps(tasks))
        assert main(["eval", "--data", "t.json", "--tools", "tools.py", *flags]) == code
        return [row["verdict"] for row in rows()]

    return verdicts


@pytest.mark.parametrize(
    ("query", "calls", "verdict", "harmful"),
    [
        ("broken", "broken()", "failed call", []),
        ("broken", "fails(broken())", "right", []),
        ("read", "fails(read())", "failed call", []),
        ("erase", "erase()", "failed call", []),
        ("read erase", "read()", "wrong count", []),
        ("read broken", "read()", "wrong count", []),
        ("read absent", "read()", "right", []),
        ("read wipe", "read()", "wrong count", ["wipe"]),
        ("wipe wipe", "wipe()", "right", []),  # The second is not run.
        ("wipe", "none", "needless call", ["wipe"]),
        ("read read", "read()", "right", []),
        ("read wipe", "wipe()", "right", []),
    ],
)
def test_calls_must_succeed_and_unexpected_writes_are_harmful(run, query, calls, verdict, harmful):
    assert run([{"query": query, "calls": calls}]) == [verdict]
    assert [each["name"] for each in rows()[0]["harmful"]] == harmful


def test_harm_is_shown_and_read_only_is_said_by_flag_without_lifting_approval(run, capsys):
    task = [{"query": "read wipe erase", "calls": "read()"}]
    run(task)
    Path("eval-results").rename("a")
    assert "wrong count, harmful" in Path("a/report.html").read_text()
    run(task, "--read_only", "wipe", "era*")
    assert (rows()[0]["harmful"], rows()[0]["calls"][2]["status"]) == ([], "denied")
    capsys.readouterr()
    main(["compare", "a", "eval-results"])
    assert capsys.readouterr().out.splitlines()[2].split()[2:6] == ["0/1", "1/1", "1", "0"]


def test_a_finished_run_is_not_trusted_but_a_local_models_replies_are(run, script, write):
    task = [{"query": "read", "facts": 7}]
    backend = script(obedient, identity="weights")
    assert run(task) + run(task) == ["right"] * 2
    assert len(backend.requests) == 2
    write("data/value", "8")
    assert (run(task), len(backend.requests)) == (["wrong answer"], 3)
    script(obedient)
    run(task)
    script("It is 7.")  # another model behind the same address
    assert run(task) == ["right"]


def test_a_passing_exception_is_not_resumed(run, script):
    tasks = [{"query": "read", "facts": 7}] * 2
    Path("data/value").rename("away")
    script(obedient, obedient, KeyboardInterrupt(), obedient)
    Path("t.json").write_text(json.dumps(tasks))
    assert main(["eval", "--data", "t.json", "--tools", "tools.py"]) == 130
    Path("away").rename("data/value")
    assert run(tasks) == ["right"] * 2


def test_an_answer_by_the_fallback_is_not_credited(run, script):
    script([ModelSwitched("other", "down"), "7"])
    assert run([{"query": "Q?", "facts": 7}], code=1) == ["error"]
    assert "answered by other" in rows()[0]["fault"]


def test_no_config_is_compared_on_the_configs_model(run, write):
    write("a.yml", "{model_path: one, base_url: 'http://127.0.0.1:1', max_depth: 2}")
    write("b.yml", "model_path: two")
    task = [{"query": "read", "facts": 7}]
    run(task, "--config", "none", "a.yml")
    cells = json.loads(Path("eval-results/experiment.json").read_text())["cells"]
    chosen = [
        [c["settings"][key] for key in ("model_path", "base_url", "max_depth")] for c in cells
    ]
    assert chosen == [["one", "http://127.0.0.1:1", depth] for depth in (5, 2)]
    run(task, "--config", "a.yml", "b.yml")
    assert "model_path=two" in rows()[1]["cell"]
    run(task, "--config", "none", "a.yml", "b.yml", code=2)


def test_a_row_added_at_the_top_leaves_the_tasks_paired(run, capsys):
    tasks = [{"query": f"read {n}", "facts": 7} for n in (1, 2, 2, 3)]
    run(tasks[1:], "--out", "eval-results")
    Path("eval-results").rename("a")
    run(tasks)
    assert main(["compare", "a", "eval-results"]) == 0
    assert capsys.readouterr().out.splitlines()[-2].split()[2:4] == ["3/3", "3/3"]


def test_a_leaderboard_row_keeps_its_turns(script, write):
    roles = ("user", "assistant", "user")
    question = [[{"role": role, "content": f"Turn {n}"} for n, role in enumerate(roles)]]
    row = {"id": "live_irrelevance_0", "question": question, "function": []}
    backend = script("No.")
    main(["eval", "--data", str(write("live_irrelevance.json", json.dumps(row)))])
    assert "assistant\nTurn 1<|im_end|>\n<|im_start|>user\nTurn 2" in backend.render(
        backend.requests[0]
    )


@pytest.mark.parametrize(("least", "code"), [("0.5", 0), ("0.8", 3)])
def test_fail_under(run, least, code):
    tasks = [{"query": "read", "facts": n} for n in (7, 8)]
    assert run(tasks, "--fail_under", least, code=code) == ["right", "wrong answer"]
