"""Silence until a call comes to nothing; then a look around, and the way back to the goal."""

import pytest
from hire import TOOLS, held_to, hire, statuses
from scripted import Scripted, call

from functioncall import Agent
from hermes_core import ToolError, tool
from hermes_core.fewshot.examples import Example
from hermes_core.files.wording import feedback

MARTA = call("search_customers", name="Marta Lind")
HERS = call("list_bookings", customer_id="cus_17")
CANCEL = call("cancel_booking", booking_id="bk_501")
TOLD = "SELECT kind FROM messages WHERE by_runner ORDER BY id"


@pytest.fixture
def told(sql):
    return lambda: [kind for (kind,) in sql(TOLD)]


@pytest.fixture
def weak(write):
    """The profile of a model that is given a second look."""
    return str(write("weak.yml", "{help: [second_look, force_look_around, call_again]}"))


@pytest.mark.parametrize(
    "answer", ["It is not provided.", "I'm sorry, I can't.", "That is cus_17."]
)
@pytest.mark.parametrize("calls", [[], [MARTA], [MARTA, HERS, CANCEL]])
@pytest.mark.parametrize("profile", ["default", "hermes-3"])
def test_a_model_that_makes_no_mistake_never_meets_the_runner(profile, calls, answer, told):
    replies = [f"<scratch_pad>Go.</scratch_pad>{each}" for each in (*calls, answer)]
    backend = Scripted(*replies)
    backend.template = None
    backend.render = lambda _: ""
    result = Agent(tools=TOOLS, backend=backend, profile=profile).run(
        "Cancel Marta Lind's booking."
    )
    assert (result.answer, told()) == (answer, [])
    assert held_to(backend) == ["may_call"] * len(replies)


def test_a_write_that_is_held_back_leads_to_look_ups_and_nothing_is_forced(told):
    guess = call("cancel_booking", booking_id="booking123")
    result, backend = hire("Cancel Marta Lind's booking.", guess, MARTA, HERS, CANCEL, "Done.")
    assert (result.status, statuses(result)) == ("done", ["invalid", "ok", "ok", "ok"])
    assert (told(), set(held_to(backend))) == (
        ["look_further", "go_on_with_it"],
        {"may_call"},
    )


@pytest.mark.parametrize("error", ["no such table", "ENOENT", "Kein Treffer"])
@pytest.mark.parametrize("guess", ["SELECT * FROM orders", "/data/orders.txt", "order-service"])
def test_a_guess_that_fails_forces_a_read_only_look_around(guess, error, told):
    @tool(read_only=True)
    def a(x: str) -> None:
        raise ToolError(error)

    @tool(read_only=True)
    def b() -> list:
        return ["sales"]

    def find_all() -> None: ...

    backend = Scripted(call("a", x=guess), call("b"), "Three.")
    Agent(tools=[a, b, find_all], backend=backend).run("How much did we sell?")
    assert held_to(backend) == ["may_call", "b a", "may_call"], "it may try other words"
    assert told() == ["look_around", "back_to_goal"]


@pytest.mark.parametrize("profile", ["{}", "dialect: {second_look: 'Is that all?'}"])
def test_only_tools_that_were_shown_are_named_or_forced(profile, write):
    def get_balance(account: str) -> float:
        raise ToolError("No such account.")

    def balance_history(account: str, days: int) -> list: ...

    def list_people() -> list: ...

    backend = Scripted(call("get_balance", account="AC-1"), "Sorry.")
    options = {"max_tools": 2, "read_only": "*", "profile": str(write("p.yml", profile))}
    tools = [get_balance, balance_history, list_people]
    Agent(tools=tools, backend=backend, **options).run("Balance for Ana?")
    for request in backend.requests:
        shown = {each["function"]["name"] for each in request.callable_tools}
        assert set(request.constraint.only_tools) <= shown
    assert backend.requests[1].constraint.mode == "must_call"


def test_a_failure_with_the_users_own_value_is_left_to_the_model(told):
    _, backend = hire("Bookings of cus_99?", call("list_bookings", customer_id="cus_99"), "None.")
    assert (held_to(backend), told()) == (["may_call"] * 2, [])


def test_a_code_that_was_miscopied_is_quoted_back():
    _, backend = hire("Bookings of cus_17?", call("list_bookings", customer_id="17"), HERS, "One.")
    assert 'exactly as I wrote it: "cus_17"' in backend.render(backend.requests[1])


