"""Leading a model from a guessed id to the look-ups that find it, and back to its goal."""

import pytest
from hire import held_to, hire, statuses
from scripted import Scripted, call

from functioncall import Agent
from hermes_core import ToolError, tool

MARTA, HERS = (
    call("search_customers", name="Marta Lind"),
    call("list_bookings", customer_id="cus_17"),
)
GUESS = call("cancel_booking", booking_id="booking123")


def test_a_guessed_id_leads_through_the_look_ups_back_to_the_write():
    cancel = call("cancel_booking", booking_id="bk_501")
    result, backend = hire("Cancel Marta Lind's booking.", GUESS, MARTA, HERS, cancel, "Cancelled.")
    assert held_to(backend) == [
        "may_call",
        "search_customers",
        "list_bookings",
        "cancel_booking",
        "may_call",
    ]
    assert (result.status, statuses(result)) == ("done", ["invalid", "ok", "ok", "ok"])


@pytest.mark.parametrize(
    ("query", "replies"),
    [
        ("Cancel my booking.", [GUESS]),
        (
            "Change the phone of cus_17.",
            [call("update_phone", customer_id="cus_17", phone="555 0100")],
        ),
        (
            "Cancel Hana Sato's booking.",
            [
                GUESS,
                call("search_customers", name="Hana Sato"),
                call("list_bookings", customer_id="cus_23"),
            ],
        ),
    ],
)
def test_what_only_the_user_knows_is_asked_for(query, replies):
    result, backend = hire(query, *replies, "Which one?")
    assert (result.status, result.answer, held_to(backend)[-1]) == (
        "needs_input",
        "Which one?",
        "no_call",
    )


def test_after_an_empty_look_up_the_write_is_not_asked_for_again():
    _, backend = hire(
        "Cancel Bo Berg's booking.", GUESS, call("search_customers", name="Bo Berg"), "No one."
    )
    assert held_to(backend)[-1] == "may_call"
    assert "cancel_booking again" not in backend.render(backend.requests[-1])


def test_an_id_that_was_cut_short_is_asked_for_whole_and_a_missing_record_is_left_at_that():
    _, backend = hire(
        "Bookings of cus_99?",
        *(call("list_bookings", customer_id=i) for i in ("99", "cus_99")),
        "None.",
    )
    assert held_to(backend) == ["may_call", "list_bookings", "may_call"]
    assert 'exactly as I wrote it: "cus_99"' in backend.render(backend.requests[1])


@pytest.mark.parametrize(
    ("answer", "goes_on"),
    [
        ("The start date is not provided.", True),
        ("It starts on 2031-05-06.", True),
        ("That is cus_17.", True),
        ("Yes, we know Marta Lind.", False),
    ],
)
def test_an_answer_with_a_gap_is_held_to_the_look_up_that_could_fill_it(answer, goes_on):
    _, backend = hire("When does Marta Lind start?", MARTA, answer, HERS, "On 8 February 2027.")
    assert (held_to(backend)[2:3] == ["list_bookings"]) is goes_on


def test_a_model_that_declines_is_held_to_the_tool_that_takes_the_given_id():
    _, backend = hire("What has cus_17 booked?", "I'm sorry, I can't see that.", HERS, "A Transit.")
    assert held_to(backend)[1] == "list_bookings"


@pytest.mark.parametrize(
    ("error", "is_blamed"),
    [
        ("No such city.", True),
        ("Try another: 5 is too few", True),
        ("HTTP 503", False),
        ("The city API is down", False),
    ],
)
def test_a_value_is_blamed_only_for_a_failure_that_is_about_it(error, is_blamed):
    @tool(read_only=True)
    def weather(city: str, limit: int) -> None:
        raise ToolError(error)

    backend = Scripted(call("weather", city="Olso", limit=5), "It is down.")
    Agent(tools=[weather], backend=backend).run("Olso?")
    assert ("gives the right" in backend.render(backend.requests[1])) is is_blamed


@pytest.mark.parametrize("error", ["Not found", "nothing has that id", "Kein Treffer", "E1042"])
def test_a_guessed_id_leads_to_the_search_however_the_error_is_worded(error):
    @tool(read_only=True)
    def get_patient(patient_id: str) -> None:
        raise ToolError(error)

    @tool(read_only=True)
    def find_patients(name: str) -> list:
        return []

    guess, search = call("get_patient", patient_id="p_1"), call("find_patients", name="Bo Berg")
    backend = Scripted(guess, search, "No one.")
    Agent(tools=[get_patient, find_patients], backend=backend).run("How old is Bo Berg?")
    assert held_to(backend)[1] == "find_patients"


def test_a_model_that_declines_a_name_is_held_to_the_search():
    _, backend = hire("Where is Marta Lind?", "I'm sorry, I don't have that.", MARTA, "In Leeds.")
    assert held_to(backend)[1] == "search_customers"


def test_a_write_that_a_question_led_to_gives_way_to_a_look_up():
    wrong = call("cancel_booking", booking_id="bk_999")
    _, backend = hire("Where does Marta Lind live?", wrong, MARTA, "In Leeds.")
    assert held_to(backend)[1] == "search_customers"


def test_a_field_that_the_query_names_leads_to_the_tool_that_returns_it():
    shown = {"name": "list_bookings", "arguments": {}, "result": [{"colour": "red"}]}
    examples = [{"query": "Go.", "rounds": [[shown]], "answer": "Red."}]
    _, backend = hire("Which colour did Marta Lind pick?", MARTA, HERS, "None.", examples=examples)
    assert held_to(backend)[1] == "list_bookings"


def test_an_invented_value_is_not_replaced_by_a_phone_number_from_the_query():
    guess = call("cancel_booking", booking_id="123456789")
    _, backend = hire("Cancel the booking of the caller on 07700 900377.", guess, "Which?")
    assert '"07700 900377"' not in backend.requests[1].messages[-1].content


def test_an_id_of_another_kind_leads_to_the_tool_that_takes_it():
    @tool(read_only=True)
    def get_ward(ward_id: str) -> None:
        raise ToolError("nothing has that id")

    @tool(read_only=True)
    def get_patient(patient_id: str) -> dict:
        return {"ward_id": "w_2"}

    replies = call("get_ward", ward_id="pat_7"), call("get_patient", patient_id="pat_7"), "Hm."
    backend = Scripted(*replies)
    Agent(tools=[get_ward, get_patient], backend=backend).run("Which ward is pat_7 on?")
    assert held_to(backend)[1] == "get_patient"
