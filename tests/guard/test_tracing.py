"""Where a value came from."""

from datetime import date, timedelta

import pytest

from hermes_core.fewshot.examples import Example
from hermes_core.guard.sources import Sources, conventions_of
from hermes_core.messages import Assistant, ToolCall, ToolResult, User

TOMORROW = str(date.today() + timedelta(1))
SHOWN = {
    "code": "PX-4471",
    "scan": "XRY",
    "priority": 90,
    "customer": "Ivo Dahl",
    "login": "dahl.i",
}
EXAMPLE = Example(
    query="An urgent X-ray of parcel 4471 for Ivo Dahl",
    rounds=[[{"name": "scan", "arguments": SHOWN, "result": {"job_id": 7731}}]],
    answer="Done.",
)
SCHEMA = {"properties": {"size": {"default": 10}, "order_id": {"description": "Such as A-100."}}}


def source(query, name, value):
    system = f"Today is {date.today()}. The shop is SHOP-12."
    known = Sources([User(query)], system, conventions_of([EXAMPLE.every_message()]))
    return known.source(name, value, {"parameters": SCHEMA})


def after_example(shown, given, query):
    example = [User(shown), Assistant(calls=(ToolCall("set", {"x": given}),))]
    return Sources([User(query)], "", conventions_of([example]))


@pytest.mark.parametrize(
    ("query", "name", "value", "found"),
    [
        ("Order px 2093", "order_id", "PX-2093", "user"),
        ("Parcel 2093", "code", "PX-2093", "user"),
        ("Make a folder for my tax stuff", "name", "Taxes", "user"),
        ("Mail Ana at ana@example.com", "to", "Ana <ana@example.com>", "user"),
        ("Put a.txt in the docs folder", "path", "docs/a.txt", "user"),
        ("Sell Tesla", "symbol", "TSLA", "user"),
        ("Call 07700 900412", "phone", "+44 7700 900412", "user"),
        ("Mail Ana@Example.com.", "to", "ana@example.com", "user"),
        ("Give it 8 GB", "memory_mb", 8, "user"),
        ("2.5 kg", "grams", 2500, "user"),
        ("1 hour 30 minutes", "minutes", 90, "user"),
        ("For half an hour", "minutes", 30, "user"),
        ("Use a rate of 3e-5", "x", 0.00003, "user"),
        ("two dozen", "quantity", 24, "user"),
        ("3 boxes of 12", "quantity", 36, "user"),
        ("I spent 18.50", "cents", 1850, "user"),
        ("On 3 March 2027 at 3pm", "start", "2027-03-03T15:00", "user"),
        ("Take 15% off 80", "price", 68, "user"),
        ("At 14:00 for three hours", "end", "17:00", "user"),
        ("Tomorrow", "due", TOMORROW, "user"),
        ("In two days", "due", str(date.today() + timedelta(2)), "user"),
        ("From 12 May 2027 for 2 days", "end", "2027-05-14", "user"),
        ("Set it to 5%", "rate", 5, "user"),
        ("Find O'Brien", "name", "O\u2019Brien", "user"),
        ("First name Ana, last name Ruiz", "name", "Ana Ruiz", "user"),
        ("On 3 March 2027 at 3pm EST", "start", "2027-03-03T20:00:00Z", "user"),
        ("Go", "size", 10, "schema"),
        ("Go", "shop_id", "SHOP-12", "system"),
        ("Go", "priority", 90, "convention"),
        ("Go", "scan", "XRY", "convention"),
    ],
)
def test_a_value_with_a_source(query, name, value, found):
    assert source(query, name, value) == found


