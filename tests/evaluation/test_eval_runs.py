"""Scores are never stale, one bad task spoils no other, and every verdict can be explained."""

import json
import os
import re
import signal
import threading
from pathlib import Path

import openpyxl
import pytest
from scripted import call, query_of, results_at_end

import hermes_fc
from functioncall import Agent
from hermes_core.errors import RefusedError, ServerUnavailableError, TurnTimeoutError
from hermes_core.messages import ToolCall, is_query
from hermes_core.terminal.console import Console
from hermes_fc.cli import main
from hermes_fc.evaluation.statistics import compare

TOOLS = """
from hermes_core import tool

@tool
def count() -> int:
    from loose import stepping
    counted.append(1)
    return len(counted) * stepping.STEP

@tool(dangerous=True)
def erase() -> int:
    return 1

counted = []
"""


def obedient(request):
    """Calls the tool that the query names, and reads its result out."""
    results = results_at_end(request)
    return str(results[0].content) if results else call(query_of(request))


@pytest.fixture
def run(write):
    write("tools.py", TOOLS)
    write("loose/stepping.py", "STEP = 1")

    def verdicts(tasks, *flags, code=0):
        write("t.yml", tasks)
        assert main(["eval", "--data", "t.yml", "--tools", "tools.py", *flags]) == code
        return [row["verdict"] for row in rows()]

    return verdicts


def rows():
    return list(map(json.loads, Path("eval-results/results.jsonl").read_text().splitlines()))


COUNT, ERASE = "- {query: count, calls: count, facts: 1}\n", "- {query: erase, calls: erase}\n"


def test_a_changed_approval_import_or_model_is_run_again(script, run, write):
    backend = script(obedient, identity="weights")
    assert run(ERASE) == ["failed call"]
    assert run(ERASE, "--allow", "erase") == run(COUNT) == ["right"]
    asked = len(backend.requests)
    assert (run(COUNT), len(backend.requests)) == (["right"], asked)
    backend.identity = "a new revision"
    assert (run(COUNT), len(backend.requests)) == (["right"], asked + 2)
    write("loose/stepping.py", "STEP = 20")
    assert run(COUNT) == ["wrong answer"]


def test_a_timeout_and_a_gap_in_a_recording_are_not_kept(script, run, write):
    script(TurnTimeoutError("late"), obedient)
    assert run(COUNT) + run(COUNT) == ["error", "right"]
    write("new/tape", "")
    assert run(COUNT, "--replay", "new/tape", code=1) == ["error"]
    for _ in range(2):
        Path("new/tape").unlink()
        Path("new").rmdir()
        assert run(COUNT, "--record", "new/tape") == run(COUNT, "--replay", "new/tape") == ["right"]


def test_long_and_refused_tasks_spoil_no_other(script, run, capsys):
    script(lambda request: RefusedError("400") if query_of(request) == "bad" else obedient(request))
    tasks = f"- {{query: {'x' * 40_000}, facts: 1}}\n" + "- {query: bad, facts: 1}\n" * 3 + COUNT
    assert run(tasks, code=1) == ["error"] * 4 + ["right"]
    assert "task t_0: the prompt needs" in capsys.readouterr().err


def test_a_server_that_is_down_stops_the_run(script, write):
    backend = script(ServerUnavailableError("down"))
    assert main(["eval", "--data", "tuning"]) == 1
    assert len(backend.requests) == 3


def test_ctrl_c_ends_the_tasks_that_are_in_flight(script):
    waiting = threading.Barrier(4, lambda: os.kill(os.getpid(), signal.SIGINT))
    ended = threading.Semaphore(0)

    def hang(request):
        waiting.wait()
        try:
            while not threading.Event().wait(0.01):
                request.cancel.check()
        finally:
            ended.release()

    script(hang)
    assert main(["eval", "--data", "tuning", "--concurrency", "4"]) == 130
    assert all(ended.acquire(timeout=30) for _ in range(4))


def test_a_batch_asks_for_approval_on_the_main_thread(script, run, monkeypatch):
    asked_on = []
    monkeypatch.setattr("hermes_fc.evaluation.runner.Runner._width", lambda *_: 3)
    monkeypatch.setattr(Console, "approve", lambda *_: not asked_on.append(threading.get_ident()))
    script(obedient)
    assert run(ERASE * 3) == ["right"] * 3
    assert asked_on == [threading.get_ident()] * 3


def test_a_run_is_repeated_from_its_manifest_and_flags_win(script, run, write, capsys):
    script(obedient)
    run(COUNT, "--max_depth", "2", "3")
    before = rows()
    assert main(["eval", "eval-results/experiment.json"]) == 0
    assert [(r["cell"], r["key"]) for r in rows()] == [(r["cell"], r["key"]) for r in before]
    assert main(["eval", "eval-results/experiment.json", "--max_depth", "2"]) == 0
    assert [row["cell"] for row in rows()] == ["defaults"]
    assert "They are now in eval-results/earlier-1" in capsys.readouterr().err
    assert Path("eval-results/earlier-1/results.jsonl").read_text().count("\n") == 2


