"""Calls that the model's own probabilities show to be guesses."""

import re

import pytest
from scripted import Scripted, call

from functioncall import Agent
from hermes_core import ToolError
from hermes_core.backends.base import Choice


def find_customer(name: str) -> int:
    return 77


def get_balance(customer: int) -> int:
    if customer != 77:
        raise ToolError("There is no such customer.")
    return 310


def unsure(reply, word, chance=0.4):
    """The reply as tokens, with doubt about the last use of one word."""
    before, _, after = reply.rpartition(word)
    return [Choice(before, 1), Choice(word, chance), Choice(after, 1)]


def run(*replies, query="What is Ana's balance?", model="SmolLM2"):
    backend = Scripted(*replies, model_name=model)
    result = Agent(tools=[find_customer, get_balance], backend=backend).run(query)
    return [(c.name, *c.arguments.values()) for c in result.calls], backend


ANA, MADE_UP = call("find_customer", name="Ana"), call("get_balance", customer=12345)
CHAIN = [("find_customer", "Ana"), ("get_balance", 77)]
REST = [call("get_balance", customer=77), "It is 310."]


def hesitant(reply, word, call_chance=0.99):
    return [Choice("<", call_chance), *unsure(reply[1:], word)]


def test_a_guess_beside_a_sound_call_waits_for_its_result():
    calls, backend = run(unsure(ANA + MADE_UP, "12345"), *REST)
    assert calls == CHAIN
    assert "Now call get_balance" in backend.render(backend.requests[1])


def test_a_doubtful_copy_of_an_earlier_calls_value_waits_too():
    calls, _ = run(unsure(ANA + call("get_balance", customer="Ana"), "Ana"), *REST)
    assert calls == CHAIN


def test_a_lone_guess_lets_another_tool_go_first():
    calls, backend = run(hesitant(MADE_UP, "12345"), ANA, *REST)
    assert calls == CHAIN
    assert [tool["function"]["name"] for tool in backend.requests[1].tools] == ["find_customer"]


@pytest.mark.parametrize(
    "replies",
    [
        [hesitant(ANA, "Ana", call_chance=0.8)],
        [hesitant(MADE_UP, "12345"), hesitant(call("find_customer", name="John"), "John")],
    ],
)
def test_with_nothing_but_guesses_the_model_answers_without_calls(replies):
    calls, backend = run(*replies, "I can't.")
    assert (calls, backend.requests[-1].constraint.mode) == ([], "no_call")


@pytest.mark.parametrize(
    ("replies", "options"),
    [
        ([unsure(MADE_UP, "12345", 0.9)], {}),
        ([hesitant(MADE_UP, "12345")], {"query": "Balance of 12345?"}),
        ([hesitant(MADE_UP, "12345")], {"model": "Hermes-3"}),
        ([unsure(MADE_UP, "12345"), "Hm."], {}),
    ],
    ids=["likely value", "given value", "another profile", "sure of calling"],
)
def test_other_calls_run_as_written(replies, options):
    assert run(*replies, "No luck.", **options)[0] == [("get_balance", 12345)]


def test_a_failed_call_is_not_run_again():
    calls, backend = run(MADE_UP, MADE_UP, "No luck.")
    assert calls == [("get_balance", 12345)]
    assert re.search("response>\nCall the function again", backend.render(backend.requests[1]))


@pytest.mark.parametrize(
    ("query", "name_chance", "called"),
    [
        ("Find customers named Ana, or 77", 0.6, "find_customer"),
        ("Find customers named Ana, or 77", 0.99, "get_balance"),
        ("Find the balance of Ana, or 77", 0.6, "get_balance"),
        ("What does Ana, or 77, own?", 0.6, "get_balance"),
    ],
)
def test_a_doubtful_tool_gives_way_only_to_one_that_alone_has_the_querys_words(
    query, name_chance, called
):
    first = unsure(call("get_balance", customer=77), "balance", name_chance)
    calls, _ = run(first, *[ANA] * (called == "find_customer"), "Done.", query=query)
    assert [name for name, _ in calls] == [called]


