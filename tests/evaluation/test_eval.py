"""`hermes-fc eval`, from the command line to its files."""

import csv
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from scripted import call, query_of, results_at_end

from hermes_fc.cli import main
from hermes_fc.evaluation.statistics import accuracy, compare
from hermes_fc.evaluation.tasks import load_tasks

SUITE = {task.query: task for task in load_tasks(["tuning", "reporting"], "all", None)}
TOOLS = """
import pathlib
from hermes_core import tool

@tool
def count() -> int:
    with open("runs", "a") as file:
        return file.write("x") + file.tell() - 1

@tool(dangerous=True)
def erase() -> None:
    pathlib.Path("erased").touch()
"""


def model_answer(request):
    """Makes a shipped task's expected calls and reads their results out, but only with examples."""
    task, results = SUITE[query_of(request)], results_at_end(request)
    if request.static_messages == 1:
        return "Hm."
    if task.calls and not results:
        return "".join(call(wanted.name, **wanted.arguments) for wanted in task.calls)
    facts = [fact if isinstance(fact, str) else fact[0] for fact in task.facts]
    return str([result.content for result in results] if task.calls else facts)


def rows(folder="eval-results"):
    return [json.loads(line) for line in Path(folder, "results.jsonl").read_text().splitlines()]


def test_the_suite_has_two_even_halves_whose_facts_come_from_the_tools(script):
    script(model_answer)
    assert main(["eval", "--num_fewshot", "1", "--assist", "none"]) == 0
    assert Counter(row["verdict"] for row in rows()) == {"right": 48}
    assert set(Counter((r["task"].split("_")[0], r["category"]) for r in rows()).values()) == {4}


def test_a_grid_gives_a_table_files_and_a_plot(script, capsys):
    script(model_answer)
    assert (
        main(
            ["eval", "--data", "tuning", "--num_fewshot", "0", "3", "--no_grammar", "--assist=none"]
        )
        == 0
    )
    shown = capsys.readouterr().out
    *_, first, second, _, conclusion, _ = shown.splitlines()
    assert conclusion.startswith("num_fewshot=3 is best, with 24/24 right")
    assert first.split()[:5] == ["num_fewshot=0", "0/24", "0%", "[0,", "14]"]
    assert "16 no call, 8 wrong answer" in shown
    assert second.split()[1:8] == ["24/24", "100%", "[86,", "100]", "0", "0", "+100"]
    assert "data:image/png;base64," in Path("eval-results/report.html").read_text()
    manifest = json.loads(Path("eval-results/experiment.json").read_text())
    assert (manifest["format"], len(manifest["tasks"])) == (2, 24)
    assert manifest["cells"][1]["settings"]["grammar"] is False


def test_a_killed_and_resumed_run_equals_an_unbroken_one(script):
    def results(folder):
        assert main(["eval", "--data", "tuning", "--num_fewshot", "0", "1", "--out", folder]) == 0
        return re.sub(r'"seconds": [\d.]+', "", json.dumps(rows(folder)))

    whole = script(model_answer)
    unbroken = results("unbroken")
    script(*[model_answer] * 31, KeyboardInterrupt())
    assert main(["eval", "--data", "tuning", "--num_fewshot", "0", "1", "--out", "broken"]) == 130
    with Path("broken/journal.jsonl").open("a") as journal:
        journal.write('{"format": 1, "key": "cut off')
    rest = script(model_answer)
    assert results("broken") == unbroken
    assert len(rest.requests) <= len(whole.requests) - 30


def test_a_changed_prompt_is_run_again(script, write):
    backend = script("Hm.", identity="weights")
    for role in ("One.", "One.", "Two."):
        write("p.yml", f"Role: {role}")
        main(["eval", "--data", "tuning", "--limit", "1", "--prompt", "p.yml"])
    assert len(backend.requests) == 2


def test_an_experiment_file_with_tool_and_json_tasks(script, write):
    write("lab/tools.py", TOOLS)
    write(
        "lab/tasks.yml",
        "- {query: Count., calls: [{name: count}]}\n"
        "- {query: A pet., schema: {required: [legs]}, facts: [4]}",
    )
    write("lab/try.yml", "data: tasks.yml\ntools: tools.py\nin_place: true\ngrid: {seed: [1, 2]}")
    script(
        lambda request: (
            '{"legs": 4}'
            if request.constraint.json_schema or results_at_end(request)
            else call("count")
        )
    )
    assert main(["eval", "lab/try.yml"]) == 0
    assert [(row["cell"], row["verdict"]) for row in rows()] == [
        (f"seed={seed}", "right") for seed in (1, 1, 2, 2)
    ]


def test_replay_repeats_results_and_dangerous_tools_stay_behind_approval(script, write):
    write("tools.py", TOOLS)
    write("tasks.yml", "- {query: Count., facts: [1]}")
    script(lambda request: "1" if results_at_end(request) else call("count") + call("erase"))
    for flag in ("--record", "--replay"):
        flags = ["--tools", "tools.py", "--in_place", flag, "tape", "--out", flag[2:]]
        main(["eval", "--data", "tasks.yml", *flags])
        counted, erased = rows(flag[2:])[0]["calls"]
        assert (counted["result"], erased["status"]) == (1, "denied")
    assert Path("runs").read_text() == "x"
    assert not Path("erased").exists()


def test_model_text_stays_text_in_the_page_and_the_spreadsheet(script):
    script("=1+1 <script>alert(1)</script>")
    main(["eval", "--data", "tuning", "--limit", "1"])
    page = Path("eval-results/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    with Path("eval-results/results.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["answer"].startswith("'=1+1")


def test_intervals_match_published_values():
    wilson = accuracy([True] * 81 + [False] * 182)  # Newcombe's first example (1998)
    assert (wilson.low, wilson.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    first = [True] * 53 + [False] * 16 + [True] * 8 + [False] * 9
    second = [True] * 69 + [False] * 17
    assert compare(first, second)[1] == pytest.approx(0.1516, abs=1e-4)  # Agresti and Min's (2005)


def test_the_interval_leaves_out_zero_just_when_p_is_small():
    dice = random.Random(0)
    for _ in range(40):
        count, seeds, comparisons = (
            dice.randrange(1, 30),
            dice.choice([1, 1, 3]),
            dice.choice([1, 4]),
        )
        first, second = (
            [sum(dice.random() < chance for _ in range(seeds)) / seeds for _ in range(count)]
            for chance in (dice.random(), dice.random())
        )
        difference, p_value = compare(first, second, comparisons)
        assert (difference.low > 0 or difference.high < 0) == (p_value < 0.05)
        assert -1 <= difference.low <= difference.value <= difference.high <= 1
    difference, p_value = compare([0] * 4 + [1] * 4, [1] * 8)
    assert (difference.low < 0, p_value) == (True, pytest.approx(0.125))