def test_tools_with_state_are_reset_and_turns_share_a_session(script, run, write):
    write("tools.py", TOOLS + "def before_each_task():\n    counted.clear()\n")
    backend = script(obedient)
    task = COUNT.replace("}", ", then: [{query: count, calls: count(), facts: %d}]}")
    assert run(task % 2 + task % 3, "--concurrency", "4") == ["right", "wrong answer"]
    assert sum(map(is_query, backend.requests[-1].messages)) == 2
    assert (len(rows()[0]["calls"]), rows()[1]["why"]) == (2, ["it lacks 3"])


def test_a_scorer_and_expected_json(script, run, write):
    write("judge.py", "def score(task, result):\n    return 1 / len(task['category']) == 1")
    write("pair.json", '{"type": "object"}')
    script('{"a": 1, "b": 2}')
    tasks = "".join(f"- {{query: Q, category: '{text}'}}\n" for text in ("x", "xx", ""))
    assert run(tasks, "--scorer", "judge.py", code=1) == ["right", "wrong answer", "error"]
    tasks = "- {query: Q, expected: {a: 1}}\n- {query: Q, expected: {a: 2, b: 1}}"
    assert run(tasks, "--schema", "pair.json") == ["right", "wrong answer"]


def test_the_exact_prompts_and_raw_output_are_kept(script, run):
    backend = script(obedient)
    run(COUNT, "--num_fewshot", "2")
    prompt, row = "", rows()[0]
    for exchange, request in zip(row["exchanges"], backend.requests, strict=True):
        prompt = prompt[: exchange["kept"]] + exchange["prompt"]
        assert prompt == backend.render(request)
    assert [each["output"] for each in row["exchanges"]] == [call("count"), "1"]
    assert len(row["examples"]) == 2
    assert all(query in prompt for query in row["examples"])


def test_one_task_is_watched_and_nothing_is_saved(script, run, capsys):
    script(obedient)
    assert len(run(COUNT + ERASE)) == len(run(COUNT + ERASE, "--only", "t_0")) == 2
    shown = capsys.readouterr()
    assert "-> count {}" in shown.err
    assert shown.out.endswith(
        'defaults: right\nexpected: {"calls": [{"name": "count"}], "facts": ["1"]}\n'
    )


def test_seeds_are_pooled_and_experiments_are_paired(script, run, capsys):
    script(lambda request: "1" if request.sampling.seed == 1 else "0")
    run("- {query: count, facts: 1}\n" * 4, "--seed", "1", "2")
    assert re.search(r"pass@2 .*\n.*\ndefaults +2/4 ", capsys.readouterr().out)
    Path("eval-results").rename("a")
    run("- {query: count, facts: 1}\n" * 3, "--seed", "1")
    assert main(["compare", "a", "eval-results"]) == 0
    *_, line, left_out, gains = capsys.readouterr().out.splitlines()
    assert line.split()[2:8] == ["1.5/3", "3/3", "0", "0", "4", "+50"]
    assert left_out.startswith("Left out: 1 ")
    assert gains == "B (defaults) gains t_0, t_1, t_2."
    assert main(["compare", "a", "nowhere"]) == 2


def test_many_comparisons_are_corrected_for_their_number():
    first, second = [0] * 6 + [1] * 30, [1] * 36
    (one, p_one), (ten, p_ten) = (compare(first, second, count) for count in (1, 10))
    assert ten.low < 0 < one.low
    assert (p_one, p_ten) == pytest.approx((2 / 64, 20 / 64))


