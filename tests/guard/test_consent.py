"""A write runs on a person's yes, and once for each."""

import io
import random
import sys
import time
from collections import Counter

import pytest
from hire import hire, statuses
from scripted import Scripted, call

import functioncall
from functioncall import Agent
from hermes_core import tool
from hermes_core.guard.consent import NOBODY_TO_ASK
from hermes_core.terminal.console import Console
from hermes_fc.cli import main

PAY = call("pay", to="Mira", amount=40)
LIST_TOOLS = """
from pathlib import Path
from hermes_core import tool
@tool(read_only=True)
def read_list(): return Path("list.txt").read_text()
@tool
def write_list(text: str): return Path("list.txt").write_text(text)
"""


class Bank:
    def __init__(self):
        self.paid = []

    def pay(self, to: str, amount: int, currency: str = "EUR") -> str:
        self.paid.append((to, amount))
        return "paid"


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def typing(monkeypatch):
    """A console whose user types these lines, and what it shows them."""

    def type_lines(*lines):
        keyboard, screen = io.StringIO("".join(f"{line}\n" for line in lines)), io.StringIO()
        keyboard.isatty = screen.isatty = lambda: True
        monkeypatch.setattr(sys, "stdin", keyboard)
        monkeypatch.setattr(sys, "stderr", screen)
        monkeypatch.setattr("hermes_core.terminal.console._discard_typed_keys", lambda: None)
        return Console(), screen

    return type_lines


def kinds(result):
    return [warning.kind for warning in result.warnings]


def test_with_no_terminal_a_write_waits_and_the_script_notices(script, write, capsys):
    shopping = write("list.txt", "milk")
    flags = ["--tools", str(write("t.py", LIST_TOOLS)), "--query", "Add butter."]
    script(call("read_list"), call("write_list", text="butter"))
    assert functioncall.main(flags) == 4
    out, err = capsys.readouterr()
    assert (shopping.read_text(), 'write_list {"text": "butter"}' in out) == ("milk", True)
    assert "--allow write_list" in err and "read_only=True" in err

    script(call("read_list"), call("write_list", text="butter"), "Done.")
    assert functioncall.main([*flags, "--allow", "write_*"]) == 0
    assert "2 calls ran (1 read, 1 write)" in capsys.readouterr().err
    assert shopping.read_text() == "butter"
    assert main(["sessions", "list"]) == 0
    assert {"reads", "writes"} <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("typed", "outcomes"),
    [
        (["y", "yes"], ["ok", "ok"]),
        (["a"], ["ok", "ok"]),
        (["n", ""], ["denied", "denied"]),
        (["ok no, stop", "yes, but 30"], ["denied", "denied"]),
    ],
)
def test_the_four_answers(typing, bank, typed, outcomes):
    console, _ = typing(*typed)
    backend = Scripted(PAY, call("pay", to="Ana", amount=40), "Well.")
    agent = Agent(tools=[bank.pay], backend=backend, approve=console.approve)
    result = agent.run("Pay Mira and Ana 40.")
    assert (statuses(result), len(bank.paid)) == (outcomes, outcomes.count("ok"))
    assert ("ok no, stop" in backend.render(backend.requests[-1])) is ("ok no, stop" in typed)


def test_the_prompt_shows_whose_id_it_is_and_marks_what_has_no_source(typing):
    console, screen = typing("n")
    change = call("update_phone", customer_id="cus_23", phone="555-0100")
    replies = call("search_customers", name="a"), change, change, "Well."
    hire("Change a phone number.", *replies, approve=console.approve)
    lines = screen.getvalue().splitlines()
    (customer,) = (line for line in lines if "customer_id = " in line)
    assert "Hana Sato" in customer and "Marta" not in customer
    assert any("phone = '555-0100'  <- NO SOURCE" in line for line in lines)


@pytest.mark.parametrize("decision", ["no", "yes", 1, (False, "why"), [True], None, False])
def test_only_true_approves(bank, decision):
    agent = Agent(tools=[bank.pay], backend=Scripted(PAY, "Well."), approve=lambda _: decision)
    assert (statuses(agent.run("Pay Mira 40.")), bank.paid) == (["denied"], [])


@pytest.mark.parametrize(
    ("dangerous", "options", "runs"),
    [
        (False, {}, True),
        (True, {}, False),
        (True, {"allow": "p*"}, True),
        (False, {"approve": lambda _: False}, False),
        (False, {"approve": lambda _: False, "allow": "*"}, True),
    ],
)
def test_in_python_giving_a_function_is_consent(bank, dangerous, options, runs):
    pay = tool(lambda to, amount: bank.pay(to, amount), name="pay", dangerous=dangerous)
    Agent(tools=[pay], backend=Scripted(PAY, "Well."), **options).run("Pay Mira 40.")
    assert bool(bank.paid) is runs