def test_repeating_a_failure_lets_a_tool_with_the_querys_words_go_first():
    calls, _ = run(MADE_UP, MADE_UP, ANA, *REST, query="What is the balance of customer Ana?")
    assert calls == [("get_balance", 12345), *CHAIN]


def test_a_doubtful_tool_gives_way_even_when_calling_was_doubtful_too():
    first = hesitant(call("get_balance", customer=77), "balance", call_chance=0.8)
    calls, _ = run(first, ANA, "Done.", query="Find customers named Ana, or 77")
    assert calls == [("find_customer", "Ana")]


def test_the_words_before_a_withdrawn_call_are_not_the_answer():
    backend = Scripted(MADE_UP, "I will try again.\n" + MADE_UP, "It failed.", model_name="SmolLM2")
    assert Agent(tools=[get_balance], backend=backend).run("Balance?").answer == "It failed."


@pytest.mark.parametrize(("call_chance", "times"), [(0.5, 1), (0.99, 2)])
def test_a_call_that_worked_runs_again_only_if_the_model_means_it(call_chance, times):
    calls, _ = run(ANA, [Choice("<", call_chance), Choice(ANA[1:], 1)], "She is 77.")
    assert calls == [("find_customer", "Ana")] * times


def test_a_number_is_judged_by_all_its_digits():
    before, after = MADE_UP.split("12345")
    digits = [Choice("1", 0.8), Choice("2345", 0.8)]
    calls, _ = run([Choice(ANA + before, 1), *digits, Choice(after, 1)], *REST)
    assert calls == CHAIN


@pytest.mark.parametrize(("call_chance", "count"), [(0.05, 1), (0.5, 2)])
def test_a_call_that_the_grammar_steered_the_model_into_does_not_run(call_chance, count):
    calls, _ = run(ANA, [Choice("<", call_chance), Choice(REST[0][1:], 1)], "Done.")
    assert calls == CHAIN[:count]


def test_after_a_steered_call_the_model_answers_the_same_prompt():
    backend = Scripted(
        ANA, [Choice("<", 0.2), Choice(REST[0][1:], 1)], "She is 77.", model_name="SmolLM2"
    )
    result = Agent(tools=[find_customer, get_balance], backend=backend).run("Who is Ana?")
    _, steered, again = backend.requests
    assert result.answer == "She is 77."
    assert (again.messages, again.constraint.mode) == (steered.messages, "no_call")


def test_a_second_try_keeps_only_its_first_tool_and_no_repeat():
    second = ANA + ANA + call("get_balance", customer=77)
    calls, _ = run(hesitant(MADE_UP, "12345"), second, *REST)
    assert calls == CHAIN


def census(area: str, year: int = 2000) -> int:
    return 9


def mean(values: list[int]) -> int:
    return 4


def spread(values: list[int]) -> int:
    return 2


def arguments_that_ran(reply, query):
    backend = Scripted(reply, "Done.", model_name="SmolLM2")
    result = Agent(tools=[census, mean, spread], backend=backend).run(query)
    return [each.arguments for each in result.calls]


@pytest.mark.parametrize(
    ("query", "chance", "year"),
    [
        ("Count Oslo and Lima", 0.4, {}),
        ("Count Oslo and Lima", 0.9, {"year": 2020}),
        ("Count Oslo and Lima in 2020", 0.4, {"year": 2020}),
    ],
)
def test_a_guessed_optional_value_is_left_out_of_every_call(query, chance, year):
    first, second = (call("census", area=area, year=2020) for area in ("Oslo", "Lima"))
    ran = arguments_that_ran([*unsure(first, "2020", chance), Choice(second, 1)], query)
    assert ran == [{"area": "Oslo"} | year, {"area": "Lima"} | year]


def test_doubt_about_what_follows_a_shared_value_is_no_doubt_about_the_value():
    reply = unsure(call("mean", values=[3, 5]) + call("spread", values=[3, 5]), "]}")
    assert arguments_that_ran(reply, "Mean and spread of 3, 5") == [{"values": [3, 5]}] * 2


