"""The report says which setting won, how that was measured, and what really took place."""

import random
import shlex
from pathlib import Path

import pytest
from scripted import call, query_of, results_at_end

import hermes_fc
from hermes_fc.cli import main
from hermes_fc.evaluation.statistics import ALPHA, p_value, tasks_needed

TOOLS = """
from hermes_core import tool

@tool(read_only=True)
def look() -> str:
    return "seen"

@tool
def cancel(order: str) -> str:
    return "cancelled"
"""


def line_of(page, start):
    return next(line for line in page.splitlines() if line.startswith(start))


@pytest.mark.parametrize(
    ("right", "said"),
    [
        ([9], "The model got 9/20 right (45% [26, 66])."),
        ([5, 5], "No setting is ahead: max_new_tokens=100 and max_new_tokens=101 both got 5/20"),
        ([2, 18], "=101 is best, with 18/20 right (90% [66, 98]): 80 points ahead of max_new_"),
        ([2, 18], "which these tasks can tell from chance (p=3.1e-05)."),
        ([2, 17, 18], "They cannot tell it from 1 of the other settings."),
        ([2, 18, 18], "=101 ties with 1 more for best"),
        ([12, 3, 10], "10 points ahead of max_new_tokens=102, but these 20 tasks cannot tell"),
        ([10, 12], "about 87 such tasks would show it."),
    ],
)
def test_the_conclusion(script, right, said):
    def reply(request):
        is_right = int(query_of(request)) < right[request.sampling.max_new_tokens - 100]
        return "Yes." if is_right else "Hm."

    script(reply)
    tasks = [{"query": str(number), "tools": [], "facts": "yes"} for number in range(20)]
    limits = [100 + number for number in range(len(right))]
    assert said in hermes_fc.evaluate(tasks, max_new_tokens=limits).conclusion


@pytest.mark.parametrize(("gained", "lost", "comparisons"), [(2, 0, 1), (4, 2, 1), (5, 1, 5)])
def test_so_many_tasks_show_the_gap_about_four_times_in_five(gained, lost, comparisons):
    pairs = [(0, 1)] * gained + [(1, 0)] * lost + [(1, 1)] * (12 - gained - lost)
    needed, dice = tasks_needed(*zip(*pairs, strict=True), comparisons), random.Random(0)
    samples = (zip(*dice.choices(pairs, k=needed), strict=True) for _ in range(60))
    assert 42 <= sum(p_value(*sample, comparisons) < ALPHA for sample in samples) <= 57


def test_the_terminal_and_both_reports_agree_and_the_command_repeats_it(script, write, capsys):
    write("tools.py", TOOLS)
    write("t.yml", "- {query: 'Look | <b>now</b>', calls: look()}")
    script(lambda r: "Seen." if results_at_end(r) else call("look"), identity=f"[{'a1' * 20}]")
    flags = ["--data", "t.yml", "--tools", "tools.py", "--instructions", "Be *brief*", "<a|b>"]
    assert main(["eval", *flags, "--allow", "cancel", "--out", "my run"]) == 0
    page, text = (Path(f"my run/report.{kind}").read_text() for kind in ("html", "md"))
    conclusion = line_of(capsys.readouterr().out, "No setting is ahead")
    assert conclusion.replace("<a|b>", "&lt;a|b&gt;") in page
    assert text.splitlines()[2].replace("\\", "") == conclusion
    assert "| instructions=\\<a\\|b> | 1/1 |" in text
    for fact in (
        f"revision {'a1' * 20}",
        "assist coach",
        "temperature 0.0",
        "version 4 of",
        "python 3",
    ):
        assert fact in page and fact in text
    command = shlex.split(line_of(text, "- **To repeat it:**").partition(":** ")[2])
    assert command[-4:] == ["--revision", "a1" * 20, "--allow", "cancel"]
    assert main(command[1:]) == 0
    assert conclusion in capsys.readouterr().out


def test_a_treatment_that_did_not_take_place_is_pointed_out(script):
    tasks = [{"query": "Hi", "tools": [], "facts": "Hello"}]
    for reply, count, is_flagged in (("Hello", 0, True), ("<think>So.</think>Hello", 1, False)):
        script(reply)
        hermes_fc.evaluate(tasks, think=[False, True], out="out")
        text = Path("out/report.md").read_text()
        assert f"| think=True | 0 | {count}/1 |" in text
        assert ("think=True asks for reasoning, but only 0 of 1" in text) is is_flagged


def test_the_runners_words_and_held_calls_are_counted(script, write):
    tasks, tools = [{"query": "Cancel my order.", "calls": "none"}], write("tools.py", TOOLS)
    counts = []
    for replies in (["Hello."], ["", "Hello."], [call("cancel", order="A-17"), "Hello."]):
        script(*replies)
        (row,) = hermes_fc.evaluate(tasks, tools=tools, assist="repair").rows
        counts.append([row.treatment[name] for name in ("replies", "runner_spoke", "held_back")])
    assert counts == [[1, 0, 0], [2, 1, 0], [2, 0, 1]]


@pytest.mark.parametrize(("concurrency", "is_timed"), [(1, True), (2, False)])
def test_seconds_are_shown_only_where_tasks_ran_alone(script, concurrency, is_timed):
    script("Hello")
    tasks = [{"query": "Hi", "tools": [], "facts": "Hello"}]
    hermes_fc.evaluate(tasks, max_depth=[1, 2], concurrency=concurrency, out="out")
    assert Path("out/time.png").exists() is is_timed
    assert ("| seconds |" in Path("out/report.md").read_text()) is is_timed
