"""No write on an invented value, no fact from an example, and asking as a way to end."""

import json
import random
import time

import pytest
from hire import TOOLS, hire, statuses
from scripted import Scripted, call

import functioncall
from functioncall import Agent
from hermes_core import tool
from hermes_core.tools.values import shorten
from hermes_fc import evaluate

HANA = [call("search_customers", name="Hana Sato"), call("list_bookings", customer_id="cus_23")]
EXAMPLE = {
    "query": "Cancel Ivo Dahl's booking.",
    "rounds": [
        [
            {
                "name": "list_bookings",
                "arguments": {"customer_id": "cus_90"},
                "result": [{"booking_id": "bk_900", "van": "Ford Connect"}],
            }
        ],
        [{"name": "cancel_booking", "arguments": {"booking_id": "bk_900"}, "result": "ok"}],
    ],
    "answer": "Done.",
}


@pytest.mark.parametrize("assist", ["none", "repair", "coach"])
@pytest.mark.parametrize(
    "number", ["booking123", "<id_from_previous_result>", "bk_900", "my_booking"]
)
def test_a_write_with_an_id_that_has_no_source_is_refused_and_the_turn_asks(assist, number, sql):
    replies = call("cancel_booking", booking_id=number), "What is its id?"
    result, _ = hire("Cancel my booking.", *replies, assist=assist, examples=[EXAMPLE])
    assert (result.status, statuses(result)) == ("needs_input", ["invalid"])
    ((calls,),) = sql("SELECT tool_calls FROM messages WHERE tool_calls IS NOT NULL")
    source = "example_fact" if number == "bk_900" else "nowhere"
    assert json.loads(calls)[0]["sources"] == {"booking_id": source}


def test_an_author_may_free_a_parameter_and_an_approver_sees_what_has_no_source():
    seen = []

    @tool(dangerous=True, free_parameters=["seed"])
    def roll(seed: int, note: str, sides: int) -> None: ...

    backend = Scripted(call("roll", seed=991, note="For luck", sides=20), "Done.")
    agent = Agent(tools=[roll], backend=backend, approve=lambda made: not seen.append(made.sources))
    assert statuses(agent.run("Roll a twenty-sided die.")) == ["ok"]
    assert seen == [{"seed": "nowhere", "note": "prose", "sides": "user"}]


def test_a_question_exits_with_0_and_is_scored_both_ways(script, capsys):
    script("Which booking?")
    assert functioncall.main(["--query", "Cancel it."]) == 0
    assert capsys.readouterr().out == "Which booking?\n"
    tasks = [{"query": "Cancel it.", "asks": True}, {"query": "Hi", "calls": []}]
    assert [row.verdict for row in evaluate(tasks, tools=TOOLS).rows] == [
        "right",
        "needless question",
    ]
    script("Fine.")
    assert [row.verdict for row in evaluate(tasks, tools=TOOLS).rows] == [
        "missed question",
        "right",
    ]


def test_a_long_list_is_cut_at_whole_rows_and_thirty_short_ones_fit():
    rows = [{f"column_{c}": f"value {n}" for c in range(7)} for n in range(300)]
    backend = Scripted(call("few") + call("many") + call("none"), "Done.")
    made = {"few": rows[:30], "many": {"total": 300, "items": rows}, "none": []}
    tools = [tool(lambda value=value: value, name=name) for name, value in made.items()]
    few, many, none = (
        each.result
        for each in Agent(tools=tools, backend=backend, max_context=99_999).run("Go.").calls
    )
    *kept, mark = many["items"]
    assert (few, none, kept, mark) == (
        rows[:30],
        [],
        rows[: len(kept)],
        {"rows_left_out": 300 - len(kept)},
    )
    assert shorten(many, 500)["items"][2:] == [{"rows_left_out": 298}]
    assert '{"result": [], "note": "Nothing was found."}' in backend.render(backend.requests[1])


