"""No write on an invented value, no fact from an example, and asking as a way to end."""

import json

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


def test_an_examples_fact_reaches_neither_a_read_only_tool_nor_the_answer():
    result, _ = hire(
        "Who am I?", call("search_customers", name="Ivo Dahl"), "No idea.", examples=[EXAMPLE]
    )
    assert statuses(result) == ["invalid"]
    for answer in ("It is bk_900.", "You have a Ford Connect."):
        result, _ = hire("Which van do I have?", answer, examples=[EXAMPLE])
        assert (result.status, result.answer) == ("narrated", None)


def test_a_guess_is_not_made_true_by_a_tool_that_echoes_it():
    @tool(read_only=True)
    def get_booking(booking_id: str) -> dict:
        return {"booking_id": booking_id, "status": "open"}

    replies = [call(name, booking_id="bk_1") for name in ("get_booking", "cancel_booking")]
    result = Agent(tools=[get_booking, *TOOLS], backend=Scripted(*replies, "Hm.")).run("Cancel it.")
    assert statuses(result) == ["ok", "invalid"]
    assert "guessed booking_id" in result.warnings[0].message


def test_an_author_may_free_a_parameter_and_an_approver_sees_what_has_no_source():
    seen = []

    @tool(dangerous=True, free_parameters=["seed"])
    def roll(seed: int, note: str, sides: int) -> None: ...

    backend = Scripted(call("roll", seed=991, note="For luck", sides=20), "Done.")
    agent = Agent(tools=[roll], backend=backend, approve=lambda made: not seen.append(made.sources))
    assert statuses(agent.run("Roll a twenty-sided die.")) == ["ok"]
    assert seen == [{"seed": "nowhere", "note": "nowhere", "sides": "user"}]


@pytest.mark.parametrize(
    ("words", "number", "status"),
    [
        ("March", "bk_602", "ok"),
        ("Sprinter", "bk_601", "ok"),
        ("latest", "bk_602", "ok"),
        ("March", "bk_601", "invalid"),
    ],
)
def test_one_of_several_records_is_written_to_only_if_the_users_words_pick_it(
    words, number, status
):
    cancel = call("cancel_booking", booking_id=number)
    result, _ = hire(f"Cancel Hana Sato's {words} booking.", *HANA, cancel, "Well.")
    assert statuses(result)[-1] == status


@pytest.mark.parametrize(("reply", "status"), [("Yes.", "ok"), ("No, the other.", "invalid")])
def test_otherwise_the_turn_shows_the_record_and_asks_first(reply, status):
    cancel = call("cancel_booking", booking_id="bk_601")
    agent = Agent(tools=TOOLS, backend=Scripted(*HANA, cancel, cancel, "Well."))
    first = agent.run("Cancel Hana Sato's booking.")
    assert (first.status, statuses(first)[-1]) == ("needs_input", "invalid")
    assert "2 records match" in first.answer and "Sprinter" in first.answer
    assert statuses(agent.run(reply, resume=first.session_id)) == [status]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("It has been cancelled.", "narrated"),
        ("I've updated her number.", "narrated"),
        ("Nothing has been cancelled.", "done"),
        ("Could you give me the booking's id?", "needs_input"),
        ("She has two. Is there anything else I can do?", "done"),
    ],
)
def test_a_change_that_no_tool_made_is_not_done(answer, status):
    assert hire("Is Hana Sato's booking gone?", *HANA, answer)[0].status == status


@pytest.mark.parametrize("answer", ["It is bk_777.", "It is with Otto Falk.", "From 2031-05-06."])
def test_a_name_an_id_or_a_date_with_no_source_is_flagged(answer):
    result, _ = hire("Hana Sato's booking?", *HANA, answer)
    assert "unsupported_value" in [warning.kind for warning in result.warnings]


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
        ({"error": True, "message": "Too late."}, True),
        ({"success": False, "message": "Too late."}, True),
        ({"status": "error", "detail": "Too late."}, True),
        ({"success": True, "error": None}, False),
        ({"error": ""}, False),
        ({"error": 0.2}, False),
        ({"refund": 40, "error": "The receipt was not sent."}, False),
    ],
)
def test_a_change_cannot_be_claimed_after_a_tool_has_returned_an_error(returned, has_failed):
    @tool
    def cancel_booking(booking_id: str) -> dict:
        """Cancel a booking."""
        return returned

    replies = call("cancel_booking", booking_id="bk_7"), "It has been cancelled."
    result = Agent(tools=[cancel_booking], backend=Scripted(*replies), assist="none").run(
        "Cancel bk_7."
    )
    expected = ("narrated", ["error"]) if has_failed else ("done", ["ok"])
    assert (result.status, statuses(result)) == expected