@pytest.mark.parametrize(("call_chance", "count"), [(0.9, 0), (0.99, 1)])
def test_small_doubts_add_up_when_the_model_hesitated(call_chance, count):
    before, after = call("mean", values=[3, 5]).split("3, 5")
    digits = [Choice("3", 0.8), Choice(", ", 1), Choice("5", 0.8)]
    reply = [Choice("<", call_chance), Choice(before[1:], 1), *digits, Choice(after, 1)]
    assert len(arguments_that_ran(reply, "Mean of 3 and 5")) == count


def test_repeating_a_guess_does_not_make_it_sound():
    calls, _ = run([*unsure(ANA + MADE_UP, "12345"), Choice(MADE_UP, 1)], *REST)
    assert calls == CHAIN


def test_doubt_about_the_form_of_a_number_from_a_result_is_no_guess():
    before, after = REST[0].split("77")
    second = [Choice("<", 0.6), Choice(before[1:] + "77", 1), Choice(after, 0.5)]
    assert run(ANA, second, REST[1])[0] == CHAIN


def test_text_before_a_steered_call_is_not_written_a_second_time():
    _, backend = run(ANA, [Choice("Hm.\n", 1), Choice("<", 0.2), Choice(REST[0][1:], 1)], "77.")
    assert "Answer now" in backend.requests[-1].messages[-1].content


def get_weather(city: str, unit: str = "C") -> str:
    return "sunny"


def get_time(city: str) -> str:
    return "noon"


def search(words: str, seen: list[str]) -> str:
    return "nothing"


def first_round(reply, query, *more):
    backend = Scripted(reply, *more, "Done.", "Done.", model_name="SmolLM2")
    result = Agent(tools=[get_weather, get_time, search], backend=backend).run(query)
    return [(c.name, *c.arguments.values()) for c in result.calls]


def test_two_tools_may_share_a_value_under_one_name():
    reply = unsure(call("get_weather", city="Rome") + call("get_time", city="Rome"), "Rome")
    assert first_round(reply, "Weather and time in Rome?") == [
        ("get_weather", "Rome"),
        ("get_time", "Rome"),
    ]


@pytest.mark.parametrize(
    ("words", "is_run"),
    [("how to descale kettles", True), ("how to boil eggs", False), ("descale", False)],
)
def test_an_unlikely_wording_of_the_query_is_no_guess(words, is_run):
    reply = hesitant(call("search", words=words, seen=[]), words, call_chance=0.9)
    assert first_round(reply, "Look up how to descale a kettle") == [("search", words, [])] * is_run


def test_an_empty_list_is_no_guess():
    reply = hesitant(call("search", words="kettles", seen=[]), "[]")
    assert first_round(reply, "Look up kettles") == [("search", "kettles", [])]


@pytest.mark.parametrize(("going_on", "count"), [(0.4, 1), (0.9, 2)])
def test_a_call_that_restates_an_earlier_one_runs_only_if_it_was_likely(going_on, count):
    both = call("get_weather", city="Rome") + call("get_weather", city="Rome", unit="F")
    assert len(first_round(unsure(both, "get_weather", going_on), "Weather in Rome?")) == count


def test_a_hesitant_first_guess_takes_the_same_tools_other_calls_with_it():
    reply = hesitant(call("get_time", city="Lakers"), "Lakers", call_chance=0.9)
    reply.append(Choice(call("get_time", city="Celtics"), 1))
    assert first_round(reply, "Did the Lakers beat the Celtics?") == []


@pytest.mark.parametrize(("query", "count"), [("Play jazz from Rome", 0), ("Time in Rome?", 1)])
def test_an_unwilling_call_runs_only_if_the_query_names_its_tool(query, count):
    reply = [Choice("<", 0.6), Choice(call("get_time", city="Rome")[1:], 1)]
    assert len(first_round(reply, query)) == count


def test_a_doubtful_second_choice_does_not_replace_a_call_that_the_model_was_sure_of():
    first = [Choice("<", 0.999), *unsure(call("get_time", city="Paris")[1:], "Paris")]
    second = [Choice("<", 0.999), *unsure(call("get_weather", city="France")[1:], "France")]
    assert first_round(first, "Is it late in France?", second) == [("get_time", "Paris")]