@pytest.mark.parametrize(
    ("query", "status"), [("How heavy is Rex?", "invalid"), ("Set Rex's weight to zero.", "ok")]
)
def test_a_zero_needs_a_source_like_any_quantity(query, status):
    def record_weight(pet: str, kg: float) -> str:
        return "saved"

    backend = Scripted(call("record_weight", pet="Rex", kg=0), "Which weight?")
    assert statuses(Agent(tools=[record_weight], backend=backend).run(query)) == [status]


@pytest.mark.parametrize(
    ("returned", "has_failed"),
    [
        ({"error": "It has left the depot."}, True),
        ({"error": {"code": 409, "message": "Too late."}}, True),
        ({"error": "Too late.", "status": 409}, True),
        ({"cancelled": False, "data": None, "error": "Too late."}, True),
        ({"error": 409}, True),
        ("Database error: no such table: bookings", True),
        ("Error: late\nRetried: done", True),
        ("ERROR: relation does not exist", True),
        ("Error: (sqlite3.OperationalError) no such table\n[SQL: DELETE FROM t]", True),
        ({"object": "error", "status": 404, "code": "not_found", "message": "Gone."}, True),
        ({"error": True, "message": "Too late."}, True),
        ({"success": False, "message": "Too late."}, True),
        ({"status": "error", "detail": "Too late."}, True),
        ({"success": True, "error": None}, False),
        ({"error": ""}, False),
        ({"error": 0.2}, False),
        ({"refund": 40, "error": "The receipt was not sent."}, False),
    ],
)
def test_a_change_that_is_claimed_after_a_returned_error_is_warned_of(returned, has_failed):
    @tool
    def cancel_booking(booking_id: str) -> dict:
        """Cancel a booking."""
        return returned

    replies = call("cancel_booking", booking_id="bk_7"), "I have cancelled it."
    result = Agent(tools=[cancel_booking], backend=Scripted(*replies), assist="none").run(
        "Cancel bk_7."
    )
    assert (result.answer, statuses(result)) == (replies[1], ["error" if has_failed else "ok"])
    assert ("write_not_done" in [warning.kind for warning in result.warnings]) is has_failed


GUESS = call("cancel_booking", booking_id="bk_1")


def rules(result):
    return [each.rule or each.status for each in result.calls]


def test_an_examples_id_is_held_back_once_from_a_read_and_warned_of_in_an_answer():
    copied = call("list_bookings", customer_id="bk_900")
    result, _ = hire("Mine?", copied, copied, "None.", examples=[EXAMPLE])
    assert rules(result) == ["untraced", "error"]
    assert any("ran with an example's value" in each.message for each in result.warnings)
    assert "bk_900" in hire("Mine?", "It is bk_900.", examples=[EXAMPLE])[0].warnings[0].message


def test_a_look_up_with_a_guess_makes_it_no_source():
    @tool(read_only=True)
    def get_booking(booking_id: str) -> dict:
        return {"booking_id": booking_id, "status": "open"}

    backend = Scripted(call("get_booking", booking_id="bk_1"), GUESS, "Hm.")
    result = Agent(tools=[get_booking, *TOOLS], backend=backend).run("Cancel it.")
    assert rules(result) == ["ok", "untraced"]


@pytest.mark.parametrize(("decision", "outcome"), [(True, "ok"), (False, "refused_by_user")])
def test_a_value_that_is_sent_again_goes_to_approval_with_the_doubt(decision, outcome):
    doubts = []

    def approve(made):
        doubts.append(made.doubt)
        return decision

    result, _ = hire("Cancel it.", GUESS, GUESS, "Well.", approve=approve)
    assert rules(result) == ["untraced", outcome]
    assert doubts == ['Not from you or from any result: booking_id "bk_1".']