def test_leaderboard_system_messages_relevance_and_dotted_names(script, write):
    question = [[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Go."}]]
    function = {"name": "hotel.book", "parameters": {"type": "dict", "properties": {}}}
    row = {"id": "live_relevance_0", "question": question, "function": [function]}
    backend = script(lambda request: [ToolCall(request.tools[0]["function"]["name"], {})])
    remote = ["--base_url", "http://127.0.0.1", "--api_mode", "chat_completions"]
    assert (
        main(["eval", "--data", str(write("live_relevance.json", json.dumps(row))), *remote]) == 0
    )
    (request,), (row,) = backend.requests, rows()
    assert (request.messages[1].content, query_of(request)) == ("Be brief.", "Go.")
    assert request.tools[0]["function"]["name"] == "hotel_book"
    assert (row["verdict"], row["calls"][0]["name"]) == ("right", "hotel.book")


def test_a_repeat_keeps_its_labels_works_elsewhere_and_notices_new_examples(
    script, run, write, capsys, monkeypatch
):
    script(obedient)
    write("best.yml", "max_depth: 2\nexamples: [{query: Hi, answer: Hello}]")
    run(COUNT, "--config", "none", "best.yml")
    before = rows()
    write("best.yml", "examples: [{query: Hi, answer: Bye}]")
    monkeypatch.chdir("loose")
    assert main(["eval", "../eval-results/experiment.json"]) == 0
    assert [row["cell"] for row in rows()] == [row["cell"] for row in before]
    assert "best.yml has changed" in capsys.readouterr().err
    assert main(["eval", "../eval-results/experiment.json", "--limit", "1"]) == 2


def test_configs_with_other_tools_are_not_run_on_the_first_ones(script, run, write, capsys):
    script(obedient)
    for name in "ab":
        write(f"{name}/best.yml", "tools: tools.py")
    flags = ["eval", "--data", str(write("t.yml", COUNT)), "--config", "a/best.yml", "b/best.yml"]
    assert main(flags) == 2
    assert "needs tools.py" in capsys.readouterr().err, "the working folder's is another file"
    for name in "ab":
        write(f"{name}/tools.py", TOOLS)
    assert main(flags) == 2
    assert "the configs differ in their tools" in capsys.readouterr().err


def test_what_bears_on_a_score_beside_the_model_is_said(script, run, write, capsys):
    script(*[obedient] * 4, KeyboardInterrupt(), obedient)
    write("t.yml", tasks := COUNT + ERASE + COUNT)
    assert main(["eval", "--data", "t.yml", "--tools", "tools.py"]) == 130
    run(tasks)
    said = capsys.readouterr().err
    assert "scores are affected, as the call of erase did not run" in said
    assert said.count("Resumed 1 run") == 1


def test_an_argument_that_its_tool_lacks_is_pointed_out(script, run, write, capsys):
    write("tools.py", "from hermes_core import tool\n@tool\ndef count(step: int = 1): return 1")
    script(obedient)
    assert run("- {query: count, calls: count(stpe=1)}") == ["wrong arguments"]
    assert "stpe, which is no parameter of count" in capsys.readouterr().err


def test_a_scorer_and_a_reset_may_be_async_and_a_pair_is_no_verdict(script, run, write):
    write("tools.py", TOOLS + "async def before_each_task():\n    counted.clear()\n")
    write("judge.py", "async def no(task, result): return False\ndef pair(*_): return False, 'why'")
    script(obedient)
    assert run(COUNT * 2) == ["right"] * 2
    assert run(COUNT, "--scorer", "judge.py:no") == ["wrong answer"]
    assert run(COUNT, "--scorer", "judge.py:pair", code=1) == ["error"]


def test_all_settings_share_one_batch_and_tasks_with_a_reset_run_alone(script, write):
    together, alone = threading.Barrier(6, timeout=30), threading.Lock()

    def reply(request):
        if query_of(request) == "batched":
            together.wait()  # No setting has six tasks of its own.
            return "1"
        assert alone.acquire(blocking=False)
        threading.Event().wait(0.02)
        alone.release()
        return "1"

    script(reply)
    files = {"batched": TOOLS, "alone": TOOLS + "def before_each_task(): pass"}
    tasks = [{"query": q, "facts": 1, "tools": write(f"{q}.py", code)} for q, code in files.items()]
    found = hermes_fc.evaluate(tasks * 2, max_depth=[1, 2, 3], concurrency=6)
    assert [(row.cell[-1], row.query) for row in found.rows if row.right] == [
        (cell, query) for cell in "123" for query in [*files, *files]
    ]


def test_a_task_with_only_schemas_gets_the_request_that_the_loop_makes(script, write):
    backend, file = script("Hello."), write("tools.py", TOOLS)
    schemas = [tool.schema for tool in Agent(tools=file).tools]
    tasks = [{"query": "Hi", "calls": [], "tools": tools} for tools in (file, schemas)]
    hermes_fc.evaluate(tasks, num_fewshot=2)
    one, other = backend.requests
    assert backend.render(one) == backend.render(other)
    assert (one.constraint, one.sampling) == (other.constraint, other.sampling)


@pytest.mark.parametrize(
    "field",
    ["full_name: str = F(serialization_alias='n')", "n: str = F(validation_alias='full_name')"],
)
def test_a_reply_that_is_the_expected_json_is_right_whatever_its_aliases(script, write, field):
    write("people.py", f"from pydantic import BaseModel, Field as F\nclass P(BaseModel): {field}")
    script('{"full_name": "Mira"}')
    tasks = [{"query": "Who?", "expected": {"full_name": name}} for name in ("Mira", "Ana")]
    rows = hermes_fc.evaluate([task | {"schema": "people.py:P"} for task in tasks]).rows
    assert [row.verdict for row in rows] == ["right", "wrong answer"]


def test_a_run_whose_examples_were_a_workbook_is_repeated(script, run, capsys):
    book = openpyxl.Workbook()
    for row in (["query", "answer"], ["Hi", "Hello"]):
        book.active.append(row)
    book.save("examples.xlsx")
    script(obedient)
    run(COUNT, "--fewshot_file", "examples.xlsx")
    assert main(["eval", "eval-results/experiment.json"]) == 0
    assert "has changed" not in capsys.readouterr().err
