from datetime import date, timedelta

import pytest

from hermes_core.matching.evidence import Evidence
from hermes_core.matching.units import named_units

TOMORROW, YEAR = str(date.today() + timedelta(1)), date.today().year


def days_ago(count):
    return str(date.today() - timedelta(count))


def gives(text, value, parameter="x"):
    return Evidence([text], spoken=True).gives(value, named_units(parameter))


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("Refund Ana $20", [20, 20.0, "20", "$20", "20.00"], [2000, -20, 2, "$200"]),
        ("It is -$5.50 now", [-5.5], [5.5]),
        ("Pay $1,250.50 for it", ["1250.50", 1250.5], [1250, 125050]),
        ("Überweise 1.500 Euro", [1500], [15]),
        ("Zahle 12,50 Euro", [12.5], [1250]),
        ("Versez 1 250 000 euros", [1250000], [1250]),
        ("Reserva para dos personas", [2], [3]),
        ("Order twenty-five, not a dozen", [25, 12], [20, 5]),
        ("Raise it to 2 million or 5k", [2_000_000, 5000], [2, 5]),
        ("Take rows 3-5", [3, 5], [-5]),
        ("Parcel PX-4471, please", ["px 4471", "PX4471"], [4471, "PX-447", "X-4471"]),
        ("Cancel it on 12 March at 3pm", ["15:00", "3:00 PM"], [12, 3, "03:00", "7pm"]),
        ("Am 3. März um 15 Uhr", [f"{YEAR}-03-03T15:00:00Z"], [3, f"{YEAR}-03-04", "1999-03-03"]),
        ("le 3 mai 2031", ["2031-05-03", "May 3, 2031"], ["2030-05-03"]),
        ("Book 3-5 May", [f"{YEAR}-05-03", f"{YEAR}-05-05"], [f"{YEAR}-05-04"]),
        ("Fly on 09/05, I mean", [f"{YEAR}-09-05", f"{YEAR}-05-09"], [f"{YEAR}-09-15"]),
        ("Reserviere für morgen", [TOMORROW, f"{TOMORROW} 00:00"], [str(date.today())]),
        ("The day before yesterday", [days_ago(2)], [days_ago(1)]),
        ("All of March", [f"{YEAR}-03-01", f"{YEAR}-03-31"], [f"{YEAR}-03-15"]),
        ("请发邮件给ana@example.com谢谢", ["ana@example.com"], ["na@example.com", "example.com"]),
        ("Ship to 12 High Street, Leeds", ["12 high street, leeds"], ["98 High Street, Leeds"]),
        ("Ring (555) 010-4567", ["5550104567", "555 010 4567"], ["5550104568"]),
        ("Restart api-gateway for Ana Ruiz", ["API-Gateway"], ["api", "ana_ruiz"]),
        (
            "Pay DE89 3704 0044 0532 0130 00",
            ["DE89370400440532013000"],
            ["DE89 3704 0044 0532 9999 00", "DE89 3704 0044 0532 0130"],
        ),
        ("Take " + "7" * 330, [int("7" * 330)], [int("7" * 329 + "8")]),
    ],
)
def test_a_text_gives_its_values_in_any_spelling_and_no_others(text, right, wrong):
    assert [value for value in right + wrong if gives(text, value)] == right


@pytest.mark.parametrize(
    ("text", "parameter", "right", "wrong"),
    [
        ("Give it 8 GB", "memory_mb", 8192, 8),
        ("Give it 8 GB", "memory", 8, 8192),
        ("Refund $20", "amountCents", 2000, 20),
        ("Warte zwei Stunden", "wait_minutes", 120, 2),
        ("It weighs 1.5 kg", "weight_g", 1500, 1.5),
        ("Set it to 68°F", "celsius", 20, 68),
        ("It is on 12 March", "day", 12, 13),
    ],
)
def test_a_unit_is_converted_only_when_the_parameter_names_it(text, parameter, right, wrong):
    assert gives(text, right, parameter)
    assert not gives(text, wrong, parameter)
