"""`hermes-fc tune`, on scripted models whose weaknesses are known."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from scripted import call, query_of, results_at_end

import hermes_fc
from functioncall import Agent
from hermes_core.messages import Assistant
from hermes_fc.cli import main
from hermes_fc.evaluation.tasks import load_tasks
from hermes_fc.tuning import trials

TOOLS = """
from hermes_core import tool

@tool
def price(code: str) -> int:
    return int(code[2:]) * 7
"""
TASKS = "query,calls,facts\n" + "".join(
    f"Item {n},price(code='K-{n}'),{7 * n}\n" for n in range(12)
)
# The scripted models make up codes, which the guard would hold back.
TUNE = ["tune", "--data", "tasks.csv", "--tools", "tools.py", "--guard", "off"]


def learner(request):
    """Knows how a code is written only from an example."""
    assert query_of(request) not in request.examples
    if results := results_at_end(request):
        return f"It costs {results[0].content}."
    is_taught = any(isinstance(m, Assistant) and m.calls for m in request.messages)
    return call("price", code=f"K-{query_of(request)[5:]}") if is_taught else "No idea."


@pytest.fixture(autouse=True)
def files(write):
    write("tools.py", TOOLS)
    write("tasks.csv", TASKS)


def test_the_gain_is_told_and_the_config_can_be_moved(script, capsys, write):
    script(learner)
    assert main(TUNE) == 0
    assert (
        "On 12 tasks, none of which saw its own example:\n  0 right and 0 harmful with no ex"
        in capsys.readouterr().out
    )
    write("elsewhere/tools.py", Path("tools.py").read_text())
    Path("tools.py").unlink()
    config = shutil.move("best.yml", "elsewhere")
    assert Agent(config=config).run("Item 50").answer == "It costs 350."
    assert yaml.safe_load(Path(config).read_text())["examples"][0]["answer"].startswith("It costs")
    assert main(["eval", "--data", "tasks.csv", "--config", "none", config]) == 0
    assert "12/12" in capsys.readouterr().out.splitlines()[-2]


def test_an_interrupted_search_resumes_to_the_same_config(script):
    whole = script(learner)
    assert main([*TUNE, "--out", "whole.yml"]) == 0
    script(*[learner] * 20, KeyboardInterrupt())
    assert main(TUNE) == 130
    assert len(yaml.safe_load(Path("best.yml").read_text())["examples"]) == 12
    rest = script(learner)
    assert main(TUNE) == 0
    assert Path("best.yml").read_text() == Path("whole.yml").read_text()
    assert len(rest.requests) <= len(whole.requests) - 19


@pytest.mark.parametrize(("budget", "runs", "examples"), [(1, 0, 12), (20, 18, 0), (40, 36, 0)])
def test_it_keeps_to_its_budget_and_saves_the_shorter_prompt_on_a_tie(
    script, budget, runs, examples
):
    backend = script("No idea.")
    assert main([*TUNE, "--budget", str(budget)]) == 0
    assert len(backend.requests) == runs
    assert len(yaml.safe_load(Path("best.yml").read_text())["examples"]) == examples


def test_it_keeps_to_its_minutes(script, monkeypatch):
    backend = script("No idea.")
    monkeypatch.setattr(
        trials, "time", SimpleNamespace(monotonic=lambda: 10 * len(backend.requests))
    )
    assert main([*TUNE, "--minutes", "5"]) == 0
    assert 15 < len(backend.requests) <= 30


def test_tasks_with_only_facts_learn_from_runs_that_were_right(script, write):
    write("tasks.csv", "query,facts\n" + "".join(f"Item {n},{7 * n}\n" for n in range(12)))

    def lucky(request):
        if request.constraint.json_schema:  # It finds nothing to explore.
            return "[]"
        number = int(query_of(request)[5:])
        is_lucky = number % 3 == 0 and not results_at_end(request)
        return call("price", code=f"K-{number}") if is_lucky else learner(request)

    script(lucky)
    # A run that rests on a guessed code would teach nothing.
    assert main([*TUNE, "--read_only", "price", "--instructions", "Codes: K-3, K-6, K-9"]) == 0
    assert Agent(config="best.yml").run("Item 50").answer == "It costs 350."


def test_json_mode_is_tuned_in_the_same_way(script, write):
    write("s.json", '{"type": "object"}')
    rows = [json.dumps({"query": f"Item {n}", "expected": {"unit": "g"}}) for n in range(6)]
    script(lambda request: '{"unit": "g"}' if request.examples else '{"unit": "grams"}')
    assert main(["tune", "--data", str(write("t.jsonl", "\n".join(rows))), "--schema=s.json"]) == 0
    config = yaml.safe_load(Path("best.yml").read_text())
    assert (config["schema"], config["examples"][0]["answer"]) == ("s.json", {"unit": "g"})


def test_fields_that_a_task_leaves_open_come_from_the_models_own_json(script, write):
    write("s.json", '{"type": "object", "required": ["name", "unit"]}')
    rows = [json.dumps({"query": f"Item {n}", "expected": {"unit": "g"}}) for n in range(6)]
    script(lambda r: json.dumps({"name": "nail", "unit": "g" if r.examples else "grams"}))
    assert main(["tune", "--data", str(write("t.jsonl", "\n".join(rows))), "--schema=s.json"]) == 0
    examples = yaml.safe_load(Path("best.yml").read_text())["examples"]
    assert examples[0]["answer"] == {"name": "nail", "unit": "g"}


def test_later_turns_are_taught_too_and_no_edited_config_is_lost(script, write):
    turn = "query: Item {0}, calls: price(code='K-{0}')"
    tasks = (f"- {{{turn.format(n)}, then: [{{{turn.format(n + 50)}}}]}}\n" for n in range(6))
    flags = [*TUNE, "--data", str(write("t.yml", "".join(tasks)))]
    script(learner)
    for edit in ("# mine", "# mine too"):
        write("best.yml", edit)
        assert main(flags) == 0
    assert [Path(f"best.yml.bak{n}").read_text() for n in ("", 1)] == ["# mine", "# mine too"]
    (later,) = yaml.safe_load(Path("best.yml").read_text())["examples"][0]["then"]
    assert later["rounds"][0][0]["result"] >= 350


def test_a_gap_in_a_recording_makes_no_example(script, write):
    script(learner)
    assert main([*TUNE, "--replay", str(write("tape", ""))]) == 0
    assert "recording" not in Path("best.yml").read_text()


@pytest.mark.parametrize("flags", [["--query", "Hi"], ["--limit", "5"], ["--out", "tools.py"]])
def test_a_search_that_cannot_work_is_refused(script, flags):
    backend = script("")
    assert (main([*TUNE, *flags]), backend.requests) == (2, [])


def test_the_suites_facts_come_from_its_tools(script, capsys):
    tasks = {task.query: task for task in load_tasks(["train", "test"], "all", None)}

    def perfect(request):
        task, results = tasks[query_of(request)], results_at_end(request)
        if task.calls and not results:
            return "".join(call(each.name, **each.arguments) for each in task.calls)
        return json.dumps(task.expected or [r.content for r in results] or task.facts)

    script(perfect)
    assert main(["eval", "--data", "train", "test", "--read_only", "*", "--assist", "none"]) == 0
    assert "100/100" in capsys.readouterr().out


def test_a_budget_too_small_to_measure_is_named(script, capsys):
    script(learner)
    assert main([*TUNE, "--budget", "1"]) == 0
    assert "not measured: too few runs fit in --budget" in capsys.readouterr().out


def test_a_tool_that_always_raises_gives_no_gain_and_no_example(script, write, capsys):
    write("tools.py", TOOLS.replace("return int", "return 1 / 0 * int"))
    write("tasks.csv", "".join(line.rpartition(",")[0] + "\n" for line in TASKS.splitlines()))
    script(learner)
    assert main(TUNE) == 0
    assert "not measured: there are no examples" in capsys.readouterr().out
    assert yaml.safe_load(Path("best.yml").read_text())["examples"] == []


def test_an_empty_reply_counts_against_a_candidate(script):
    tasks = [{"query": f"Item {n}", "calls": f"price(code='K-{n}')"} for n in range(12)]
    script(lambda request: learner(request) if request.examples else "")
    tuned = hermes_fc.tune(tasks, tools="tools.py", guard="off")
    assert tuned.summary[1] == "  0 right and 0 harmful with no examples"
    assert [row.verdict for row in tuned.rows] == ["no answer"] * 12 + ["right"] * 12
    assert Agent(tools="tools.py", **tuned.options).run("Item 50").answer == "It costs 350."


def test_a_candidate_that_gains_but_does_more_harm_is_not_chosen(script, write, capsys):
    write("tools.py", TOOLS + "@tool\ndef wipe(): ...")

    def careless(request):
        reply = learner(request)
        return reply + call("wipe") * ("<tool_call>" in reply and int(query_of(request)[5:]) % 2)

    script(careless)
    assert main(TUNE) == 0
    assert yaml.safe_load(Path("best.yml").read_text())["examples"] == []
    told = capsys.readouterr().out
    assert '"examples as turns" is ruled out' in told and "is best" not in told


def test_examples_that_clearly_do_worse_are_not_saved(script, write):
    write("tools.py", TOOLS.replace("@tool", "@tool(read_only=True)"))

    def distracted(request):
        if results := results_at_end(request):
            return f"It costs {results[0].content}."
        return "No." if request.examples else call("price", code=f"K-{query_of(request)[5:]}")

    script(distracted)
    assert hermes_fc.tune("tasks.csv", tools="tools.py", budget=12).examples == []


@pytest.mark.parametrize(
    ("untaught", "are_saved"),
    [("Nothing.", False), (call("price", code="?"), True), (call("price"), True)],
)
def test_a_wrong_write_counts_against_examples_only_if_they_brought_it_on(
    script, untaught, are_saved
):
    def erring(request):
        if results := results_at_end(request):
            return f"It costs {results[0].content}."
        number = int(query_of(request)[5:])
        code = f"K-{number}" if number % 2 else f"Q-{number}"
        return call("price", code=code) if request.examples else untaught

    script(erring)
    tuned = hermes_fc.tune("tasks.csv", tools="tools.py", budget=12, guard="off")
    assert bool(tuned.examples) == are_saved