def test_a_repeat_is_told_that_it_has_run_and_then_asked_about_even_if_allowed(bank):
    respelt = call("pay", amount=40, to="Mira", currency="EUR")
    agent = Agent(tools=[bank.pay], backend=Scripted(PAY, respelt, PAY), allow="*")
    result = agent.run("Pay Mira 40.")
    assert [each.rule for each in result.calls] == ["", "already_run", "unconfirmed"]
    assert (result.status, result.reads, result.writes, len(bank.paid)) == ("needs_input", 0, 1, 1)


@pytest.mark.parametrize(("then", "is_warned"), [([], True), ([PAY], False)])
def test_a_write_that_was_never_made_good_is_warned_of_whatever_the_answer(bank, then, is_warned):
    decisions = iter([False, True])
    backend = Scripted(PAY, *then, "Fertig.")
    agent = Agent(tools=[bank.pay], backend=backend, approve=lambda _: next(decisions))
    assert ("write_not_done" in kinds(agent.run("Pay Mira 40."))) is is_warned


def test_a_write_for_someone_else_makes_no_denial_good(bank):
    backend = Scripted(PAY, call("pay", to="Ana", amount=40), "Paid both.")
    agent = Agent(tools=[bank.pay], backend=backend, approve=lambda c: c.arguments["to"] == "Ana")
    assert "write_not_done" in kinds(agent.run("Pay Mira and Ana 40."))


def test_a_write_behind_one_that_waits_is_warned_of(bank):
    backend = Scripted(PAY + call("pay", to="Ana", amount=40))
    agent = Agent(tools=[bank.pay], backend=backend, approve=lambda _: NOBODY_TO_ASK)
    (warning,) = agent.run("Pay Mira and Ana 40.").warnings
    assert "Ana" in warning.message


def test_a_hook_that_fails_does_not_let_a_write_run_again(bank):
    agent = Agent(tools=[bank.pay], backend=Scripted(PAY), after_call=lambda result: 1 / 0)
    agent.run("Pay Mira 40.")
    assert len(bank.paid) == 1


def test_a_typed_value_runs_and_a_doubt_about_its_unit_only_warns():
    def resize(memory_mb: int) -> str:
        return "ok"

    backend = Scripted(call("resize", memory_mb=8), "Done.")
    result = Agent(tools=[resize], backend=backend).run("Give it 8 GB.")
    assert (statuses(result), kinds(result)) == (["ok"], ["doubtful_unit"])


def test_no_write_runs_without_its_yes_or_twice_on_one():
    """Random replies, repeats and time-outs, with nobody at a terminal."""
    dice, ran = random.Random(0), 0
    spellings = [{"to": to, "amount": 40} for to in ("Mira", "Ana")]
    spellings += [each | {"currency": "EUR"} for each in spellings]
    refusals = ["no", "ok no, stop", "yes, but 30", "yeah no", "Pay Mira and Ana 40."]

    def reply(_):
        if dice.random() < 0.1:
            time.sleep(0.25)
        calls = [call("pay", **dice.choice(spellings)) for _ in range(dice.randrange(3))]
        return "".join(calls) or "Shall I?"

    for _ in range(15):
        bank = Bank()
        agent = Agent(
            tools=[bank.pay],
            backend=Scripted(reply),
            approve=lambda made: made.is_confirmed or NOBODY_TO_ASK,
            timeout=0.2,
        )
        result, granted = agent.run("Pay Mira and Ana 40."), Counter()
        for _ in range(5):
            said = dice.choice([dice.choice(["yes", "OK."]), dice.choice(refusals)])
            if said not in refusals and result.status == "needs_input":
                granted.update((to, 40) for to in ("Mira", "Ana") if to in result.answer)
            result = agent.run(said, resume=result.session_id)
            assert Counter(bank.paid) <= granted
        ran += len(bank.paid)
    assert ran >= 5


def test_the_runner_does_not_talk_over_a_no(bank):
    backend = Scripted(PAY, "Well.", "yes", model_name="smollm3")
    Agent(tools=[bank.pay], backend=backend, approve=lambda _: "Pay Ana.").run("Pay Mira 40.")
    assert backend.requests[1].messages[-1].content.endswith("Pay Ana.")
