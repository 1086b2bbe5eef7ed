"""--plan: the model names its tools, and each step is held to one."""

from itertools import pairwise

import pytest
from hire import held_to, hire, statuses
from scripted import call

from hermes_core.events import TextDelta

MARTA, HERS = (
    call("search_customers", name="Marta Lind"),
    call("list_bookings", customer_id="cus_17"),
)
QUERY, PLAN = "Which van has Marta Lind booked?", '["search_customers", "list_bookings"]'


def test_each_step_is_held_to_its_tool_and_all_of_it_is_on_record(sql):
    events = []
    result, backend = hire(
        QUERY, PLAN, MARTA, HERS, "[]", "A Transit.", plan=True, on_event=events.append
    )
    assert held_to(backend) == [
        "no_call",
        "search_customers",
        "list_bookings",
        "no_call",
        "no_call",
    ]
    assert backend.requests[3].constraint.json_schema["items"] == {
        "enum": ["cancel_booking", "update_phone"]
    }
    assert (
        "".join(e.text for e in events if isinstance(e, TextDelta)) == result.answer == "A Transit."
    )
    plans = sql("SELECT content FROM messages WHERE kind = 'plan' AND NOT by_runner")
    assert plans == [(PLAN,), ("[]",)]
    assert all(b.startswith(a) for a, b in pairwise(map(backend.render, backend.requests)))


def test_a_step_that_finds_nothing_ends_the_plan_and_one_step_may_make_several_calls():
    nobody = call("search_customers", name="Bo") + call("search_customers", name="Cy")
    result, backend = hire(QUERY, PLAN, nobody, "[]", "No one.", plan=True)
    assert (statuses(result), held_to(backend)[2]) == (["ok", "ok"], "no_call")


@pytest.mark.parametrize("replies", [["A Transit."], [MARTA, HERS, "A Transit."]])
def test_a_call_or_an_answer_in_place_of_a_plan_is_taken_at_its_word(replies):
    result, _ = hire(QUERY, *replies, plan=True)
    assert (result.answer, statuses(result)) == ("A Transit.", ["ok"] * (len(replies) - 1))


def test_with_no_assist_there_is_no_plan():
    assert held_to(hire(QUERY, "A Transit.", plan=True, assist="none")[1]) == ["may_call"]