def test_an_empty_sentence_switches_its_rule_off(monkeypatch, told):
    monkeypatch.setitem(feedback().value, "look_around", "")
    _, backend = hire("Marta Lind's?", call("list_bookings", customer_id="c_1"), "None.")
    assert (held_to(backend), told()) == (["may_call"] * 2, [])


def test_a_second_look_goes_on_to_the_look_up_that_a_result_has_opened(weak, told):
    replies = MARTA, "It is not given.", '"no"', HERS, "On 8 February."
    result, backend = hire("When does Marta Lind start?", *replies, profile=weak)
    assert result.answer == "On 8 February."
    assert told() == ["second_look", "stopped_short"]
    assert held_to(backend)[2:5] == ["no_call", "list_bookings", "may_call"]
    assert "Is that all?" not in backend.render(backend.requests[4])


@pytest.mark.parametrize(("word", "answer"), [('"yes"', "I can't."), ('"no"', "Paris.")])
def test_a_second_look_keeps_an_answer_that_the_model_stands_by(word, answer, weak):
    result, backend = hire("Capital of France?", "I can't.", word, "Paris.", '"yes"', profile=weak)
    assert result.answer == answer
    assert "must_call" not in held_to(backend)


def test_a_model_with_a_second_look_must_look_around_after_a_write_is_held_back(weak):
    guess = call("cancel_booking", booking_id="booking123")
    _, backend = hire("Cancel Marta Lind's.", guess, MARTA, HERS, CANCEL, "Done.", profile=weak)
    assert held_to(backend)[1:] == ["search_customers", *["may_call"] * 3]


def test_a_new_value_that_no_other_tool_takes_is_asked_for(weak, told):
    guess = call("update_phone", customer_id="cus_17", phone="555 0100")
    hire("Change the phone of cus_17.", guess, "Which?", '"yes"', profile=weak)
    assert told()[0] == "ask_for_it"


def test_a_second_look_is_no_part_of_an_example(weak):
    agent = Agent(tools=TOOLS, backend=Scripted(MARTA, "A customer.", '"yes"'), profile=weak)
    session = agent.run("Who is Marta Lind?").session_id
    assert Example.of(agent.messages(session)).answer == "A customer."


def test_an_answer_that_is_only_another_tools_input_goes_on_unasked(weak, told):
    replies = MARTA, "That is cus_17.", HERS, "On 8 February."
    _, backend = hire("When does Marta Lind start?", *replies, profile=weak)
    assert (held_to(backend)[2], told()[0]) == ("list_bookings", "stopped_short")


def test_a_look_around_that_needs_another_guess_ends_in_a_question(weak, told):
    guesses = call("cancel_booking", booking_id="b_1"), call("search_customers", name="John Doe")
    result, _ = hire("Cancel my booking.", *guesses, "Which one?", profile=weak)
    assert (result.status, told()) == ("needs_input", ["look_around", "ask_for_it"])


def test_a_model_with_a_second_look_is_held_to_the_read_that_it_now_has_the_value_for(weak, told):
    guess = call("list_bookings", customer_id="c_1")
    _, backend = hire("Marta Lind's bookings?", guess, MARTA, HERS, "One.", profile=weak)
    assert told() == ["look_around", "call_again"]
    assert held_to(backend)[1:3] == ["search_customers", "list_bookings"]


def untagged(tagged):
    return tagged.replace("<tool_call>", "Here it is: ").replace("</tool_call>", "")


def test_a_read_that_stays_without_tags_is_forced(told):
    narrated = untagged(MARTA)
    result, backend = hire("Who is Marta Lind?", narrated, narrated, MARTA, "A customer.")
    assert (result.status, told()) == ("done", ["narrated", "narrated_read"])
    assert backend.requests[2].constraint.only_tools == ("search_customers",)
    assert [r.constraint.mode for r in backend.requests[:3]] == [*["may_call"] * 2, "must_call"]


@pytest.mark.parametrize(
    ("tagged", "assist", "tries"),
    [
        (CANCEL, "coach", 2),
        (call("unknown"), "coach", 2),
        (MARTA, "repair", 2),
        (MARTA, "coach", 3),
    ],
)
def test_a_call_that_is_never_tagged_ends_as_narrated_and_no_write_is_forced(tagged, assist, tries):
    result, backend = hire("Cancel bk_501.", untagged(tagged), assist=assist)
    assert (result.status, result.calls, len(backend.requests)) == ("narrated", [], tries)
