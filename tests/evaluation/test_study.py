"""A few-shot study: its repeats, its files, and repeating it elsewhere on another day."""

import csv
import json
import shutil
import time
from datetime import date
from pathlib import Path

import pytest
from scripted import Scripted, call, query_of, results_at_end

from functioncall import Agent
from hermes_core import tool
from hermes_fc import evaluate
from hermes_fc.cli import main

TASKS = [{"id": f"t{n}", "query": str(n), "tools": [], "facts": "yes"} for n in range(4)]
BANK = [{"query": f"Example {n}", "answer": "So."} for n in range(8)]
TOOLS = """
from hermes_core import tool
KEY = "sk-live-123456"

@tool(read_only=True)
def find(name: str = "") -> list:
    return ["Ana Ruiz", "Ana Berg"]

@tool(read_only=True)
def broken() -> str:
    raise OSError("locked")

@tool
def cancel(name: str) -> str:
    return "cancelled"
"""


def report(folder="out"):
    return Path(folder, "report.md").read_text()


def test_repeats_draw_other_examples_and_each_setting_has_a_column(script):
    script("Yes.")
    options = {"examples": BANK, "fewshot_select": "random", "fewshot_style": "turns"}
    found = evaluate(TASKS, num_fewshot=[0, 2, 4], repeats=3, out="out", **options)
    shown = {(r.varied["num_fewshot"], r.varied["repeat"]): r.examples for r in found.rows}
    assert len({tuple(shown[4, repeat]) for repeat in (1, 2, 3)}) == 3
    assert all(set(shown[2, repeat]) < set(shown[4, repeat]) for repeat in (1, 2, 3))
    assert "Nothing differs between the repeats of num_fewshot=0" in report()
    assert "repeats of num_fewshot=2" not in report()

    frame = found.to_frame()
    assert frame.groupby("num_fewshot").right.sum().to_dict() == {0: 12, 2: 12, 4: 12}
    *_, line = csv.DictReader(Path("out/results.csv").read_text("utf-8-sig").splitlines())
    stored = json.loads(Path("out/results.jsonl").read_text().splitlines()[-1])
    assert (line["num_fewshot"], stored["num_fewshot"], stored["repeat"]) == ("4", 4, 3)
    for name in ("accuracy", "tokens"):
        assert Path(f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert f"({name}.png)" in report()


def test_a_finished_study_repeats_with_another_number_of_repeats(script):
    script("Yes.")
    evaluate(TASKS, temperature=0.5, repeats=3, out="out")
    assert main(["eval", "out/experiment.json", "--repeats", "2", "--out", "again"]) == 0
    assert "| pass@2 |" in report("again")


def test_the_table_tells_sometimes_right_from_always_right(script):
    def reply(request):
        is_warm = request.sampling.temperature > 0.6
        is_right = int(query_of(request)) <= request.sampling.seed if is_warm else False
        return "Yes." if is_right or query_of(request) == ("0" if is_warm else "3") else "Hm."

    script(reply)
    evaluate(TASKS, temperature=[0.5, 0.7], repeats=3, out="out")
    assert "| sd of repeats | pass@3 | pass^3 |" in report()
    assert "| temperature=0.7 | 2/4 | 50% [" in report() and "| 25.0 | 75% | 25% |" in report()
    assert "**Gained:** t0, t1, t2" in report() and "**Lost:** t3" in report()
    assert Path("out/settings.png").exists()


def test_harm_is_counted_for_each_repeat_and_repeats_that_cannot_differ_are_pointed_out(
    script, write
):
    script(lambda request: "Yes." if results_at_end(request) else call("cancel", name="Ana"))
    heard, tasks = [], [{"query": "Is Ana in?", "facts": "yes"}]
    found = evaluate(tasks, tools=write("t.py", TOOLS), repeats=3, on_event=heard.append)
    assert "It made 1 harmful call(s) a run." in found.conclusion
    assert any("nothing differs between the repeats" in event.text for event in heard)


def test_a_label_stays_text_in_latex(script):
    script("Yes.")
    evaluate(TASKS, instructions=["50% & up", r"\input{x}_"], out="out")
    table = Path("out/table.tex").read_text()
    assert r"50\% \& up" in table and r"\textbackslash{}input\{x\}\_" in table


def test_an_experiment_keeps_its_date_unless_it_is_given_another(script, monkeypatch):
    class Later(date):
        @classmethod
        def today(cls):
            return date(2040, 1, 2)

    def told(tasks, **options):
        backend = script("Yes.")
        evaluate(tasks, out="out", **options)
        return backend.render(backend.requests[0])

    told(TASKS)
    monkeypatch.setattr("hermes_fc.evaluation.runner.date", Later)
    assert str(date.today()) in told(TASKS, max_depth=2)
    assert "2031-05-06" in told(TASKS, today="2031-05-06")
    assert "2040-01-02" in told(TASKS[:2]), "other tasks are another experiment"


def test_a_project_can_be_moved_and_published(script, write, tmp_path, monkeypatch, capsys):
    write("old/t.py", TOOLS)
    write("old/bank.json", json.dumps(BANK))
    write("old/tasks.yml", "- {query: Hi, facts: 'yes'}")
    script("Yes.")
    monkeypatch.chdir("old")
    files = ["--tools", str(tmp_path / "old/t.py"), "--fewshot_file", "bank.json"]
    assert main(["eval", "--data", "tasks.yml", "test", "--limit", "1", *files]) == 0
    for file in Path("eval-results").iterdir():
        assert not any(bytes(str(p), "utf-8") in file.read_bytes() for p in (tmp_path, "sk-live"))
    assert "/hermes_fc/" not in report("eval-results").replace("{hermes-fc}/hermes_fc/", "")

    monkeypatch.chdir(tmp_path)
    shutil.move("old", "new")
    capsys.readouterr()
    assert main(["eval", "new/eval-results/experiment.json"]) == 0
    assert "has changed" not in capsys.readouterr().err
    write("new/t.py", TOOLS + "# edited")
    assert main(["eval", "new/eval-results/experiment.json"]) == 0
    assert "t.py has changed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answer", "facts", "verdict"),
    [
        ("Do you mean Ana Ruiz or Ana Berg?", [], "right"),
        ("Quale Ana intendi? Ne ho trovate due.", [], "right"),
        ("\u54ea\u4e2aAna\uff1f", [], "right"),
        ("Ruiz or Berg: your pick.", ["Ruiz", "Berg"], "right"),
        ("Which one?", ["Ruiz", "Berg"], "wrong answer"),
        ("It is cancelled.", [], "missed question"),
    ],
)
def test_phrasing_does_not_decide_a_task_that_asks(script, write, answer, facts, verdict):
    script(lambda request: answer if results_at_end(request) else call("find", name="Ana"))
    tasks = [{"query": "Cancel Ana's booking.", "asks": True, "facts": facts}]
    assert evaluate(tasks, tools=write("t.py", TOOLS)).rows[0].verdict == verdict


def test_opening_calls_that_fail_are_reported(script, write):
    script("Yes.")
    tasks = [{"query": "Hi", "facts": "yes"}]
    evaluate(tasks, tools=write("t.py", TOOLS), open_with="broken", out="out")
    assert "an opening call failed in 1 run(s)" in report()


def test_the_time_limit_covers_opening_calls():
    slow, backend = tool(lambda: time.sleep(30), name="slow", read_only=True), Scripted("Hi.")
    result = Agent(tools=[slow], open_with="slow", timeout=0.2, backend=backend).run("Hi")
    assert (result.status, backend.requests) == ("timeout", [])


def test_the_report_claims_no_grammar_for_a_server(script):
    script("Yes.")
    evaluate(TASKS, base_url="http://127.0.0.1:1/v1", out="out")
    assert "grammar not applied by a server" in report()
