"""Whole tasks on SmolLM3 3B, the reference for behaviour. Run them with `pytest -m reference`."""

from datetime import date

import pytest
from conftest import ROOT
from pydantic import BaseModel

import functions
from functioncall import Agent
from hermes_core.tools.loading import marked_tools
from jsonmode import Character, generate_json

pytestmark = pytest.mark.reference
# As without the web extra: a test must not search the web.
SHIPPED = [tool for tool in marked_tools(functions) if tool.name != "google_search_and_scrape"]
BANK = ROOT / "examples" / "tools.py"
ONE_CALL = (
    "What is the stock price of Tesla (TSLA)?",
    [functions.get_current_stock_price],
    "251.37",
)
CHAIN = ("What is Ana's balance?", BANK, "310.5")


@pytest.fixture(scope="module")
def backend():
    loaded = Agent(model_path="HuggingFaceTB/SmolLM3-3B").backend
    loaded.load()  # Before a test moves the caches, so that it is quantised only once.
    return loaded


def answer(backend, query, tools, fact, **options):
    """The names of the calls that worked, once the answer is seen to hold the fact."""
    result = Agent(tools=tools, backend=backend, **options).run(query)
    print(result)
    assert result.status == "done"
    assert fact in result.answer.replace(",", "")
    return [call.name for call in result.calls if call.status == "ok"]


@pytest.fixture(autouse=True)
def offline(yahoo):
    """The model may call any of the market tools."""


def test_the_readmes_question(backend):
    query = "Use Python to work out 1234 * 5678."
    assert answer(backend, query, SHIPPED, "7006652") == ["code_interpreter"]


def test_a_question_that_needs_no_tool(backend):
    assert answer(backend, "Who wrote Hamlet?", SHIPPED, "Shakespeare") == []


def test_the_terminal(backend):
    query = "Use the terminal to add 7 and 5."
    assert answer(backend, query, SHIPPED, "12", allow=["terminal"]) == ["terminal"]


def test_parallel_calls(backend):
    query = "What are the customer ids of Ana and Bo?"
    assert answer(backend, query, BANK, "7388") == ["find_customer_id"] * 2


def test_json_mode(backend):
    goku = generate_json("Goku from Dragon Ball Z", Character, backend=backend)
    assert (goku.name.endswith("Goku"), goku.species) == (True, "Saiyan")


def test_a_date_is_not_bent_by_the_grammar(backend):
    class Invoice(BaseModel):
        issued: date

    made = generate_json("Invoice 17, dated 3 March 2026.", Invoice, backend=backend)
    assert made.issued == date(2026, 3, 3)


@pytest.mark.parametrize("options", [{}, {"scratch_pad": True}, {"think": True}], ids=str)
@pytest.mark.parametrize(
    ("task", "last_call"), [(ONE_CALL, "get_current_stock_price"), (CHAIN, "get_balance")]
)
def test_one_call_and_a_chain(backend, task, last_call, options):
    assert answer(backend, *task, **options)[-1] == last_call