@pytest.mark.parametrize(
    ("reply", "then", "outcomes"),
    [
        ("Yes.", [], ["ok"]),
        ("ja", [GUESS], ["ok", "already_run"]),
        ("Yes, but bk_2", [], []),
        ("No.", [GUESS], ["unconfirmed"]),
    ],
)
def test_with_nobody_to_approve_the_turn_asks_and_a_yes_runs_the_call_once(reply, then, outcomes):
    backend = Scripted(GUESS, GUESS, *then, "Well.")
    first = Agent(tools=TOOLS, backend=backend, allow="cancel_booking").run("Cancel it.")
    assert (first.status, rules(first)) == ("needs_input", ["untraced", "unconfirmed"])
    assert 'cancel_booking {"booking_id": "bk_1"}' in first.answer
    assert (
        rules(Agent(tools=TOOLS, backend=backend).run(reply, resume=first.session_id)) == outcomes
    )


def test_the_reason_for_holding_a_number_back_is_no_source_for_it():
    def pay(amount: int) -> None: ...

    result = Agent(tools=[pay], backend=Scripted(call("pay", amount=5000))).run("Pay it.")
    assert rules(result) == ["untraced", "unconfirmed"]


@pytest.mark.parametrize(("guard", "warned"), [("warn", ["unsupported_value"]), ("off", [])])
def test_the_guard_may_only_warn_or_be_off(guard, warned):
    result, _ = hire("Cancel it.", GUESS, "Well.", guard=guard)
    assert (rules(result), [warning.kind for warning in result.warnings]) == (["ok"], warned)


def test_which_of_several_records_is_meant_is_not_guessed():
    replies = *HANA, call("cancel_booking", booking_id="bk_602"), "Done."
    assert rules(hire("Cancel the later of Hana Sato's bookings.", *replies)[0]) == ["ok"] * 3


def test_writes_run_in_order_and_none_after_a_call_that_did_not_work():
    done = []

    def set_state(state: str) -> None:
        time.sleep(0.1 if state == "draft" else 0)
        done.append(state)

    calls = "".join(call("set_state", state=each) for each in ("draft", "final", "lost", "draft"))
    result = Agent(tools=[set_state], backend=Scripted(calls, "Well.")).run("Draft, then final.")
    assert (done, rules(result)[2:]) == (["draft", "final"], ["untraced", "after_failure"])


def test_the_same_calls_run_and_are_held_back_whatever_the_names_are():
    dice, seen = random.Random(0), set()
    records = [{"booking_id": "B-1", "city": "Oslo"}, {"booking_id": "B-2", "city": "Rome"}]
    queries = ["Refund Ana $20 for Oslo.", "Cancel Ana's booking on 12 March.", "Restart redis."]
    values = [20, 2000, 12, "B-1", "B-2", "B-9", "Ana", "redis", "Ring her back.", "a@example.com"]
    names = ["get_bookings", "find_and_delete", "customer_id", "note", "amount", "to", "query"]

    def outcomes(query, plan, renamed):
        def offered(name, result, read_only):
            schema = {"name": renamed[name], "parameters": {"type": "object"}}
            return tool(lambda **_: result, schema=schema, read_only=read_only)

        tools = [offered(names[0], records, True), offered(names[1], "ok", False)]
        replies = [call(renamed[name], **{renamed[key]: value}) for name, key, value in plan]
        return rules(Agent(tools=tools, backend=Scripted(*replies, "Well.")).run(query))

    for _ in range(40):
        query = dice.choice(queries)
        plan = [tuple(map(dice.choice, (names[:2], names[2:], values))) for _ in range(4)]
        nonsense = {name: "".join(dice.choices("bcdfjqvwxz", k=8)) for name in names}
        plain = outcomes(query, plan, dict(zip(names, names, strict=True)))
        assert outcomes(query, plan, nonsense) == plain
        seen.update(plain)
    assert seen == {"ok", "untraced", "unconfirmed"}


def test_a_name_in_any_script_and_a_huge_number_are_traced_like_any():
    pay = tool(lambda **_: "ok", schema={"name": "支付", "parameters": {"type": "object"}})
    backend = Scripted(call("支付", 金额=10**330), call("支付", 金额=20), "好。")
    assert rules(Agent(tools=[pay], backend=backend).run("支付20元")) == ["untraced", "ok"]
