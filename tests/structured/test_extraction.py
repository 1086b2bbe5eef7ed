"""Which values a text states."""

import pytest
from scripted import Scripted

from hermes_core.structured.extraction import SourceText, check_sources
from jsonmode import DEFAULT_QUERY, JsonWriter, generate_json


@pytest.mark.parametrize(
    ("text", "stated", "not_stated"),
    [
        ("It cost $1,250.50.", [1250.5, "1250.50", "$1250.5", "USD"], [1250, "125.05", "EUR", 1]),
        ("Es kostet 1.500 Euro, für zwei.", [1500, 2, "EUR"], [500, 3]),
        ("About 12k, less 15%, at -4 degrees", [12000, 15, 0.15, -4], [120, 4]),
        ("Ring 07700 900123.", ["07700900123", "+44 7700 900123"], ["07700 900124"]),
        ("5 May 1965, 7pm", ["1965-05-05", "1965-05-05T19:00:00Z", 1965], ["1965-05-06"]),
        ("See you at 9:30 on 3 March", ["09:30", "2031-03-03T09:30"], ["10:30", "2031-03-04"]),
        ("Kommen Sie morgen.", ["2031-03-04"], ["Berlin"]),
        (
            "RUIZ, ANA <ana@x.org>",
            ["Ana Ruiz", "ana@x.org"],
            ["Ana Smith", "ruiz@x.org", "N/A", ""],
        ),
        ("Order PX-4471, 12 High Street", ["px 4471", 4471], ["PX-4417", "98 High Street"]),
        ("My roof leaks.", ["roofs", "The customer has a bad roof."], ["A fine day for golf."]),
        ("Pay 8{,}500 at noon", [8500, "12:00"], [500, "13:00"]),
        ("Ask O’Bri\u200ben, on 5\u200b5", ["O'Brien", "O’Brien", 55], [5]),
        ("I now live in Leeds.", ["Leeds"], ["2031-03-04"]),
        ("我住在北京。", ["北京"], ["上海"]),
    ],
)
def test_a_value_is_found_in_any_spelling_and_a_changed_one_is_not(text, stated, not_stated):
    assert list(filter(SourceText(text).states, [*stated, *not_stated])) == stated


def test_nested_values_are_named_whatever_their_fields_are_called():
    value = {"games": [{"team": "Ely", "score": 3}, {"team": "Ely", "score": 9}], "won": True}
    checked = check_sources(value, "Ely scored 3.", {}, lambda _: True, remove=False)
    assert (checked.value, checked.unsourced) == (value, ["games[1].score"])


@pytest.mark.parametrize(("extract", "capital"), [(None, "Paris"), (True, None)])
def test_only_the_setting_turns_a_value_to_null(extract, capital):
    query, backend = "Give the capital of this country: France", Scripted('{"capital": "Paris"}')
    value = generate_json(query, {"type": "object"}, backend=backend, extract=extract)
    assert value == {"capital": capital}


GOKU = '{"name": "Goku", "species": "Saiyan", "attacks": ["Kamehameha", "Spirit Bomb"]}'


@pytest.mark.parametrize(
    ("query", "extract", "is_warned"),
    [
        (DEFAULT_QUERY, None, False),
        (DEFAULT_QUERY, True, True),
        ("Goku, a Saiyan, knows the Kamehameha.", None, True),
        ("Extract the fighter: " + "Goku went to the market for rice. " * 3, None, True),
    ],
)
def test_a_request_with_no_text_gets_no_warning_about_the_text(query, extract, is_warned):
    result, _ = JsonWriter({"type": "object"}, backend=Scripted(GOKU), extract=extract).run(query)
    assert ("not in the text" in str(result.warnings)) is is_warned
