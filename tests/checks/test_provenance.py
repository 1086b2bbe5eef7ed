"""Where a value came from."""

from datetime import date, timedelta

import pytest

from hermes_core.checks.provenance import ExampleValues, Provenance
from hermes_core.fewshot.examples import Example
from hermes_core.loop.guard import is_refused
from hermes_core.messages import User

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
    known = Provenance([User(query)], system, ExampleValues([EXAMPLE.every_message()]))
    return known.source(name, value, SCHEMA)


@pytest.mark.parametrize(
    ("query", "name", "value", "found"),
    [
        ("Order px 2093", "order_id", "PX-2093", "user"),
        ("Parcel 2093", "code", "PX-2093", "user"),
        ("Mara Voss is locked out", "login", "voss.m", "user"),
        ("Sell Tesla", "symbol", "TSLA", "user"),
        ("Call 07700 900412", "phone", "+44 7700 900412", "user"),
        ("Mail Ana@Example.com.", "to", "ana@example.com", "user"),
        ("2.5 kg", "grams", 2500, "user"),
        ("1 hour 30 minutes", "minutes", 90, "user"),
        ("two dozen", "quantity", 24, "user"),
        ("Order a pad", "quantity", 1, "user"),
        ("3 boxes of 12", "quantity", 36, "user"),
        ("I spent 18.50", "cents", 1850, "user"),
        ("On 3 March 2027 at 3pm", "start", "2027-03-03T15:00", "user"),
        ("Open a priority-2 ticket", "level", 2, "user"),
        ("Tomorrow", "due", TOMORROW, "user"),
        ("In two days", "due", str(date.today() + timedelta(2)), "user"),
        ("From 12 May 2027 for 2 days", "end", "2027-05-14", "user"),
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
    ],
)
def test_a_value_with_none_is_refused_for_a_write(query, name, value):
    assert is_refused(name, value, source(query, name, value), may_write=True)


@pytest.mark.parametrize(
    ("name", "value", "may_write"),
    [
        ("note", "Ring back after 5, about item 12.", True),
        ("code", "print(2 ** 64)", True),
        ("city", "Paris", True),
        ("symbol", "BRK.B", False),
        ("limit", 25, False),
    ],
)
def test_text_that_the_model_writes_and_what_it_knows_pass(name, value, may_write):
    assert not is_refused(name, value, source("Go", name, value), may_write=may_write)