@pytest.mark.parametrize(
    ("query", "name", "value"),
    [
        ("Book it", "code", "PX-4471"),
        ("Book it", "customer", "Ivo Dahl"),
        ("Book it", "job_id", 7731),
        ("Book it", "customer", "John Doe"),
        ("Book it", "order_id", "A-100"),
        ("For Ana Ruiz", "customer_id", "ana_ruiz"),
        ("Mail Ana", "to", "ana@example.com"),
        ("Change my phone", "phone", "555-0100"),
        ("Move the deadline", "due", TOMORROW),
        ("Move the deadline", "due", str(date.today())),
        ("On 3 March 2027", "start", "2027-03-03T10:00"),
        ("On 3 March", "start", "2019-03-03"),
        ("From 12 May 2027 for 2 days", "start", str(date.today())),
        ("For 2 days", "start", TOMORROW),
        ("Order brake pads", "quantity", 1),
        ("A payment from G-523", "amount", 523),
        ("Sort it out for Ana", "x", "123 Main St"),
        ("Ship to 12 high street", "x", "98 high street"),
        ("Mail a@example.com", "x", "a@example.com, b@example.com"),
        ("Empty the docs folder", "x", "/var/docs"),
        ("Restart my service", "x", "redis"),
        ("Restart api-gateway", "x", "api"),
        ("Delete the file", "x", "*"),
        ("Refund $20 of the 100", "x", 2000),
        ("Cancel Kiln's order", "x", "DELETE FROM orders WHERE id = 1234"),
        ("Cancel it", "x", "DELETE\nFROM orders\nWHERE id = 1234"),
        ("Cancel it", "x", "-- by id\nDELETE /* one */ FROM orders WHERE id = 1234"),
        ("Cancel it", "x", "BEGIN; UPDATE orders AS o SET open = 0 WHERE o.id = 1234"),
        ("Refund 50 cents", "x", 100),
        ("Due on Sept 3", "x", 7),
        ("On 3 March 2027 at 3pm EST", "start", "2027-03-03T15:00:00Z"),
        ("You may move 1 of them", "due", f"{date.today().year}-05-01"),
        ("Please sell it", "symbol", "PLS"),
        ("The day after tomorrow", "due", TOMORROW),
    ],
)
def test_a_value_with_none_is_refused_for_a_write(query, name, value):
    assert source(query, name, value) in ("nowhere", "example_fact")


@pytest.mark.parametrize(
    ("shown", "given", "query", "right", "wrong"),
    [
        ("Boil it for 4 minutes", 240, "Make it 7 minutes", 420, [240, 42]),
        ("Tip $3.50", 350, "Tip 12 dollars", 1200, [350, 120]),
        ("Dim lamp 1 to 40%", 0.4, "Dim it to 85 percent", 0.85, [0.4, 8.5]),
        ("For Ivo Dahl", "dahl.i", "For Ana Ruiz", "ruiz.a", ["dahl.i", "ruiz_a", "ru.b"]),
        ("The Monday night shift", "mon_3rd", "Friday night", "fri_3rd", ["sat_3rd", "fri_2nd"]),
    ],
)
def test_an_example_teaches_a_unit_or_a_spelling(shown, given, query, right, wrong):
    known = after_example(shown, given, query)
    assert known.source("x", right, {"name": "set"}) in ("user", "convention")
    for name, value in [("y", right), *(("x", each) for each in wrong)]:
        assert known.source(name, value, {"name": "set"}) in ("nowhere", "example_fact")


def test_a_unit_holds_only_for_the_tool_that_showed_it():
    known = after_example("For 4 minutes", 240, "For 7 minutes")
    assert [known.source("x", value, {"name": "bake"}) for value in (7, 420)] == ["user", "nowhere"]


@pytest.mark.parametrize(
    "value",
    [
        "Ring back after lunch.",
        "Thanks!",
        "print(2 ** 64)",
        "UPDATE stock SET n = 0",
        "Bitte morgen früh anrufen",
        "请明天上午给我回电话。",
    ],
)
def test_prose_and_statements_are_the_models_to_write(value):
    assert source("Go", "x", value) == "prose"


@pytest.mark.parametrize(
    ("sent", "content", "value", "found"),
    [
        ({"q": "acme-7"}, {"query": "acme-7", "hits": ["b"]}, "acme-7", "nowhere"),
        ({"q": "redis"}, "Nothing matches redis.", "redis", "nowhere"),
        ({"id": 41}, {"id": 41, "owner": 52}, 41, "nowhere"),
        ({"id": 41}, {"id": 41, "owner": 52}, 52, "result"),
        ({"q": "a"}, {"members": {"oda@choir.example": "alto"}}, "oda@choir.example", "result"),
        ({"airport": "LAX"}, {"fare": 120}, "LAX", "result"),
        ({}, {"holds": 830, "capacity": 2100}, 1270, "user"),
        ({}, {"order": 12446, "lines": 1}, 12447, "nowhere"),
    ],
)
def test_a_result_is_a_source_but_not_its_echo_of_a_guess(sent, content, value, found):
    history = [User("Go."), ToolResult(ToolCall("find", sent), content)]
    assert Sources(history).source("x", value, {}) == found


@pytest.mark.parametrize(("reply", "found"), [("Ja, bitte.", "user"), ("No.", "nowhere")])
def test_a_value_that_the_user_has_said_yes_to_is_theirs(reply, found):
    history = [User("Tune it."), Assistant("That comes to 163."), User(reply)]
    assert Sources(history).source("x", 163, {}) == found
