"""The market tools, through the real yfinance."""

import pytest
from fake_yahoo import CLOSES, COMPANIES, company

import functions
from hermes_core import ToolError
from hermes_core.tools.builtin import market
from hermes_core.tools.builtin.market import yahoo_symbol

EXPECTED = {
    "get_current_stock_price": {"price": 229.15, "currency": "USD"},
    "get_stock_fundamentals": {
        "pe_ratio": 34.78,
        "low_52_week": 169.21,
        "high_52_week": 260.1,
        "market_cap": "1.70 trillion",
    },
    "get_financial_statements": {
        "year_ending": {
            "2024-09-30": {
                "total_revenue": "391.04 billion",
                "net_income": "93.74 billion",
                "total_assets": "364.98 billion",
                "free_cash_flow": "108.81 billion",
            }
        }
    },
    "get_key_financial_ratios": {"profit_margin_percent": 24.31, "debt_to_equity_percent": 33.2},
    "get_analyst_recommendations": {
        "analysts": {"strong_buy": 5, "buy": 24, "hold": 14, "sell": 1, "strong_sell": 3}
    },
    "get_dividend_data": {"yield_percent": 0.35, "per_share_by_ex_date": {"2025-12-15": 0.26}},
    "get_company_news": {
        "news": [{"title": "A new factory opens", "date": "2025-12-18", "source": None}]
    },
    "get_company_profile": {"name": "Apple Inc.", "sector": "Technology"},
    "get_technical_indicators": {"sma_20": round(sum(CLOSES[-20:]) / 20, 2), "date": "2025-12-19"},
}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_tool_gives_its_figures(yahoo, name):
    result = getattr(functions, name)("AAPL")
    assert {key: result.get(key) for key in EXPECTED[name]} == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize(
    ("trouble", "symbol", "cause"),
    [
        (None, "NOSUCH", "Unknown symbol"),
        ("rate_limit", "AAPL", "rate limit"),
        ("offline", "AAPL", "no network"),
        ((200, "<html>Before you continue</html>"), "AAPL", "Could not fetch the data: Yahoo"),
        ((200, ""), "AAPL", "Could not fetch the data: Yahoo"),
        ((500, "Server error"), "AAPL", "Could not fetch the data: Yahoo"),
    ],
)
def test_each_tool_tells_failures_apart(yahoo, name, trouble, symbol, cause):
    yahoo.trouble = trouble
    with pytest.raises(ToolError, match=cause):
        getattr(functions, name)(symbol)


@pytest.mark.parametrize(
    ("typed", "price", "currency"),
    [
        ("aapl", 229.15, "USD"),
        (" $AAPL ", 229.15, "USD"),
        ("BRK.B", 490.1, "USD"),
        ("7203.T", 2890.5, "JPY"),
        ("^GSPC", 6712.3, "USD"),
    ],
)
def test_tickers_are_read_as_people_type_them(yahoo, typed, price, currency):
    result = functions.get_current_stock_price(typed)
    assert (result["price"], result["currency"]) == (price, currency)


@pytest.mark.parametrize("typed", ["", "AAPL, MSFT", "../quote?x=1"])
def test_what_is_no_ticker_never_reaches_a_url(yahoo, typed):
    with pytest.raises(ToolError, match="not a ticker symbol"):
        functions.get_current_stock_price(typed)


def test_indicators_match_values_worked_by_hand():
    assert market.ema([1, 2, 3, 6], 3) == [2, 4]
    # Gains 2, 0, 3 and losses 0, 1, 0 smooth to 2 and 0.25.
    assert market.rsi([10, 12, 11, 14], 2) == pytest.approx(100 * 2 / 2.25)
    # On a straight line an EMA lags by (days - 1) / 2, so MACD is 12.5 - 5.5.
    line = market.indicators(list(range(60)))
    assert line == pytest.approx(
        {"sma_20": 49.5, "sma_50": 34.5, "ema_20": 49.5, "rsi_14": 100, "macd": 7, "macd_signal": 7}
    )


def test_where_prices_are_in_pence_each_figure_has_its_own_currency(yahoo, monkeypatch):
    london = company("Acme", 450.0, 15, 400, 500, currency="GBp")
    london |= {"trailingEps": 0.3, "priceToBook": 150.0, "dividendRate": 0.12}
    monkeypatch.setitem(COMPANIES, "ACME.L", london)
    result = functions.get_stock_fundamentals("ACME.L") | functions.get_dividend_data("ACME.L")
    assert {key: value for key, value in result.items() if "currency" in key} == {
        "currency": "GBp",
        **{f"{key}_currency": "GBP" for key in ("eps", "market_cap", "yearly_per_share")},
    }
    assert functions.get_key_financial_ratios("ACME.L")["price_to_book"] == 1.5


@pytest.mark.parametrize(("currency", "shown"), [("EUR", "0.26 EUR"), ("USD", 0.26)])
def test_a_payment_keeps_its_currency(yahoo, monkeypatch, currency, shown):
    monkeypatch.setitem(COMPANIES["AAPL"], "paysIn", currency)
    assert functions.get_dividend_data("AAPL")["per_share_by_ex_date"] == {"2025-12-15": shown}


def test_no_such_data_is_not_no_such_symbol(yahoo):
    with pytest.raises(ToolError, match=r"has no such data for \^GSPC"):
        functions.get_analyst_recommendations("^GSPC")


def test_classes_units_and_exchanges_are_spelled_as_yahoo_does():
    typed = ["ACME.UN.TO", "BT.A.L", "ACME.PR.A.TO", "ACME.U.V", "ACME.F", "EURUSD=X"]
    spelled = ["ACME-UN.TO", "BT-A.L", "ACME-PA.TO", "ACME-U.V", "ACME.F", "EURUSD=X"]
    assert list(map(yahoo_symbol, typed)) == spelled


@pytest.mark.parametrize("currency", ["INR", "GBp"])
def test_a_ratio_across_two_currencies_is_not_given(yahoo, monkeypatch, currency):
    info = company("Heron", 1500.0, 23.1, 1, 2, currency=currency)
    info |= {"financialCurrency": "USD", "bookValue": 2.5, "priceToBook": 600.0}
    monkeypatch.setitem(COMPANIES, "HERON", info)
    ratios = functions.get_key_financial_ratios("HERON")
    assert ("different currencies" in ratios["price_to_book"], ratios["pe_ratio"]) == (True, 23.1)
