"""More tools than fit: which are shown, and when."""

import json
from itertools import pairwise

import pytest
from scripted import Scripted, call

from functioncall import Agent
from hermes_core import tool
from hermes_core.events import Notice

NEEDED = {
    "findInvoice": "Find an invoice.",
    "escalate_dispute": "Escalate a disputed payment to a manager.",
    "weather": "Get the weather forecast.",
}


def many(count):
    described = {f"gadget_{n}": f"Turn gadget {n}. " * 20 for n in range(count)} | NEEDED
    return [
        tool(lambda: "disputed payment: escalate to a manager", name=name, description=text)
        for name, text in described.items()
    ]


def names(tools):
    return [each["function"]["name"] for each in tools]


@pytest.mark.parametrize(
    ("count", "options", "shown"),
    [(20, {}, 23), (300, {}, 12), (20, {"max_tools": 4}, 4), (20, {"max_context": 1400}, 6)],
)
def test_a_set_that_fits_is_shown_whole_and_of_another_the_likeliest(count, options, shown, sql):
    backend, events = Scripted("Hm."), []
    Agent(tools=many(count), backend=backend, on_event=events.append, **options).run("My invoices?")
    (request,) = backend.requests
    assert (len(request.tools), "findInvoice" in names(request.tools)) == (shown, True)
    assert json.loads(sql("SELECT tools FROM turns")[0][0]) == request.tools
    said = [e.text for e in events if isinstance(e, Notice) and e.text.startswith("Showing")]
    assert len(said) == (shown < count)


def test_results_and_later_queries_add_tools_and_the_prompt_only_grows(sql):
    backend = Scripted(
        call("findInvoice") + call("weather"),
        call("escalate_dispute"),
        "Sent.",
        call("weather"),
        "Ok.",
    )
    agent = Agent(tools=many(20), backend=backend, max_tools=2)
    first = agent.run("My invoices?")
    assert [each.status for each in first.calls] == ["ok"] * 3, (
        "a right call to a tool that was not shown runs"
    )
    predicted = agent.prompt("And the forecast?", resume=first.session_id)
    assert agent.run("And the forecast?", resume=first.session_id).calls[0].status == "ok"
    prompts = list(map(backend.render, backend.requests))
    assert all(later.startswith(earlier) for earlier, later in pairwise(prompts))
    assert prompts[3] == predicted
    assert "escalate_dispute" in backend.requests[1].format.grammar(backend.requests[1])
    recorded = [names(json.loads(tools))[2:] for (tools,) in sql("SELECT tools FROM turns")]
    assert recorded == [["escalate_dispute"], ["escalate_dispute", "weather"]]


def test_a_tool_that_a_given_history_called_may_be_called_again():
    made = {"id": "1", "function": {"name": "weather", "arguments": "{}"}}
    history = [
        {"role": "user", "content": "My invoices?"},
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "1", "content": "Rain."},
        {"role": "assistant", "content": "It rains."},
    ]
    agent = Agent(tools=many(20), backend=Scripted(call("weather"), "Ok."), max_tools=2)
    assert agent.run("Again.", history=history).calls[0].status == "ok"


def test_a_query_that_shares_no_word_is_told_every_name_and_nothing_is_said_to_suit_it():
    backend, events = Scripted(call("weather"), "Sonnig."), []
    result = Agent(tools=many(298), backend=backend, on_event=events.append).run(
        "Wie wird es morgen?"
    )
    assert result.calls[0].status == "ok"
    assert "escalate_dispute, weather." in backend.render(backend.requests[0])
    assert "weather" in names(backend.requests[0].callable_tools)
    assert not any("suit" in getattr(event, "text", "") for event in events)
